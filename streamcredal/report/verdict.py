"""What a study found, in a few sentences that claim no more than its intervals support."""

import math
from collections import defaultdict
from collections.abc import Iterator

from streamcredal.evaluate.abstention import Credal, Match
from streamcredal.evaluate.holdout import Study
from streamcredal.evaluate.statistics import Share
from streamcredal.report.by_class import class_results
from streamcredal.report.pages import percent
from streamcredal.report.sections import (
    FEW_CASES,
    count,
    counted,
    hits_of,
    joined,
    quoted,
    sign_of,
)

_ENOUGH_CASES = 100  # with fewer, a share may be uncertain by 10 points either way
_LEADS = {
    1: "The classifier is more often right than {}.",
    -1: "The classifier is less often right than {}.",
    0: "The study shows no clear difference between the classifier and {}.",
}
_DOUBTS = {
    1: "Its doubt picks out hard cases: {}.",
    -1: "Its doubt falls on the wrong cases: {}.",
    0: "It is not clear that its doubt picks out the cases that are hard for {names}: {}.",
}


def verdict(study: Study) -> list[str]:
    """Return short paragraphs about the calibrated classifier. Any warning comes first."""
    ours = study.credal["calibrated"]
    too_small, commonest = _too_small(study, ours), _against_commonest(ours)
    useful = sign_of(ours.commonest.difference) > 0
    paragraphs = [
        too_small,
        "" if useful else commonest,
        " ".join(_answers(ours)),
        " ".join([*_against_baselines(ours), commonest if useful else ""]),
        " ".join(_doubt(ours)),
        " ".join(_missed(ours)),
        " ".join(_rare_classes(ours, large_enough=not too_small)),
    ]
    return [paragraph.strip() for paragraph in paragraphs if paragraph.strip()]


def _too_small(study: Study, ours: Credal) -> str:
    worth = min(ours.determinacy.effective_n, ours.best_guess_accuracy.effective_n)
    if worth >= _ENOUGH_CASES:
        return ""
    why = f"it tested only {counted(study.tested)}"
    if study.tested >= _ENOUGH_CASES:
        why = (
            f"its {counted(study.tested)} come in groups, and are worth only about "
            f"{counted(math.floor(worth), 'independent case')}"
        )
    warning = f"This study is too small to say much: {why}, so every figure is rough."
    if study.tested < study.records:
        warning += " Cross-validation (--folds) would test every record."
    return warning


def _against_commonest(ours: Credal) -> str:
    commonest, lead = ours.commonest, ours.commonest.difference
    name, theirs = quoted([commonest.label]), percent(commonest.accuracy.value)
    guess = f"best guess is right in {percent(ours.best_guess_accuracy.value)} of all cases"
    if sign_of(lead) > 0:
        return f"Its {guess}, which beats always naming the commonest class, {name} ({theirs})."
    if ours.best_guess_accuracy.hits <= commonest.accuracy.hits:
        opening = f"Always naming the commonest class, {name}, did at least as well as"
    else:
        opening = f"Always naming the commonest class, {name}, may do as well as"
    return f"{opening} the classifier: that is right in {theirs}, and the classifier's {guess}."


def _answers(ours: Credal) -> Iterator[str]:
    single, right, left_open = ours.determinacy, ours.single_accuracy, ours.determinacy.complement
    if single.hits:
        yield (
            f"The classifier names one class in {percent(single.value)} of the tested cases "
            f"({hits_of(single)}), and is right in {percent(right.value)} of those "
            f"(95% interval {percent(right.low)} to {percent(right.high)})."
        )
    else:
        yield "The classifier never names one class alone."
    if not left_open.hits:
        yield "It leaves no case open."
        return
    size = (ours.mean_set_size * single.n - single.hits) / left_open.hits
    held = (ours.coverage.hits - right.hits) / left_open.hits
    yield (
        f"It leaves {counted(left_open.hits)} open, with {round(size, 2):g} "
        f"of the {len(ours.by_class):,} classes in an answer on average, and the true class is "
        f"among them in {percent(round(held, 9))}."
    )


