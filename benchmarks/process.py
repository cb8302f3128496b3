"""Whole commands, from start to exit: beside MOA, each other and imports, and as the file grows."""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import streamcredal
from benchmarks.harness import VERSUS, heading, numeric_table, row, seconds, versus, worded

STREAMCREDAL = Path(sys.executable).with_name("streamcredal")
MOA = [Path(sys.prefix, "moa", "bin", "python"), Path(__file__).with_name("moa_loop.py")]
MILLION = 1_000_000
TIMES = ("command", "seconds", "beside", "seconds", "ratio of times")


def output(*command, **streams):
    return subprocess.run(command, check=True, **{"stdout": subprocess.PIPE} | streams).stdout


def timed(*command, repeats=3):
    return seconds(lambda: output(*command), repeats)


def seconds_and_megabytes(*command):
    """Ask a small go-between, since a child of this process would inherit its peak."""
    probe = (
        "import resource, subprocess, sys, time; started = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True); taken = time.perf_counter() - started;"
        "print(taken, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    taken, kilobytes = output(sys.executable, "-c", probe, *command).split()[-2:]
    return float(taken), int(kilobytes) / 1024


def run(path, *flags):
    return STREAMCREDAL, "run", path, "--target", "label", "--json", *flags


def write(frame, path, copies=1):
    if path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        arff, header = path.suffix == ".arff", ",".join(frame)
        if arff:
            kinds = {
                c: "real"
                if frame[c].dtype == float
                else "{" + ",".join(frame[c].dropna().unique()) + "}"
                for c in frame
            }
            header = "\n".join(
                ["@relation r", *(f"@attribute {c} {kinds[c]}" for c in frame), "@data"]
            )
        options = pyarrow.csv.WriteOptions(
            include_header=False, quoting_style="none", null_string="?" * arff
        )
        with pa.output_stream(path) as file:
            file.write(f"{header}\n".encode())
            for _ in range(copies):
                pyarrow.csv.write_csv(
                    pa.Table.from_pandas(frame, preserve_index=False), file, options
                )
    return path


def predict(model, path, out):
    return STREAMCREDAL, "predict", model, path, "--out", out


def compare(name, ours, other, theirs):
    row(name, f"{ours:.2f}", other, f"{theirs:.2f}", f"{ours / theirs:.2f}×")


def beside_moa(tables, folder):
    heading("`run` on 1M rows, whole process", *VERSUS)
    for kind, frame in tables.items():
        path = write(frame, folder / f"{kind}.arff")
        theirs = min(float(output(*MOA, path).split()[-1]) for _ in range(2))
        for name, flags in (("the default", ()), ("the NCC", ("--classifier", "ncc"))):
            versus(
                f"ARFF, {kind}, {name}",
                MILLION / timed(*run(path, *flags), repeats=2),
                "MOA's loop, without its start-up",
                MILLION / theirs,
            )


def beside_a_run_on_csv(tables, folder):
    heading("Other formats, and `predict`, on 1M rows", *TIMES)
    bare = {}
    for kind, frame in tables.items():
        bare[kind] = timed(*run(write(frame, folder / f"{kind}.csv")), repeats=2)
        lines = timed(*run(write(frame, folder / "table.jsonl")), repeats=2)
        compare(f"`run`, JSON Lines, {kind}", lines, "`run`, CSV", bare[kind])
    parquet = timed(*run(write(tables["numbers"], folder / "table.parquet")), repeats=1)
    compare("`run`, Parquet, numbers", parquet, "`run`, CSV", bare["numbers"])

    path, model, out = folder / "numbers.csv", folder / "model", folder / "out.csv"
    writing = timed(*run(path, "--predictions", out, "--save", model), repeats=1)
    scoring = timed(*predict(model, path, out), repeats=2)
    compare("`predict`, CSV to CSV", scoring, "`run --predictions`, CSV to CSV", writing)
    compare("`predict`, CSV to CSV", scoring, "`run`, which writes nothing", bare["numbers"])


def start_up(tables, folder):
    heading("Start-up", *TIMES)
    small = run(write(tables["numbers"][:435], folder / "small.csv"))[:-1]
    helping, warm = timed(STREAMCREDAL, "--help", repeats=5), timed(*small)
    for name, ours, module in (
        ("`--help`", helping, "numpy"),
        ("`run`, 435 rows", warm, "river.naive_bayes"),
    ):
        compare(name, ours, f"`import {module}`", timed(sys.executable, "-c", f"import {module}"))
    for kind, frame in tables.items():
        command = run(write(frame[:435], folder / "first.csv"))[:-1]
        no_cache = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
        first = seconds(lambda c=command, e=no_cache: output(*c, env=e), 1)
        name = f"the first `run`, 435 rows of {kind}, with an empty cache"
        compare(name, first, "a later one", timed(*command))


def growth(numbers, folder):
    heading("`run` as a CSV file grows", "rows", "seconds", "peak memory")
    for rows in (100_000, MILLION, 5 * MILLION):
        path = write(numbers[:rows], folder / "grown.csv", max(rows // MILLION, 1))
        taken, megabytes = seconds_and_megabytes(*run(path))
        row(f"{rows:,}", f"{taken:.1f}", f"{megabytes:.0f} MB")


def other_commands(numbers, folder):
    heading("Other commands, whole process", "command", "rows", "seconds")
    for suffix, rows in ((".csv.gz", 100_000), (".xlsx", 10_000)):
        path = write(numbers[:rows], folder / f"other{suffix}")
        row(f"`run`, {suffix}", f"{rows:,}", f"{timed(*run(path), repeats=1):.1f}")
    path, config, lines = (
        write(numbers[:100_000], folder / "t.csv"),
        folder / "c.toml",
        folder / "in",
    )
    config.write_bytes(output(STREAMCREDAL, "init", path, "--target", "label"))
    lines.write_bytes(output(STREAMCREDAL, "replay", path, config, "--stdout"))
    for name, command in {
        "run --predictions": run(path, "--predictions", folder / "p.jsonl"),
        "run --report": run(path, "--report", folder / "r.html"),
        "run --orders 20": run(path, "--orders", "20"),
        "study": (STREAMCREDAL, "study", path, "--target", "label"),
    }.items():
        row(f"`{name}`", "100,000", f"{timed(*command, repeats=1):.1f}")
    with lines.open() as messages:
        taken = seconds(lambda: output(STREAMCREDAL, "serve", config, "--stdio", stdin=messages), 1)
    row("`serve --stdio`", "100,000", f"{taken:.1f}")


def main():
    compileall.compile_dir(streamcredal.__path__[0], quiet=1)  # as an install does
    X, y = numeric_table(MILLION)
    labels = np.array(list("ABCD"))[y]
    numbers = X.round(4).assign(label=labels)
    tables = {"numbers": numbers, "words": worded(X).assign(label=labels)}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        beside_moa(tables, folder)
        beside_a_run_on_csv(tables, folder)
        start_up(tables, folder)
        growth(numbers, folder)
        other_commands(numbers, folder)
