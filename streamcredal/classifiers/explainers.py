"""Working out an explanation, by retracing the steps that made the answer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from streamcredal.classifiers.explanation import Exclusion, Explanation, Reason
from streamcredal.counts.counts import Counts
from streamcredal.kernels import inspection, slots
from streamcredal.kernels.calibration import Calibration
from streamcredal.kernels.dominance import TIE
from streamcredal.kernels.table import NO_SLOT, Rule, Structs
from streamcredal.schema.arrays import Floats

Cause = tuple[str, int, list[Any]]  # its name, the class that it keeps in, and the features

_HARDLY_SEEN = 10  # records
_SET_ASIDE = {
    slots.MISSING: "missing_now",
    slots.OUT_OF_RANGE: "out_of_range",
    slots.DRIFTED: "drifted",
}


class Explainer(ABC):
    """Explains what the guard and a promise added to a set. A subclass explains the rest."""

    def __init__(self, counts: Counts, packed: bytes) -> None:
        self.counts, self.table, self.packed = counts, counts.table, packed
        self.names = list(counts.positions)

    @abstractmethod
    def _exclusion(self, kept: list[int], rival: int) -> Exclusion: ...

    @abstractmethod
    def _own_causes(self, leader: int, rival: int) -> Iterator[Cause]:
        """Say why the classifier itself kept a class beside the best guess."""

    def explain(self, answer: frozenset[Any], best: Any) -> Explanation:
        if not answer:
            return Explanation([], [], [Reason("too_few_classes", [], [])])
        found = inspection.inspect_record(self.table, self.counts.rule, self.packed)
        self._chosen, self._guarded, self._used, self.fates, self._stakes = found
        classes, known = self.counts.classes, self.counts.known_classes()
        kept = [c for c in known if classes[c] in answer]
        leader, reasons = self.counts.labels.codes[best], dict[str, Reason]()
        for rival in kept:
            for cause, c, features in self._causes(leader, rival) if rival != leader else ():
                reason = reasons.setdefault(cause, Reason(cause, [], []))
                reason.classes = list(dict.fromkeys([*reason.classes, classes[c]]))
                reason.features = list(dict.fromkeys([*reason.features, *features]))
        return Explanation(
            [classes[c] for c in kept],
            [self._exclusion(kept, c) for c in known if c not in kept],
            list(reasons.values()),
            self.named(slots.OUT_OF_RANGE),
            self.named(slots.DRIFTED),
        )

    def named(self, fate: int) -> list[Any]:
        return list(compress(self.names, self.fates == fate))

    def _causes(self, leader: int, rival: int) -> Iterator[Cause]:
        if self.table.progress[0].guarded and not self._used and self.counts.learnt:
            yield "no_usable_feature", rival, self.named(slots.NEVER_SEEN)
        elif self._chosen[rival]:
            yield from self._own_causes(leader, rival)
        elif self._guarded[rival]:
            for f in _weightiest(self._stakes[:, rival]):
                yield _SET_ASIDE[self.fates[f]], rival, [self.names[f]]
        else:
            yield "coverage", rival, []

    def _left_out(
        self, rival: int, victor: int, margin: float, shares: dict[Any, float]
    ) -> Exclusion:
        ranked, classes = sorted(shares.items(), key=lambda item: -item[1]), self.counts.classes
        prior = float(margin - math.fsum(shares.values()))
        return Exclusion(classes[rival], classes[victor], float(margin), prior, dict(ranked))

    def _hardly_seen(self, *classes: int) -> list[Cause]:
        return [("rare_class", c, []) for c in classes if self.table.class_counts[c] < _HARDLY_SEEN]


def _weightiest(parts: Floats) -> list[int]:
    """Return the places of the greatest part, and of those not under a tenth of it."""
    order: list[int] = np.argsort(-parts, kind="stable").tolist()
    return order[: np.count_nonzero(parts >= parts.max() / 10)]


class CredalExplainer(Explainer):
    """Weighs pairs of classes for one record, as it is and as it might have been."""

    def __init__(self, counts: Counts, packed: bytes) -> None:
        super().__init__(counts, packed)
        assert isinstance(counts.rule, Rule)
        self.rule, self.terms = counts.rule, inspection.terms_of(counts.table, counts.rule, packed)

    def _margin(self, terms: Structs, c: int, rival: int) -> float:
        return inspection.weigh_pair(self.table, self.rule, terms, c, rival, np.empty(0))

    def _features(self, terms: Structs) -> list[Any]:
        return [self.names[f] for f in terms["feature"].tolist()]

    def _exclusion(self, kept: list[int], rival: int) -> Exclusion:
        victor = max(kept, key=lambda c: self._margin(self.terms, c, rival))
        shares = np.empty(len(self.terms))
        margin = inspection.weigh_pair(self.table, self.rule, self.terms, victor, rival, shares)
        named = dict(zip(self._features(self.terms), shares.tolist(), strict=True))
        return self._left_out(rival, victor, margin, named)

    def _own_causes(self, leader: int, rival: int) -> Iterator[Cause]:
        """Say why the best guess does not beat a rival: lift each obstacle until it would."""
        table, terms = self.table, self.terms
        if self._margin(terms, leader, rival) > TIE:
            yield "criterion", rival, []
            return
        absent = terms["slot"] == NO_SLOT
        unseen = ~absent & (table.totals[terms["slot"]] == 0)
        for cause, obstacle in (("never_seen_value", unseen), ("missing_now", absent)):
            if obstacle.any():
                yield cause, rival, self._features(terms[obstacle])
        terms = terms[~(unseen | absent)]
        if self._margin(terms, leader, rival) > TIE:
            return
        if rare := self._hardly_seen(rival, leader):
            yield from rare
            return
        # How far the missing values widen each feature's factor, in the upper count and the total.
        missing, count = table.missing[terms["feature"]], table.counts[terms["slot"]]
        widening = np.log1p(missing[:, rival] / (count[:, rival] + self.rule.s))
        widening += missing[:, leader] / table.class_counts[leader]
        widening[terms["at_random"]] = 0
        ignoring = terms.copy()
        ignoring["at_random"] = True
        if widening.any() and self._margin(ignoring, leader, rival) > TIE:
            yield "missing_values", rival, self._features(terms[_weightiest(widening)])
        else:
            unmet = (count[:, leader] == 0) & (terms["value_prior"] == 0)
            yield "too_few_records", rival, self._features(terms[unmet])


class CalibratedExplainer(Explainer):
    """Reads the answer off each feature's part of the classes' logits."""

    def __init__(self, counts: Counts, packed: bytes) -> None:
        super().__init__(counts, packed)
        assert isinstance(counts.rule, Calibration)
        self.rule = counts.rule

    def explain(self, answer: frozenset[Any], best: Any) -> Explanation:
        if answer:
            self._parts, rest = inspection.logits_of(self.table, self.rule, self.packed)
            self._logits = self._parts.sum(axis=0) + rest
        return super().explain(answer, best)

    def _exclusion(self, kept: list[int], rival: int) -> Exclusion:
        victor = max(kept, key=self._logits.__getitem__)
        shares = (self._parts[:, victor] - self._parts[:, rival]).tolist()
        named = dict(compress(zip(self.names, shares, strict=True), self.fates == slots.USED))
        return self._left_out(rival, victor, self._logits[victor] - self._logits[rival], named)

    def _own_causes(self, leader: int, rival: int) -> Iterator[Cause]:
        if unseen := self.named(slots.NEVER_SEEN):
            yield "never_seen_value", rival, unseen
        if self._logits[leader] - self._logits[rival] > math.log(self.rule.odds):
            yield "too_few_records", rival, []
        else:
            yield from self._hardly_seen(rival, leader) or [("close_call", rival, [])]
