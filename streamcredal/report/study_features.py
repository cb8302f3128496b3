"""A study's tables about the features: what to test next, and what was absent or far out."""

from collections.abc import Iterator

from streamcredal.evaluate.holdout import Study
from streamcredal.report.pages import Cell
from streamcredal.report.sections import Row, Section, shortened
from streamcredal.wording import count, counted, percent


def feature_sections(study: Study) -> Iterator[Section]:
    left_open = study.credal["calibrated"].determinacy.complement.hits
    rows: list[Row] = [
        [str(test.feature), count(test.cases), f"{test.settled:,.1f}"] for test in study.next_tests
    ]
    yield Section(
        "next-tests",
        "Which tests would settle the most open cases?",
        "Each open case counts under the one missing test that would tell most about it. The "
        "number settled, with one class, is the classifier's own forecast, and tends to be too "
        "high for a test that repeats another.",
        *shortened(["missing test", "open cases", "expected to be settled"], rows, "tests"),
        empty="No open case lacks a test that is expected to help."
        if left_open
        else "No case was left open.",
    )
    rows = [[str(name), count(cases)] for name, cases in study.out_of_range.items()]
    yield Section(
        "out-of-range",
        "Were any values out of range?",
        "A number far outside those learnt, such as 9999 or one in the wrong unit, is set aside "
        "and counts as missing.",
        *shortened(["feature", "tested cases"], rows, "features"),
        empty="No tested value was set aside."
        if study.settings["calibrated"]["guarded"]
        else "No value was checked, because the guard is off.",
    )
    gaps = sorted(study.missing_shares.items(), key=lambda item: -item[1])
    rows = [[str(name), Cell(percent(share), bar=share)] for name, share in gaps if share]
    yield Section(
        "missing",
        "Which values are missing?",
        f"Values are missing in {len(rows):,} of {counted(len(gaps), 'feature')}. The shares are "
        f"of all {study.records:,} labelled records.",
        *shortened(["feature", "missing"], rows, "features with gaps"),
        empty="No value is missing.",
    )
