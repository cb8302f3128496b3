"""The tutorial, followed line by line, gives what it says that it gives."""

import re
import shlex
from pathlib import Path

import pandas as pd

from streamcredal.cli import main
from tests.samples import ROOT

TEXT = (ROOT / "docs" / "tutorial.md").read_text("utf-8")


def words_by_line(text):
    return [line.split() for line in text.splitlines()]


def test_the_tutorial(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    quoted = 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TEXT, re.DOTALL):
        if language == "python":
            exec(block, {})
        elif language == "sh":
            assert {main(shlex.split(line)[1:]) for line in block.splitlines()} == {0}
        else:
            printed = words_by_line("\n".join(capfd.readouterr()))
            assert [line for line in words_by_line(block) if line not in printed] == []
            quoted += 1
    assert quoted == 3

    lines = [line for line in TEXT.splitlines() if line.startswith("| ")]
    head, _, *rows = (re.split(r"\s*(?<!\\)\|\s*", line)[1:-1] for line in lines)
    scored = pd.read_excel("scored.xlsx", dtype={"patient": str}, engine="openpyxl")
    cells = scored[head].round(2).astype(object).fillna("").astype(str).to_numpy().tolist()
    assert [row for row in rows if [cell.replace("\\", "") for cell in row] not in cells] == []
    assert (len(rows), len(scored), scored["explanation"].str.contains("others").all()) == (
        3,
        69,
        1,
    )
    assert "logistic" in Path("study.html").read_text("utf-8")
