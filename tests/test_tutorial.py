"""The tutorial, followed line by line, gives what it says that it gives."""

from pathlib import Path

import pandas as pd

from tests.test_docs import TUTORIAL, first_table, follow


def test_the_tutorial(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert follow(TUTORIAL, capfd) == 3

    head, rows = first_table(TUTORIAL)
    scored = pd.read_excel("scored.xlsx", dtype={"patient": str}, engine="openpyxl")
    cells = scored[head].round(2).astype(object).fillna("").astype(str).to_numpy().tolist()
    assert [row for row in rows if row not in cells] == []
    assert (len(rows), len(scored)) == (3, 69)
    assert scored["explanation"].str.contains("others").all()
    assert "logistic" in Path("study.html").read_text("utf-8")
