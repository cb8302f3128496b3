"""From raw messages to replies, dead letters and changes of state. It knows nothing of Kafka."""

import gc
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from streamcredal import replies
from streamcredal.classifiers.explanation import Explanation
from streamcredal.classifiers.interface import CountDelta, Model, Wanted
from streamcredal.errors import InputError, ServiceError
from streamcredal.replies import Expiry, Outcome, Reply, Retraction
from streamcredal.schema.arrays import Ints
from streamcredal.schema.labels import NO_LABEL
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.fingerprints import could_be, fingerprints, hash64
from streamcredal.service.ledger import RETRACTED, Ledger, Waiting
from streamcredal.service.messages import Case, DeadLetter, Derivation, Message, Reader

_JUDGED_MESSAGES = 200
_EXPIRIES_AT_ONCE = 5000


@dataclass
class Output:
    """All that some messages of one partition led to. A driver commits it whole or not at all."""

    replies: list[tuple[str, Reply]] = field(default_factory=list)  # with the id as a key
    dead_letters: list[DeadLetter] = field(default_factory=list)
    deltas: list[CountDelta] = field(default_factory=list)
    ids: list[Ints] = field(default_factory=list)
    halt: ServiceError | None = None  # set if processing stopped short


class Queued(NamedTuple):
    """A case that has been accepted, and waits to go through the kernels with others."""

    case: Case
    offset: int
    row: bytes
    id_hash: int
    waiting: int
    issued: list[Any] | None  # the set of the waiting record that it labels
    explanation: Explanation | None


def relax_garbage_collector() -> None:
    """Stop Python from rescanning numba's heap every few records. It is process-wide."""
    gc.freeze()
    gc.set_threshold(100_000)


class Processor:
    """Answers each message with one reply or one dead letter, as if they came one at a time."""

    def __init__(
        self,
        blueprint: Blueprint,
        model: Model,
        derivation: Derivation | None = None,
        dead_letter_bytes: int = 2**22,
    ) -> None:
        self.config, self.digest, self.model = blueprint.config, blueprint.digest, model
        self.reader = Reader(self.config.records, model, derivation)
        if self.config.service.explain:
            model.explain_one({})  # if it gives none, say so now rather than for every message
        self._dead_letter_bytes = dead_letter_bytes
        self._refusals: deque[str | None] = deque(maxlen=_JUDGED_MESSAGES)

    def process(
        self, partition: int, ledger: Ledger, messages: Iterable[Message], now: float
    ) -> Output:
        work = _Work(self, partition, ledger, now)
        work.expire()
        for message in messages:
            try:
                work.accept(self.reader.read(message), message.offset)
                self._refusals.append(None)
            except InputError as error:
                letter = DeadLetter.of(message, error, self._dead_letter_bytes)
                work.output.dead_letters.append(letter)
                self._refusals.append(error.reason)
                work.output.halt = self._too_many_refusals()
                if work.output.halt:
                    break
        work.flush()
        work.expire()
        return work.output

    def _too_many_refusals(self) -> ServiceError | None:
        limit = self.config.service.stop_when_refused
        refused = len(self._refusals) - self._refusals.count(None)
        if not limit or refused < limit * _JUDGED_MESSAGES:
            return None
        ((reason, _),) = Counter(filter(None, self._refusals)).most_common(1)
        return ServiceError(
            f"{refused} of the last {len(self._refusals)} messages were refused, mostly as "
            f"{reason}. Mend the configuration or the sender; or, to turn them all into dead "
            "letters, set stop_when_refused = 0 under [service]"
        )


