"""What a study found, in a few sentences that claim no more than its intervals support."""

import math
from collections import defaultdict
from collections.abc import Iterator

from streamcredal.evaluate.abstention import Credal
from streamcredal.evaluate.holdout import Study
from streamcredal.evaluate.statistics import separate_difference
from streamcredal.report.by_class import class_results
from streamcredal.report.sections import FEW_CASES, hits_of, joined, quoted, sign_of
from streamcredal.wording import count, counted, percent

_ENOUGH_CASES = 100  # with fewer, a share may be uncertain by 10 points either way
_LEADS = {
    1: "The classifier is more often right than {}.",
    -1: "The classifier is less often right than {}.",
    0: "The study shows no clear difference between the classifier and {}.",
}
_DOUBTS = {
    1: "Its doubt picks out cases that are hard for {}.",
    -1: "The cases that it leaves open are in fact the easier ones for {}.",
    0: "It is not clear that its doubt picks out the cases that are hard for {}.",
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
        " ".join(["" if too_small else _large_enough(ours), _rare_classes(ours)]),
    ]
    return [paragraph.strip() for paragraph in paragraphs if paragraph.strip()]


def _worth(ours: Credal) -> float:
    """Return how many independent cases the tested ones are worth."""
    return min(ours.determinacy.effective_n, ours.best_guess_accuracy.effective_n)


def _too_small(study: Study, ours: Credal) -> str:
    worth = _worth(ours)
    if worth >= _ENOUGH_CASES:
        return ""
    why = f"it tested only {counted(study.tested, 'case')}"
    if study.tested >= _ENOUGH_CASES:
        why = (
            f"its {counted(study.tested, 'case')} come in groups, and are worth only about "
            f"{counted(math.floor(worth), 'independent case')}"
        )
    warning = f"This study is too small to say much: {why}, so every figure is rough."
    if study.tested < study.records:
        warning += " Cross-validation (--folds) would test every record."
    return warning


def _against_commonest(ours: Credal) -> str:
    commonest, lead = ours.commonest, ours.commonest.difference
    tied = sum(share.n == commonest.accuracy.hits for share in ours.coverage_by_class) > 1
    which = "one of the commonest classes" if tied else "the commonest class"
    rule, theirs = f"naming {which}, {quoted([commonest.label])}", percent(commonest.accuracy.value)
    guess = f"classifier's best guess is right in {percent(ours.best_guess_accuracy.value)}"
    if sign_of(lead) > 0:
        return f"The {guess} of all cases, which beats always {rule} ({theirs})."
    does = "may do" if ours.best_guess_accuracy.hits > commonest.accuracy.hits else "does at least"
    return (
        f"Always {rule}, {does} as well when every case must be answered: that is right in "
        f"{theirs} of the cases, and the {guess}."
    )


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
    if math.isclose(size, classes := len(ours.by_class)):
        every = "both" if classes == 2 else f"all {classes:,}"
        yield f"It leaves {counted(left_open.hits, 'case')} open, by naming {every} classes."
        return
    held = (ours.coverage.hits - right.hits) / left_open.hits
    yield (
        f"It leaves {counted(left_open.hits, 'case')} open, with {round(size, 2):g} "
        f"of the {classes:,} classes in an answer on average, and the true class is "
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
        yield _LEADS[sign].format(joined(rivals, "and" if sign else "or"))


def _doubt(ours: Credal) -> Iterator[str]:
    named, left_open = ours.determinacy.hits, ours.determinacy.complement.hits
    if not named or not left_open:
        return
    if min(named, left_open) < FEW_CASES:
        kind = "are left open" if left_open < named else "get one class"
        yield f"Too few cases {kind} to say whether its doubt picks out the hard ones."
        return
    by_sign = defaultdict[int, list[str]](list)
    for name, match in ours.against.items():
        wrong = match.where_open.complement, match.where_single.complement
        in_open, in_rest = (percent(share.value) for share in wrong)
        if by_sign:  # the first clause has said what the figures are
            clause = f"{name} ({in_open} against {in_rest})"
        else:
            clause = f"{name} (wrong in {in_open} of the open cases, against {in_rest} of the rest)"
        by_sign[sign_of(separate_difference(*wrong))].append(clause)
    for sign, clauses in by_sign.items():
        yield _DOUBTS[sign].format(joined(clauses, "and" if sign else "or"))


def _missed(ours: Credal) -> Iterator[str]:
    tested = [result for result in class_results(ours) if result.missed.n]
    judged = [result for result in tested if not result.is_rare] or tested
    worst = judged[0].missed
    tied = [r.label for r in judged if math.isclose(r.missed.value or 0, worst.value or 0)]
    among = f"Among classes with at least {FEW_CASES} tested cases, "
    if not any(result.missed.hits for result in tested):
        yield "No answer leaves out the true class."
    elif not worst.hits:
        yield f"{among}none is missed."
    else:
        opening = f"{among}the" if len(judged) < len(tested) else "The"
        left_out = f"left out of the answer in {percent(worst.value)} of its cases"
        if len(tied) > 1:
            yield f"{opening} most often missed are {quoted(tied)}: each is {left_out}."
        else:
            yield (
                f"{opening} class missed most often is {quoted(tied)}: it is {left_out} "
                f"({hits_of(worst)}), and named alone in "
                f"{percent(judged[0].outcomes.named_rightly.value)}."
            )
    never = [result.label for result in judged if not result.outcomes.named_rightly.hits]
    if never and ours.determinacy.hits:
        yield f"No case of {quoted(never, 'or')} is answered with its own class alone."


def _large_enough(ours: Credal) -> str:
    margin = math.ceil(98 / math.sqrt(_worth(ours)))  # 1.96 standard errors of a share of a half
    return (
        "The study is large enough to give a share of all cases to within about "
        f"{counted(margin, 'percentage point')}."
    )


def _rare_classes(ours: Credal) -> str:
    rare = [result for result in class_results(ours) if result.is_rare]
    if not rare:
        return ""
    cases, missed = sum(r.missed.n for r in rare), sum(r.missed.hits for r in rare)
    subject, whose = f"The class {quoted([rare[0].label])} has", "its"
    if len(rare) > 1:
        subject, whose = f"There are {len(rare):,} classes with", "their"
    if not cases:
        return f"{subject} no tested case."
    always = [r.label for r in rare if r.missed.value == 1]
    including = f", including every case of {quoted(always)}" if always and len(rare) > 1 else ""
    return (
        f"{subject} fewer than {FEW_CASES} tested cases, too few to judge by. The answers miss "
        f"{count(missed) if missed else 'none'} of {whose} {counted(cases, 'case')}{including}."
    )
