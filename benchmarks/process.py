"""Whole commands, from start to exit: beside MOA, beside imports, and as the file grows."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import VERSUS, heading, numeric_table, row, seconds, versus, worded

STREAMCREDAL = Path(sys.executable).with_name("streamcredal")
MOA = [Path(sys.prefix, "moa", "bin", "python"), Path(__file__).with_name("moa_loop.py")]
MILLION = 1_000_000


def output(*command, **streams):
    return subprocess.run(command, check=True, **{"stdout": subprocess.PIPE} | streams).stdout


def timed(*command, repeats=3):
    return seconds(lambda: output(*command), repeats)


def peak_megabytes(*command):
    """Ask a small go-between, since a child of this process would inherit its peak."""
    probe = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(output(sys.executable, "-c", probe, *command).split()[-1]) / 1024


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


def main():
    X, y = numeric_table(MILLION)
    labels = np.array(list("ABCD"))[y]
    numbers, words = X.round(4).assign(label=labels), worded(X).assign(label=labels)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        heading("`run` on 1M rows, whole process", *VERSUS)
        for kind, frame in (("numbers", numbers), ("words", words)):
            path = write(frame, folder / f"{kind}.arff")
            theirs = min(float(output(*MOA, path).split()[-1]) for _ in range(2))
            versus(
                f"ARFF, {kind}",
                MILLION / timed(*run(path)),
                "MOA's loop, without its start-up",
                MILLION / theirs,
                2,
            )

        heading("Start-up", "command", "seconds", "beside", "seconds", "ratio (aim: under 2)")
        small = write(numbers[:300], folder / "small.csv")
        for name, command, module in (
            ("--help", (STREAMCREDAL, "--help"), "numpy"),
            ("run, 300 rows", run(small)[:-1], "river.naive_bayes"),
        ):
            ours, theirs = (
                timed(*command, repeats=5),
                timed(sys.executable, "-c", f"import {module}", repeats=5),
            )
            row(
                f"`{name}`",
                f"{ours:.2f}",
                f"`import {module}`",
                f"{theirs:.2f}",
                f"{ours / theirs:.2f}",
            )

        heading("`run` as a CSV file grows", "rows", "seconds", "peak memory")
        for rows in (100_000, MILLION, 10 * MILLION):
            path = write(numbers[:rows], folder / "grown.csv", max(rows // MILLION, 1))
            row(
                f"{rows:,}",
                f"{timed(*run(path), repeats=1):.1f}",
                f"{peak_megabytes(*run(path)):.0f} MB",
            )

        heading("Other commands, whole process", "command", "rows", "seconds")
        for suffix, rows in (
            (".csv.gz", MILLION),
            (".parquet", MILLION),
            (".jsonl", MILLION),
            (".xlsx", 20_000),
        ):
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
            taken = seconds(
                lambda: output(STREAMCREDAL, "serve", config, "--stdio", stdin=messages), 1
            )
        row("`serve --stdio`", "100,000", f"{taken:.1f}")
