"""Why an answer is what it is. It names features and classes, never a record's values."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from streamcredal.counts.counts import Counts
from streamcredal.kernels import records
from streamcredal.kernels.dominance import TIE
from streamcredal.kernels.table import NO_SLOT, Rule, Structs

_HARDLY_SEEN = 10  # records
_SHOWN = 5
_CAUSES = {
    "too_few_classes": "fewer than two classes are known",
    "never_seen_value": "a value never seen before",
    "rare_class": "a class hardly seen",
    "missing_values": "values missing from what was learnt",
    "missing_now": "values missing from this record",
    "too_few_records": "too few records like this one",
    "coverage": "the set is widened to keep the promised coverage",
    "criterion": "the posterior intervals overlap",
}


class Exclusion(msgspec.Struct):
    """A class left out. `margin`, inf ln h, is `prior` plus the sum of the features' `shares`."""

    label: Any
    beaten_by: Any
    margin: float
    prior: float  # from the class counts and the costs
    shares: dict[Any, float]  # the greatest first


class Reason(msgspec.Struct):
    """A cause of indeterminacy, the classes that it keeps in, and the features behind it."""

    cause: str
    classes: list[Any]
    features: list[Any]


class Explanation(msgspec.Struct):
    """An answer, with why each other class was left out and why no fewer were kept."""

    set: list[Any]
    excluded: list[Exclusion]
    reasons: list[Reason]

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.to_builtins(self)
        return plain

    def __str__(self) -> str:
        lines = [f"Answer: {' or '.join(map(str, self.set)) or 'none'}"]
        for reason in self.reasons:
            kept = f"{_listed(reason.classes)} kept: " if reason.classes else ""
            features = f" ({_listed(reason.features)})" if reason.features else ""
            lines.append(f"{kept}{_CAUSES[reason.cause]}{features}")
        for left in self.excluded:
            lines.append(
                f"{left.label} left out: beaten by {left.beaten_by}, margin {left.margin:.2f}"
            )
            shares = sorted(left.shares.items(), key=lambda item: -abs(item[1]))
            rows = [*shares[:_SHOWN], ("class counts and costs", left.prior)]
            if others := shares[_SHOWN:]:
                rows.insert(_SHOWN, (f"{len(others)} other features", sum(v for _, v in others)))
            lines += [f"  {share:+7.2f}  {name}" for name, share in rows]
        return "\n".join(lines)


def _listed(items: list[Any]) -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(map(str, items[:_SHOWN])) + more


class Explainer:
    """Weighs pairs of classes for one record, as it is and as it might have been."""

    def __init__(self, counts: Counts, rule: Rule, packed: bytes) -> None:
        self.counts, self.table, self.rule = counts, counts.table, rule
        self.terms = records.terms_of(counts.table, rule, packed, np.False_)
        self.names = list(counts.positions)

    def explain(self, answer: frozenset[Any], best: Any) -> Explanation:
        if not answer:
            return Explanation([], [], [Reason("too_few_classes", [], [])])
        classes, known = self.counts.classes, self.counts.known_classes()
        kept = [c for c in known if classes[c] in answer]
        leader, reasons = self.counts.labels.codes[best], dict[str, Reason]()
        for rival in kept:
            for cause, c, features in self._causes(leader, rival) if rival != leader else ():
                reason = reasons.setdefault(cause, Reason(cause, [], []))
                reason.classes = list(dict.fromkeys([*reason.classes, classes[c]]))
                reason.features = list(dict.fromkeys([*reason.features, *features]))
        excluded = [self._exclusion(kept, c) for c in known if c not in kept]
        return Explanation([classes[c] for c in kept], excluded, list(reasons.values()))

    def _weigh(self, terms: Structs, c: int, rival: int) -> tuple[float, float]:
        return records.weigh_pair(self.table, self.rule, terms, c, rival, np.empty(0))

    def _features(self, terms: Structs) -> list[Any]:
        return [self.names[f] for f in terms["feature"].tolist()]

    def _exclusion(self, kept: list[int], rival: int) -> Exclusion:
        victor = max(kept, key=lambda c: self._weigh(self.terms, c, rival))
        shares = np.empty(len(self.terms))
        margin, _ = records.weigh_pair(self.table, self.rule, self.terms, victor, rival, shares)
        ranked = sorted(
            zip(self._features(self.terms), shares.tolist(), strict=True), key=lambda s: -s[1]
        )
        classes = self.counts.classes
        return Exclusion(
            classes[rival],
            classes[victor],
            float(margin),
            float(margin - math.fsum(shares)),
            dict(ranked),
        )

    def _causes(self, leader: int, rival: int) -> Iterator[tuple[str, int, list[Any]]]:
        """Say why the best guess does not beat a rival: lift each obstacle until it would."""
        table, terms = self.table, self.terms
        margin, threshold = self._weigh(terms, leader, rival)
        if margin > TIE:
            yield "coverage" if margin <= threshold else "criterion", rival, []
            return
        absent = terms["slot"] == NO_SLOT
        unseen = ~absent & (table.totals[terms["slot"]] == 0)
        for cause, obstacle in (("never_seen_value", unseen), ("missing_now", absent)):
            if obstacle.any():
                yield cause, rival, self._features(terms[obstacle])
        terms = terms[~(unseen | absent)]
        if self._weigh(terms, leader, rival)[0] > TIE:
            return
        if rare := [c for c in (rival, leader) if table.class_counts[c] < _HARDLY_SEEN]:
            yield from (("rare_class", c, []) for c in rare)
            return
        # How far the missing values widen each feature's factor, in the upper count and the total.
        missing, count = table.missing[terms["feature"]], table.counts[terms["slot"]]
        widening = np.log1p(missing[:, rival] / (count[:, rival] + self.rule.s))
        widening += missing[:, leader] / table.class_counts[leader]
        widening[terms["at_random"]] = 0
        ignoring = terms.copy()
        ignoring["at_random"] = True
        if widening.any() and self._weigh(ignoring, leader, rival)[0] > TIE:
            order = np.argsort(-widening)[: np.count_nonzero(widening >= widening.max() / 10)]
            yield "missing_values", rival, self._features(terms[order])
        else:
            unmet = (count[:, leader] == 0) & (terms["value_prior"] == 0)
            yield "too_few_records", rival, self._features(terms[unmet])