def _against_baselines(ours: Credal) -> Iterator[str]:
    if not ours.determinacy.hits:
        return
    if ours.determinacy.complement.hits:
        able = all(match.accuracy is not None for match in ours.against.values())
        which = "Each baseline" if able else "Each baseline that can rank its answers"
        yield f"{which} was allowed to leave just as many cases open."
    by_sign, own = defaultdict(list), percent(ours.single_accuracy.value)
    for name, match in ours.against.items():
        if match.difference is not None and match.accuracy is not None:
            figures = f"{own} against {percent(match.accuracy.value)}"
            by_sign[sign_of(match.difference)].append(f"{name} ({figures})")
    for sign, rivals in by_sign.items():
        yield _LEADS[sign].format(joined(rivals))


def _doubt_sign(match: Match) -> int:
    """Return 1 if a baseline clearly does worse on the open cases, −1 if better, and else 0."""
    named, left = match.where_single, match.where_open
    if min(named.n, left.n) < FEW_CASES:
        return 0
    return 1 if _is_below(left, named) else -1 if _is_below(named, left) else 0


def _is_below(first: Share, second: Share) -> bool:
    """Whether two intervals are apart, as a reader can check, with the first the lower."""
    return first.high is not None and second.low is not None and first.high < second.low


def _doubt(ours: Credal) -> Iterator[str]:
    named, left_open = ours.determinacy.hits, ours.determinacy.complement.hits
    if not named or not left_open:
        return
    if min(named, left_open) < FEW_CASES:
        kind = "are left open" if left_open < named else "get one class"
        yield f"Too few cases {kind} to say whether its doubt picks out the hard ones."
        return
    by_sign = defaultdict[int, dict[str, str]](dict)
    for name, match in ours.against.items():
        wrong = [percent(s.complement.value) for s in (match.where_open, match.where_single)]
        clauses = by_sign[_doubt_sign(match)]
        form = "in {} and {}" if clauses else "is wrong in {} of the open cases and {} of the rest"
        clauses[name] = f"{name} {form.format(*wrong)}"
    for sign, clauses in by_sign.items():
        yield _DOUBTS[sign].format("; ".join(clauses.values()), names=joined(list(clauses)))


def _missed(ours: Credal) -> Iterator[str]:
    tested = [result for result in class_results(ours) if result.missed.n]
    if not any(result.missed.hits for result in tested):
        yield "No answer leaves out the true class."
    judged = [result for result in tested if not result.is_rare] or tested
    worst, among = judged[0].missed, ""
    if len(judged) < len(tested):
        among = f" with at least {FEW_CASES} tested cases"
    tied = [r.label for r in judged if math.isclose(r.missed.hits / r.missed.n, worst.value or 0)]
    if worst.hits and tied[1:]:
        yield (
            f"Of the classes{among}, {quoted(tied)} are missed most, and equally: each is left "
            f"out of the answer in {percent(worst.value)} of its cases."
        )
    elif worst.hits:
        subject = f"Of the classes{among}, {quoted(tied)} is missed most: it"
        yield (
            f"{subject if judged[1:] else f'The class {quoted(tied)}'} is left out of the answer "
            f"in {percent(worst.value)} of its cases ({hits_of(worst)})."
        )
    elif any(result.missed.hits for result in tested):
        yield f"No class{among} is ever left out of the answer to one of its cases."
    never = [r.label for r in judged if not r.outcomes.named_rightly.hits]
    if never and ours.determinacy.hits:
        yield f"No case of {quoted(never)} is answered with its own class alone."


def _rare_classes(ours: Credal, large_enough: bool) -> Iterator[str]:
    rare = [result for result in class_results(ours) if result.is_rare]
    if large_enough:
        yield "Enough cases were tested for the overall figures" + (
            ", but not for every class." if rare else f", and at least {FEW_CASES} of each class."
        )
    if not rare:
        return
    cases, missed = sum(r.missed.n for r in rare), sum(r.missed.hits for r in rare)
    names = quoted([result.label for result in rare])
    subject = f"The classes {names} each have" if rare[1:] else f"The class {names} has"
    if not cases:
        yield f"{subject} no tested case."
        return
    yield (
        f"{subject} fewer than {FEW_CASES} tested cases, too few to judge by; the answers miss "
        f"{count(missed)} of {'their' if rare[1:] else 'its'} {counted(cases)}."
    )
