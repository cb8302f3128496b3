"""Taking accepted cases through the model, many at a time, and noting all that comes of them."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from streamcredal import replies
from streamcredal.classifiers.explanation import Explanation
from streamcredal.classifiers.interface import Answers, CountDelta, Model, Wanted
from streamcredal.classifiers.next_tests import NextTest
from streamcredal.errors import ServiceError
from streamcredal.replies import ModelVersion, Notice, Outcome, Prediction, Reply, Revision
from streamcredal.schema.arrays import Ints
from streamcredal.schema.labels import NO_LABEL
from streamcredal.service.fingerprints import fingerprints
from streamcredal.service.ledger import Ledger, StoredCase
from streamcredal.service.messages import Case, DeadLetter


@dataclass
class Output:
    """All that some messages of one partition led to. A driver commits it whole or not at all."""

    replies: list[tuple[str, Reply]] = field(default_factory=list)  # with the id as a key
    dead_letters: list[DeadLetter] = field(default_factory=list)
    deltas: list[CountDelta] = field(default_factory=list)
    ids: list[Ints] = field(default_factory=list)
    erases: bool = False  # a learnt case was retracted, so the changes that hold it must go
    halt: ServiceError | None = None  # set if processing stopped short


class Extras(msgspec.Struct, gc=False):
    """What sets a case apart from a complete record with its label."""

    to_store: StoredCase | None = None
    is_revision: bool = False
    explanation: Explanation | None = None
    left_out: list[str] | None = None  # features with no room for its value
    next_tests: list[NextTest] | None = None
    waited: StoredCase | None = None  # what its label has come for


class Queued(msgspec.Struct, gc=False):
    """A case that has been accepted, and waits to go through the kernels with others."""

    case: Case
    offset: int
    row: bytes
    id_hash: int
    waiting: int
    issued: list[Any] | None = None  # the set to judge its label by; [] if that has been done
    extras: Extras | None = None


@dataclass
class Answerer:
    """The queue and the output of one call of `Processor.process`."""

    model: Model
    version: ModelVersion
    config: str
    partition: int
    ledger: Ledger
    time: str
    output: Output = field(default_factory=Output)
    queue: dict[str, Queued] = field(default_factory=dict)
    _not_run: list[Queued] = field(default_factory=list)  # the end of the queue
    _answers: list[Answers] = field(default_factory=list)  # to the rest of it

    def add(self, queued: Queued) -> None:
        self.queue[queued.case.key] = queued
        self._not_run.append(queued)

    def catch_up(self) -> None:
        """Classify and learn the queue so far. The replies are still made together, by `flush`."""
        queue, self._not_run = self._not_run, []
        if queue:
            batch = self.model.join([q.row for q in queue], [q.case.label for q in queue])
            self._answers.append(self.model.run(batch, Wanted.REPLIES, [q.issued for q in queue]))

    def reply(self, key: str, reply: Notice) -> None:
        """Give a reply that needs no classifying, after those that are queued."""
        self.flush()
        reply.time, reply.model = self.time, self.version.digest(self.model.n_learnt)
        self.output.replies.append((key, reply))

    def forget(self, delta: CountDelta) -> None:
        self.flush()
        delta.forget = True
        self.model.apply(delta)
        self.version.forgotten += len(delta.labels)
        self.output.deltas.append(delta)

    def remember(self, pairs: Any) -> None:
        """Note pairs of hashes, each of an id and of what became of it."""
        self.output.ids.append(np.asarray(pairs, np.int64))
        self.ledger.remember(self.output.ids[-1])

    def flush(self) -> None:
        """Classify and learn the queue, and make its replies."""
        if not self.queue:
            return
        self.catch_up()
        answers, self._answers = _joined(self._answers), []
        keys, queue, self.queue = list(self.queue), list(self.queue.values()), {}
        cases, offsets, rows, id_hashes, waiting, _, extras = zip(*map(astuple, queue), strict=True)
        ids, source = [case.id for case in cases], (self.partition, offsets, waiting, self.config)
        answered = replies.predictions(answers, ids, *source, self.version, self.time)
        learnt, prints = np.flatnonzero(answers.labels != NO_LABEL), np.zeros(len(queue), np.int64)
        labelled = [rows[i] for i in learnt.tolist()], answers.labels[learnt].tolist()
        if len(learnt) and (delta := self.model.delta_of(self.model.join(*labelled))):
            self.output.deltas.append(delta)
            prints[learnt] = fingerprints(delta)
            if any(extras):  # a case that stays stored is remembered anew only when it is closed
                learnt = learnt[[not _is_still_changing(extras[i]) for i in learnt.tolist()]]
            if len(learnt):
                self.remember(np.column_stack([np.array(id_hashes, np.int64), prints])[learnt])
        finished: list[Reply] = list(answered)
        for i, fingerprint in compress(enumerate(prints.tolist()), extras):
            finished[i] = self._finish(queue[i], answered[i], fingerprint)
        self.output.replies += zip(keys, finished, strict=True)

    def _finish(self, queued: Queued, answer: Prediction, fingerprint: int) -> Reply:
        """Store a case if it is to be stored, and make its reply."""
        case, extras = queued.case, queued.extras or Extras()
        if (stored := extras.to_store) and case.label == NO_LABEL:
            stored.set, stored.best = answer.set, answer.best
            stored.probability = answer.probability
            self.ledger.store(self.ledger.waiting, case.key, stored)
        elif stored:
            stored.label, stored.fingerprint = answer.label, fingerprint
            self.ledger.store(self.ledger.kept, case.key, stored)
        if (waited := extras.waited) and waited.set is not None:
            source = self.partition, queued.offset, queued.waiting, self.config
            guess = waited.best, waited.probability, replies.time_text(waited.since)
            return Outcome(
                case.id,
                waited.set,
                answer.label,
                *source,
                *guess,
                time=self.time,
                model=answer.model,
            )
        answer.explanation = extras.explanation
        answer.next_tests = extras.next_tests if len(answer.set) > 1 else None
        if case.censored or case.unreadable:
            answer.censored, answer.unreadable = sorted(case.censored), sorted(case.unreadable)
        if extras.left_out:
            answer.missing = [name for name in answer.missing if name not in extras.left_out]
            answer.unseen = sorted([*answer.unseen, *extras.left_out])
        return Revision(*astuple(answer)) if extras.is_revision else answer


def _joined(parts: list[Answers]) -> Answers:
    if len(parts) == 1:
        return parts[0]
    by_record = ("labels", "sets", "best", "probabilities", "fates")
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in by_record
    }
    return replace(parts[0], **arrays, set_aside=np.sum([p.set_aside for p in parts], axis=0))


def _is_still_changing(extras: Extras | None) -> bool:
    return extras is not None and extras.is_revision and extras.to_store is not None
