"""A study's tables of the credal classifiers against the baselines."""

from collections.abc import Iterator, Mapping

from streamcredal.evaluate.abstention import Credal
from streamcredal.evaluate.comparison import ProbabilityScores
from streamcredal.evaluate.holdout import Study
from streamcredal.report.pages import Table
from streamcredal.report.reliability import Bin, reliability_chart
from streamcredal.report.sections import (
    OURS,
    Row,
    Section,
    hits_of,
    lead_cell,
    quoted,
    share_cell,
    sign_of,
)
from streamcredal.wording import DASH, count, counted, percent

RELIABILITY_CAPTION = (
    "Each dot is a band of cases with much the same probability, and its whisker is a 95% "
    "interval. A dot under the dashed line was right less often than stated."
)


def match_sections(study: Study) -> Iterator[Section]:
    ours = study.credal["calibrated"]
    yield at_equal_abstention("matches", "Is it more often right than the baselines?", OURS, ours)
    yield _doubt(ours)
    yield _every_case(study, ours)
    yield _reliability(study, ours)


def at_equal_abstention(id: str, title: str, own_name: str, credal: Credal) -> Section:
    right = credal.single_accuracy
    rows: list[Row] = [[own_name, hits_of(right), share_cell(right), DASH, DASH]]
    notes = []
    for name, match in credal.against.items():
        if match.accuracy is None or match.difference is None:
            rows.append([name, DASH, DASH, DASH, DASH])
            notes.append(f"{name} gives no probabilities or scores, so it cannot leave cases open.")
        else:
            ahead = {1: own_name, 0: "unclear", -1: "theirs"}[sign_of(match.difference)]
            figures = share_cell(match.accuracy), lead_cell(match.difference)
            rows.append([name, hits_of(match.accuracy), *figures, ahead])
    if not right.n:
        note = "No case was answered with one class, so there is nothing to compare."
        return Section(id, title, note, None)
    return Section(
        id,
        title,
        f"One class is named in {count(right.n)} of {counted(credal.determinacy.n, 'case')}, so "
        "each baseline answers just as many, those of which it is surest. The lead over it is in "
        "percentage points, and is unclear if its interval includes zero.",
        Table(["classifier", "right", "accuracy", "lead", "ahead"], rows),
        " ".join(notes),
    )


def _doubt(ours: Credal) -> Section:
    rows: list[Row] = [
        [name, share_cell(match.where_single.complement), share_cell(match.where_open.complement)]
        for name, match in ours.against.items()
    ]
    named, left_open = ours.determinacy.hits, ours.determinacy.complement.hits
    return Section(
        "doubt",
        "Does its doubt pick out the cases on which the baselines fail?",
        f"Ours names one class in {counted(named, 'case')} and leaves {count(left_open)} open. "
        "Here each baseline answers them all. If the doubt is well placed, the baseline is wrong "
        "more often in the open ones.",
        Table(["baseline", "wrong where ours names one", "wrong where ours is open"], rows),
    )


def _every_case(study: Study, ours: Credal) -> Section:
    commonest = ours.commonest
    guessers = [
        (OURS, ours.best_guess_accuracy, ours.calibration),
        *((b.name, b.accuracy, b.calibration) for b in study.baselines),
        (f"always {quoted([commonest.label])}", commonest.accuracy, None),
    ]
    rows: list[Row] = [[name, share_cell(right), _brier(c)] for name, right, c in guessers]
    return Section(
        "every-case",
        "What if every case must be answered?",
        "Each classifier gives its best guess, and the last row always names the commonest class. "
        "The Brier score is the squared error of the probabilities, from 0 (perfect) to 2.",
        Table(["classifier", "accuracy", "Brier score"], rows),
        "How the baselines got the table. "
        + " ".join(f"{baseline.name}: {baseline.preparation}." for baseline in study.baselines),
    )


def _brier(calibration: ProbabilityScores | None) -> str:
    return DASH if calibration is None else f"{calibration.brier_score:.3f}"


def _reliability(study: Study, ours: Credal) -> Section:
    assert ours.calibration is not None
    theirs = [(b.name, b.calibration) for b in study.baselines if b.calibration is not None]
    own = {"our classifier": ours.calibration}
    pairs = [dict(theirs[n : n + 2]) for n in range(0, len(theirs), 2)]  # more would be a tangle
    rows = [_stated_and_right(*item) for item in [(OURS, ours.calibration), *theirs]]
    return Section(
        "reliability",
        "Can its probabilities be believed?",
        "A classifier that gives its best guess 80% should be right in 80% of such cases.",
        Table(["classifier", "mean stated probability", "right"], rows),
        charts=[reliability_chart(bins_of(own | pair)) for pair in pairs],
        caption=RELIABILITY_CAPTION,
    )


def _stated_and_right(name: str, calibration: ProbabilityScores) -> Row:
    bands = calibration.reliability
    cases = sum(share.n for _, share in bands)
    stated = sum(probability * share.n for probability, share in bands) / cases
    right = sum(share.hits for _, share in bands) / cases
    return [name, percent(stated), percent(right)]


def bins_of(calibrations: Mapping[str, ProbabilityScores]) -> dict[str, list[Bin]]:
    return {
        name: [Bin(stated * s.n, s.hits, s.n, s.effective_n) for stated, s in found.reliability]
        for name, found in calibrations.items()
    }
