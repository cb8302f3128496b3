"""Each page, followed from top to bottom, gives what it says that it gives."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from streamcredal.cli import main
from streamcredal.service import load_config
from tests.samples import ROOT

README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
NEEDS_NO_SERVER = re.compile(r"^streamcredal ((?:run|predict|describe|study) .*)", re.MULTILINE)


def text_of(page):
    return page.read_text("utf-8")


def words_by_line(text):
    return [line.split() for line in text.splitlines() if line]


def follow(page, capfd):
    """Run a page's examples in the current folder, and return how many outputs it quotes."""
    shutil.copytree(ROOT / "docs", "docs")
    quoted = 0
    for language, block in BLOCK.findall(text_of(page)):
        if language == "python":
            assert "assert " in block
            exec(block, {})
        elif language == "sh":
            for command in NEEDS_NO_SERVER.findall(block):
                assert main(shlex.split(command, comments=True)) == 0
        elif language == "output":
            printed = words_by_line("\n".join(capfd.readouterr()))
            assert [line for line in words_by_line(block) if line not in printed] == []
            quoted += 1
    return quoted


def first_table(page):
    lines = re.search(r"(^\|.*\n)+", text_of(page), re.MULTILINE)[0].splitlines()
    head, _, *rows = (re.split(r"\s*(?<!\\)\|\s*", line)[1:-1] for line in lines)
    return head, [[cell.replace("\\", "") for cell in row] for row in rows]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in (README, TUTORIAL)], ids=lambda page: page.name
)
def test_the_examples_run_and_give_what_is_quoted(page, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    follow(page, capfd)


def test_the_readme_shows_the_table_that_goes_in_and_the_one_that_comes_out(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    follow(README, capfd)
    assert text_of(Path("docs/thyroid.csv")).startswith(dict(BLOCK.findall(text_of(README)))["csv"])
    head, rows = first_table(README)
    scored = pd.read_csv("scored.csv", dtype=str, keep_default_na=False)
    assert scored[head].to_numpy().tolist() == rows


@pytest.mark.parametrize(
    "toml",
    [
        pytest.param(block, id=page.name)
        for page in PAGES
        for language, block in BLOCK.findall(text_of(page))
        if language == "toml"
    ],
)
def test_the_configurations_load(toml, tmp_path, monkeypatch):
    monkeypatch.setenv("KAFKA_PASSWORD", "secret")
    (tmp_path / "config.toml").write_text(toml)
    assert load_config(tmp_path / "config.toml").kafka.client["sasl_plain_password"] == "secret"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]+))?\)", text_of(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((name, anchor))
    assert broken == []
