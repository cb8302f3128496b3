"""The tables with which a study opens: the credal classifiers against the baselines."""

from collections.abc import Iterator

from streamcredal.evaluate.abstention import Credal
from streamcredal.evaluate.comparison import Calibration
from streamcredal.evaluate.holdout import Study
from streamcredal.evaluate.statistics import DASH, Difference
from streamcredal.report.sections import Section, count, hits_of, shortened

_NAMES = {"calibrated": "calibrated classifier", "ncc": "naive credal classifier (NCC)"}


def match_sections(study: Study) -> Iterator[Section]:
    calibrated = study.credal["calibrated"]
    yield _at_equal_abstention("calibrated", calibrated)
    yield Section(
        "Does its doubt find the cases on which the baselines fail?",
        "Each baseline's accuracy, split by the calibrated classifier's answer.",
        ["", "where it names one, %", "where it names several, %"],
        [[name, m.where_single, m.where_open] for name, m in calibrated.against.items()],
    )
    yield _by_class(calibrated)
    yield Section(
        "When every case must be answered",
        " ".join(
            ["Lower Brier scores are better."]
            + [f"{baseline.name}: {baseline.preparation}." for baseline in study.baselines]
        ),
        ["", "right, %", "Brier score"],
        [
            [_NAMES[kind], credal.best_guess_accuracy, _brier(credal.calibration)]
            for kind, credal in study.credal.items()
        ]
        + [[b.name, b.accuracy, _brier(b.calibration)] for b in study.baselines],
    )
    yield _at_equal_abstention("ncc", study.credal["ncc"])


def _at_equal_abstention(kind: str, credal: Credal) -> Section:
    rows = [["ours", hits_of(credal.single_accuracy), credal.single_accuracy, "", ""]]
    notes = [
        f"Ours names one class in {hits_of(credal.determinacy)} cases, and each baseline answers "
        "just as many, its most confident. The lead is ours minus theirs, in points. Brackets "
        f"hold 95% intervals. Our sets hold the true class in {hits_of(credal.coverage)} cases."
    ]
    for name, match in credal.against.items():
        if match.accuracy is None or match.difference is None:
            rows.append([name, DASH, DASH, DASH, DASH])
            notes.append(f"{name} gives no probabilities or scores, so it cannot abstain.")
        else:
            figures = hits_of(match.accuracy), match.accuracy, match.difference
            rows.append([name, *figures, _ahead(match.difference)])
    return Section(
        f"The {_NAMES[kind]} and the baselines, at equal abstention",
        " ".join(notes),
        ["", "right", "%", "our lead", "ahead"],
        rows,
    )


def _ahead(difference: Difference) -> str:
    if difference.low is None or difference.high is None:
        return DASH
    return "ours" if difference.low > 0 else "theirs" if difference.high < 0 else "unclear"


def _by_class(credal: Credal) -> Section:
    """Set the calibrated classifier beside the first baseline that can abstain."""
    name, theirs = next((n, m.by_class) for n, m in credal.against.items() if m.by_class)
    pairs = sorted(
        zip(credal.by_class, theirs, strict=True),
        key=lambda pair: -(pair[0].named_wrongly.value or 0),
    )
    rows = [
        [
            ours.label,
            count(ours.left_open.n),
            *(
                count(share.hits) if share.n else DASH
                for side in (ours, other)
                for share in (side.named_rightly, side.left_open, side.named_wrongly)
            ),
        ]
        for ours, other in pairs
    ]
    note, rows = shortened(rows, "most often named wrongly")
    return Section(
        "What became of each class's cases",
        f"Ours is the calibrated classifier, and theirs is {name} at equal abstention. {note}",
        ["true class", "cases"]
        + [f"{side}\n{what}" for side in ("ours", "theirs") for what in ("right", "open", "wrong")],
        rows,
    )


def _brier(calibration: Calibration | None) -> str:
    return DASH if calibration is None else f"{calibration.brier_score:.4f}"
