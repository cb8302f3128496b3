"""From raw messages to replies, dead letters and changes of state. It knows nothing of Kafka."""

import gc
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from streamcredal.classifiers import NaiveCredalClassifier
from streamcredal.classifiers.explanation import Explanation
from streamcredal.counts.frames import take
from streamcredal.errors import InputError, LimitError, ServiceError
from streamcredal.kernels.stream import COVERED, MISSED, UNJUDGED
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Ints
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.values import is_missing, plain
from streamcredal.schema.vocabulary import UNSEEN
from streamcredal.service import replies
from streamcredal.service.config import Config
from streamcredal.service.ledger import RETRACTED, Ledger, Waiting
from streamcredal.service.lessons import Lesson, hash64
from streamcredal.service.messages import Case, DeadLetter, Derivation, Message, Reader
from streamcredal.service.replies import Expiry, Outcome, Reply, Retraction

MAX_VALUE_LENGTH = 1000
_JUDGED_MESSAGES = 200
_EXPIRIES_AT_ONCE = 5000


@dataclass
class Output:
    """All that some messages of one partition led to. A driver commits it whole or not at all."""

    replies: list[tuple[str, Reply]] = field(default_factory=list)  # with the id as a key
    dead_letters: list[DeadLetter] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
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
        config: Config,
        model: NaiveCredalClassifier,
        derivation: Derivation | None = None,
        dead_letter_bytes: int = 2**22,
    ) -> None:
        self.config, self.model = config, model
        self.reader = Reader(config.records, derivation)
        self.digest = config.digest
        self.features = list(config.records.features)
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
        self.counts = processor.model.counts
        self.output = Output()
        self.queue: dict[str, Queued] = {}
        self.waiting = len(ledger.waiting)  # as it will be once the queue is flushed

    def accept(self, case: Case, offset: int) -> None:
        """Queue a case, or raise and change nothing."""
        explain = self.processor.config.service.explain
        # What becomes of this one may depend on the counts, or on an earlier one's answer.
        if explain or case.retract or case.key in self.queue:
            self.flush()
        id_hash, is_waiting = hash64(case.key), case.key in self.ledger.waiting
        known = self.ledger.learnt.get(id_hash)
        if case.retract:
            self._retract(case, offset, id_hash, known)
            return
        if case.label is None and not case.has_features:
            raise InputError("the message has none of the configured features", "no_features")
        if known is not None and not known & RETRACTED:
            raise InputError("a record with this id has already been learnt", "already_learnt")
        record, issued = case.fields, None
        if not case.has_features:
            if not is_waiting:
                raise _unknown_id()
            earlier = self.ledger.get(case.key)
            record, issued = earlier.record, earlier.set
        row = self._code(record, case.label)
        # Only an exact resend is refused: a corrected record is welcome under the same id.
        if (
            known is not None
            and case.label is not None
            and known == self._lesson(row, case.label).digests()[0] | RETRACTED
        ):
            raise InputError("this record and label were retracted", "retracted")
        if case.label is None:
            self.waiting += not is_waiting
        elif is_waiting:
            self.ledger.close(case.key)
            self.waiting -= 1
        why = self.processor.model.explain_one(record) if explain and issued is None else None
        self.queue[case.key] = Queued(case, offset, row, id_hash, self.waiting, issued, why)

    def _lesson(self, row: bytes, label: int) -> Lesson:
        return Lesson.of(self.counts, Batch(np.frombuffer(row).reshape(-1, 1), np.array([label])))

    def _retract(self, case: Case, offset: int, id_hash: int, known: int | None) -> None:
        if case.key in self.ledger.waiting:
            self.ledger.close(case.key)
            self.waiting, was = self.waiting - 1, "waiting"
        elif known is None:
            raise InputError("no record is waiting or remembered under this id", "unknown_id")
        elif known & RETRACTED:
            raise InputError("the record with this id has already been retracted", "retracted")
        else:
            row = self.counts.encode(case.fields)
            learnable = case.label is not None and UNSEEN not in row
            lesson = self._lesson(self.counts.packer(*row), case.label or 0) if learnable else None
            if lesson is None or lesson.digests()[0] != known:
                raise InputError(
                    "a retraction must carry the features and the label as they were learnt",
                    "not_learnt",
                )
            lesson.forget, was = True, "learnt"
            lesson.teach(self.processor.model, self.processor.config)
            self._record(lesson, np.array([[id_hash, known | RETRACTED]], np.int64))
        source = self.partition, offset, self.waiting, self.processor.digest
        self.output.replies.append((case.key, Retraction(case.id, was, *source)))

    def _record(self, lesson: Lesson, pairs: Ints) -> None:
        self.ledger.remember(pairs)
        self.output.lessons.append(lesson)
        self.output.ids.append(pairs)

    def _code(self, fields: dict[str, Any], label: int | None) -> bytes:
        row = self.counts.encode(fields)
        if UNSEEN not in row:
            return self.counts.packer(*row)
        record = self._configured(fields)
        for name, value in record.items():
            if len(str(value)) > MAX_VALUE_LENGTH:
                raise LimitError(f"feature {name!r} is over {MAX_VALUE_LENGTH:,} characters long")
        if label is None:
            return self.counts.packer(*row)
        return self.counts.admit(record, self.counts.classes[label])[0]

    def _configured(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {
            name: plain(value)
            for name in self.processor.features
            if isinstance(value := fields.get(name), str) or not is_missing(value)
        }

    def flush(self) -> None:
        """Classify and learn the queue."""
        if not self.queue:
            return
        queue, self.queue = list(self.queue.values()), {}
        cases, offsets, rows, id_hashes, waiting, *_ = zip(*queue, strict=True)
        labels = np.array([NO_LABEL if case.label is None else case.label for case in cases])
        batch = Batch(np.frombuffer(b"".join(rows)).reshape(len(queue), -1).T.copy(), labels)
        model, digest = self.processor.model, self.processor.digest
        verdicts = np.array([*map(self._verdict, queue)]) if model.coverage else None
        answers = model.run_batch(batch, *replies.WANTED, verdicts=verdicts)
        ids = [case.id for case in cases]
        answered = replies.predictions(
            model, batch, answers, ids, self.partition, offsets, waiting, digest
        )
        for queued, prediction in zip(queue, answered, strict=True):
            case, prediction.explanation = queued.case, queued.explanation
            if queued.issued is not None:
                source = self.partition, queued.offset, queued.waiting, digest
                self.output.replies.append(
                    (case.key, Outcome(case.id, queued.issued, prediction.label, *source))
                )
                continue
            if case.label is None:
                self._keep_waiting(case, prediction.set)
            self.output.replies.append((case.key, prediction))
        learnt = np.flatnonzero(labels != NO_LABEL)
        if len(learnt):
            lesson = Lesson.of(self.counts, take(batch, learnt))
            self._record(
                lesson, np.column_stack([np.array(id_hashes, np.int64)[learnt], lesson.digests()])
            )

    def _verdict(self, queued: Queued) -> int:
        if queued.issued is None or queued.case.label is None:
            return UNJUDGED
        return COVERED if self.counts.classes[queued.case.label] in queued.issued else MISSED

    def _keep_waiting(self, case: Case, issued: list[Any]) -> None:
        record = self._configured(case.fields)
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