class _Work:
    """One call of `Processor.process`."""

    def __init__(self, processor: Processor, partition: int, ledger: Ledger, now: float) -> None:
        self.processor, self.partition, self.ledger, self.now = processor, partition, ledger, now
        self.model, self.classes = processor.model, processor.model.labels
        self.output = Output()
        self.queue: dict[str, Queued] = {}
        self.waiting = len(ledger.waiting)  # as it will be once the queue is flushed

    def accept(self, case: Case, offset: int) -> None:
        """Queue a case, or raise and change nothing."""
        explain = self.processor.config.service.explain
        if isinstance(case.id, str) and case.id != case.key:
            case = self._under_stored_key(case)
        # What becomes of this one may depend on the counts, or on an earlier one's answer.
        if explain or case.retract or case.key in self.queue:
            self.flush()
        id_hash, is_waiting = hash64(case.key), case.key in self.ledger.waiting
        known, is_labelled = self.ledger.learnt.get(id_hash), case.label != NO_LABEL
        if case.retract:
            self._retract(case, offset, id_hash, known)
            return
        if not is_labelled and not case.has_features:
            raise InputError("the message has none of the configured features", "no_features")
        if known is not None and not known & RETRACTED:
            raise InputError("a record with this id has already been learnt", "already_learnt")
        record, issued = case.fields, None
        if case.is_label_alone and is_waiting:
            earlier = self.ledger.get(case.key)
            record, issued = earlier.record, earlier.set
        elif not case.has_features:
            raise _unknown_id()
        # Only an exact resend is refused: a corrected record is welcome under the same id.
        if known is not None and self._as_learnt(known, record, case.label):
            raise InputError("this record and label were retracted", "retracted")
        row = self.model.encode_one(record, self.classes[case.label] if is_labelled else None)
        if not is_labelled:
            self.waiting += not is_waiting
        elif is_waiting:
            self.ledger.close(case.key)
            self.waiting -= 1
        why = self.model.explain_one(record) if explain and issued is None else None
        self.queue[case.key] = Queued(case, offset, row, id_hash, self.waiting, issued, why)

    def _under_stored_key(self, case: Case) -> Case:
        """State in format 1 holds an id such as "7.0" as it was written."""
        written = case.id.strip()
        is_stored = written in self.ledger.waiting or hash64(written) in self.ledger.learnt
        return case._replace(key=written) if is_stored else case

    def _as_learnt(self, fingerprint: int, record: dict[str, Any], label: int) -> CountDelta | None:
        """Return a labelled record as a change to the counts, if it has this fingerprint."""
        if label == NO_LABEL:
            return None
        delta = self.model.delta_of(self.model.join([self.model.encode_one(record)], [label]))
        retired = {n: record[n] for n in self.processor.config.records.retired if n in record}
        return delta if delta and could_be(fingerprint, delta, retired) else None

    def _retract(self, case: Case, offset: int, id_hash: int, known: int | None) -> None:
        if case.key in self.ledger.waiting:
            self.ledger.close(case.key)
            self.waiting, was = self.waiting - 1, "waiting"
        elif known is None:
            raise InputError("no record is waiting or remembered under this id", "unknown_id")
        elif known & RETRACTED:
            raise InputError("the record with this id has already been retracted", "retracted")
        elif delta := self._as_learnt(known, case.fields, case.label):
            delta.forget, was = True, "learnt"
            self.model.apply(delta)
            self._record(delta, np.array([[id_hash, known | RETRACTED]], np.int64))
        else:
            raise InputError(
                "a retraction must carry the features and the label as they were learnt",
                "not_learnt",
            )
        source = self.partition, offset, self.waiting, self.processor.digest
        self.output.replies.append((case.key, Retraction(case.id, was, *source)))

    def _record(self, delta: CountDelta, pairs: Ints) -> None:
        self.ledger.remember(pairs)
        self.output.deltas.append(delta)
        self.output.ids.append(pairs)

    def flush(self) -> None:
        """Classify and learn the queue."""
        if not self.queue:
            return
        queue, self.queue = list(self.queue.values()), {}
        cases, offsets, rows, id_hashes, waiting, issued, _ = zip(*queue, strict=True)
        batch, digest = self.model.join(rows, [case.label for case in cases]), self.processor.digest
        answers = self.model.run(batch, Wanted.REPLIES, issued)
        ids = [case.id for case in cases]
        answered = replies.predictions(answers, ids, self.partition, offsets, waiting, digest)
        for queued, prediction in zip(queue, answered, strict=True):
            case, prediction.explanation = queued.case, queued.explanation
            if queued.issued is not None:
                source = self.partition, queued.offset, queued.waiting, digest
                self.output.replies.append(
                    (case.key, Outcome(case.id, queued.issued, prediction.label, *source))
                )
                continue
            if case.label == NO_LABEL:
                self._keep_waiting(case, prediction.set)
            self.output.replies.append((case.key, prediction))
        learnt = np.flatnonzero(batch.labels != NO_LABEL)
        if len(learnt) and (delta := self.model.delta_of(batch.take(learnt))):
            pairs = np.column_stack([np.array(id_hashes, np.int64)[learnt], fingerprints(delta)])
            self._record(delta, pairs)

    def _keep_waiting(self, case: Case, issued: list[Any]) -> None:
        record = self.processor.reader.record_of(case.fields)
        resent = case.key in self.ledger.waiting and self.ledger.get(case.key).record == record
        if not resent:  # or the set first issued would be lost
            self.ledger.keep(case.key, Waiting(case.id, self.now, issued, record))

    def expire(self) -> None:
        for key, case, reason in self.ledger.expire(self.now, _EXPIRIES_AT_ONCE):
            self.waiting -= 1
            self.output.replies.append((key, Expiry(case.id, reason, self.partition, self.waiting)))


def _unknown_id() -> InputError:
    return InputError(
        "no record waits under this id in this partition. It was never sent, has expired, or went "
        "to another partition: key both messages by id with the same partitioner (librdkafka's "
        "default differs from Java's; set partitioner=murmur2_random there)",
        "unknown_id",
    )
