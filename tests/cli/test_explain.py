"""`--explain`, in `predict` and in `run`."""

import pandas as pd
import pytest

import streamcredal as sc
from tests.cli.scoring import cohort, columns_of


def test_predict_explains_with_the_patients_own_values(predict, saved):
    text, x = "onset,+crp\nodd,4.5\n", {"onset": "odd", "+crp": 4.5}
    explanation = sc.load(saved).explain_one(x)
    assert "onset odd: 0 of" in str(explanation)
    assert columns_of(predict(text, "xlsx", "--explain"))["explanation"] == [str(explanation)]
    assert columns_of(predict(text, "jsonl", "--explain"))["explanation"] == [explanation.to_dict()]


@pytest.mark.parametrize("flags", [(), ("--classifier", "ncc", "--coverage", 0.9, "--shuffle", 1)])
def test_run_explains_each_row_as_it_stood_before_it_was_learnt(cli, tmp_path, flags):
    table = cohort(150, 2).assign(id=range(150))
    table.loc[100, "onset"] = "odd"
    table.to_csv(path := tmp_path / "t.csv", index=False)

    def run(name, *more, fails=False):
        output = ("--predictions", tmp_path / name) if name else ()
        return cli("run", path, "--target", "dx", "--json", *output, *flags, *more, fails=fails)

    assert run("a.jsonl") == run("b.jsonl", "--explain") == run("b.csv", "--explain")
    plain, explained = (pd.read_json(tmp_path / f"{n}.jsonl", lines=True) for n in "ab")
    explanations = explained.pop("explanation")
    pd.testing.assert_frame_equal(plain, explained[list(plain)])
    for row, explanation in zip(plain.itertuples(), explanations, strict=True):
        assert set(explanation["set"]) == set(row.set)
        assert {f["of_class"] + f["of_others"] for f in explanation["findings"]} <= {row.learnt}
    texts = pd.read_csv(tmp_path / "b.csv", index_col="id").explanation
    assert "onset odd: 0 of" in texts[100]
    assert "add --predictions" in run(None, "--explain", fails=True)
    if not flags:
        refusal = run("c.csv", "--explain", "--classifier", "naive-bayes", fails=True)
        assert "only the credal classifiers" in refusal
