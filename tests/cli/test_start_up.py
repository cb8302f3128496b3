import os
import subprocess
import sys

import pandas as pd

from tests.samples import mixed_stream


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "streamcredal", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "numba", "river", "rich", "pyarrow"}


def test_only_a_cold_run_says_that_it_compiles_and_it_needs_no_writable_cache(tmp_path):
    X, y = mixed_stream(50)
    pd.DataFrame(X).assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    command = [sys.executable, "-m", "streamcredal", "run", tmp_path / "t.csv", "--target", "y"]
    nowhere = {
        "NUMBA_CACHE_DIR": str(tmp_path / "t.csv" / "not a folder")
    }  # unwritable even by root
    cold, warm = (
        subprocess.run(command, env=os.environ | extra, capture_output=True, text=True, check=True)
        for extra in (nowhere, {})
    )
    assert (cold.stderr.count("Compiling"), warm.stderr) == (1, "")
    assert cold.stdout == warm.stdout


def test_commands_on_text_files_leave_pandas_unimported(tmp_path):
    rows = (f"p{i},{i % 7 - 3.5},{'ab'[i % 2]},{'AB'[i % 2]}\n" for i in range(40))
    (tmp_path / "t.csv").write_text("id,x,word,y\n,,,\n" + "".join(rows))
    script = """
import sys
from streamcredal.cli import main
for command in (
    "run t.csv --target y --shuffle 1 --predictions p.csv --save model",
    "predict model t.csv --out out.csv",
    "predict model t.csv --out out.jsonl",
):
    assert main(command.split()) == 0
    assert "pandas" not in sys.modules, command
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
