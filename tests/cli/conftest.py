"""A saved model, and `predict` with it."""

import pytest

from streamcredal.cli import main
from tests.cli.scoring import cohort


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    cohort(600, 0).rename_axis("mrn").to_csv(folder / "t.csv")
    flags = ["--target", "dx", "--id", "mrn", "--nominal", "stage", "--missing=-999", "--json"]
    assert main(["run", str(folder / "t.csv"), *flags, "--save", str(folder / "m")]) == 0
    return folder / "m"


@pytest.fixture
def predict(saved, tmp_path, capfd):
    """Score a file, or some text. Give the output's path, and keep what was said in `said`."""

    def run(source, suffix="csv", *flags, name="in.csv", model=saved, fails=False):
        if isinstance(source, str):
            (tmp_path / name).write_text(source, "utf-8")
            source = tmp_path / name
        out, before = tmp_path / f"out.{suffix}", set(tmp_path.iterdir())
        status = main(list(map(str, ["predict", model, source, "--out", out, *flags])))
        run.said = capfd.readouterr().err
        assert status == int(fails), run.said
        if fails:
            assert set(tmp_path.iterdir()) == before
        return run.said if fails else out

    return run
