"""How a case leaves: it is retracted, it expires, or it grows old."""

from streamcredal.errors import InputError
from streamcredal.replies import Expiry, Forgetting, Retraction
from streamcredal.schema.labels import NO_LABEL
from streamcredal.service.answering import Answerer
from streamcredal.service.coding import Coder
from streamcredal.service.config.service import Service
from streamcredal.service.fingerprints import hash64
from streamcredal.service.ledger import OUT_OF_REACH, RETRACTED, StoredCase
from streamcredal.service.messages import Case

_EXPIRIES_AT_ONCE = 5000
# The mark of a retracted case whose results came in pieces. One piece sent again cannot be told
# from a new result, as only the whole has a fingerprint.
_IN_PIECES = 4 | RETRACTED


class Remover:
    """Takes cases out of a partition, and keeps the retracted ones out."""

    def __init__(self, answerer: Answerer, coder: Coder, limits: Service) -> None:
        self._answerer, self._coder, self._limits = answerer, coder, limits
        self._ledger = answerer.ledger

    def _marks(self, key: str) -> list[int]:
        """Return the fingerprints of all that has been retracted under an id."""
        marks: list[int] = []
        while (mark := self._ledger.learnt.get(_mark_hash(key, len(marks)))) is not None:
            marks.append(mark)
        latest = self._ledger.learnt.get(hash64(key), 0)
        if latest & RETRACTED and latest not in marks:  # format 1 kept this one alone
            marks.append(latest)
            self._write_marks(key, marks)
        return marks

    def _write_marks(self, key: str, marks: list[int]) -> None:
        """Write them all, so that none is dropped from the remembered ids before the last."""
        self._answerer.remember([(_mark_hash(key, n), mark) for n, mark in enumerate(marks)])

    def refuse_if_retracted(self, case: Case, whole: bool, record: dict[str, object]) -> None:
        """Raise if a message would bring back what was retracted. A correction is welcome."""
        marks = self._marks(case.key)
        if _IN_PIECES in marks and not whole and not case.is_label_alone:
            raise InputError(
                "the case with this id was retracted, and its results had come in pieces; send a "
                "corrected record in one message that names every feature, or under a new id",
                "retracted",
            )
        record = self._coder.retired(case.fields) | record
        if marks and self._coder.is_among(marks, record, case.label):
            raise InputError("this record was retracted", "retracted")

    def retract(self, case: Case, offset: int) -> None:
        ledger, answerer, marks = self._ledger, self._answerer, self._marks(case.key)
        stored = ledger.find(case.key)
        if stored is not None and case.key in ledger.waiting:
            was, new_marks = "waiting", self._waiting_marks(case, stored, marks)
        else:
            was, new_marks = "learnt", self._unlearn(case, stored)
        if stored is not None:
            ledger.close(case.key)
            if stored.in_pieces:
                new_marks.append(_IN_PIECES)
        new_marks = [mark | RETRACTED for mark in new_marks]
        marks = list(dict.fromkeys([*marks, *new_marks]))
        answerer.remember([(hash64(case.key), marks[0])])
        self._write_marks(case.key, marks)
        source = answerer.partition, offset, len(ledger.waiting), answerer.config
        answerer.reply(case.key, Retraction(case.id, was, *source))

    def _waiting_marks(self, case: Case, stored: StoredCase, marks: list[int]) -> list[int]:
        coder = self._coder
        if marks and _has_results(case) and coder.is_among(marks, case.fields, case.label):
            if not coder.is_among(marks, stored.record, case.label):  # its correction is waiting
                raise InputError("this record has already been retracted", "retracted")
            return []
        if stored.is_early_label:
            return [RETRACTED]
        try:
            return [coder.unlabelled_fingerprint(stored.record)]
        except InputError:  # it no longer fits the configuration, so neither would a repeat
            return [RETRACTED]

    def _unlearn(self, case: Case, stored: StoredCase | None) -> list[int]:
        known = stored.fingerprint if stored else self._ledger.learnt.get(hash64(case.key))
        if known is None:
            raise InputError("no record is waiting or remembered under this id", "unknown_id")
        if known & RETRACTED:
            raise InputError("the record with this id has already been retracted", "retracted")
        if known == OUT_OF_REACH:
            raise InputError(
                "the case with this id has been forgotten already, or is part of the model that "
                "this group started from",
                "not_learnt",
            )
        record, label, marks = case.fields, case.label, [known]
        if stored is not None and not _has_results(case):
            record = stored.record
            if label == NO_LABEL:  # an erasure, rather than the withdrawal of a wrong label
                label = self._coder.label_code(stored.label)
                marks.append(self._coder.unlabelled_fingerprint(record))
        delta = self._coder.as_learnt(known, record, label)
        if delta is None:
            raise InputError(
                "a retraction must carry the features and the label as they were learnt; the id "
                "alone will do only while the case is stored (see keep_cases_days)",
                "not_learnt",
            )
        self._answerer.forget(delta)
        self._answerer.output.erases = True
        return marks

    def expire(self, now: float) -> None:
        """Remove the cases that are past a bound."""
        ledger, limits, answerer = self._ledger, self._limits, self._answerer
        bounds = limits.max_waiting, now - limits.waiting_days * 86_400, _EXPIRIES_AT_ONCE
        for key, case, reason in ledger.expire(ledger.waiting, *bounds):
            source = answerer.partition, len(ledger.waiting)
            answerer.reply(key, Expiry(case.id, reason, *source, case.label))
        bounds = limits.kept_room, now - limits.kept_days * 86_400, _EXPIRIES_AT_ONCE
        closed = list(ledger.expire(ledger.kept, *bounds))
        if limits.forget_after_days:
            self._forget(closed)
        pairs = [(hash64(key), case.fingerprint) for key, case, _ in closed]
        if changed := [pair for pair in pairs if ledger.learnt.get(pair[0]) != pair[1]]:
            answerer.remember(changed)

    def _forget(self, closed: list[tuple[str, StoredCase, str]]) -> None:
        coder, answerer = self._coder, self._answerer
        # One that reads differently under today's configuration cannot be taken out exactly.
        old = [
            (key, case, reason)
            for key, case, reason in closed
            if coder.as_learnt(case.fingerprint, case.record, coder.label_code(case.label))
        ]
        labels = [coder.label_code(case.label) for _, case, _ in old]
        if old and (delta := coder.delta([case.record for _, case, _ in old], labels)):
            answerer.forget(delta)
            for key, case, reason in old:
                case.fingerprint = OUT_OF_REACH
                source = answerer.partition, len(self._ledger.waiting)
                answerer.reply(key, Forgetting(case.id, reason, *source))


def _has_results(case: Case) -> bool:
    return case.has_features and not case.is_label_alone


def _mark_hash(key: str, number: int) -> int:
    return hash64(f" {number} {key}")  # no id begins with a space
