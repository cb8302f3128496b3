"""From raw messages to replies, dead letters and changes of state. It knows nothing of Kafka."""

import gc
from collections.abc import Iterable
from typing import Any

from streamcredal.classifiers.interface import Model
from streamcredal.errors import InputError
from streamcredal.replies import EarlyLabel, ModelVersion, time_text
from streamcredal.schema.labels import NO_LABEL
from streamcredal.service.answering import Answerer, Extras, Output, Queued
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.coding import Coder
from streamcredal.service.fingerprints import hash64
from streamcredal.service.ledger import RETRACTED, Ledger, Results, StoredCase
from streamcredal.service.merging import Merger
from streamcredal.service.messages import Case, DeadLetter, Derivation, Message, Reader
from streamcredal.service.refusals import RefusalGuard
from streamcredal.service.removal import Remover


def relax_garbage_collector() -> None:
    """Stop Python from rescanning numba's heap every few records. It is process-wide."""
    gc.freeze()
    gc.set_threshold(100_000)


class Processor:
    """Answers each message with one reply or one dead letter, as if they came one at a time.

    A driver that rebuilds its model sets `model` and `version` before the next call.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        model: Model,
        derivation: Derivation | None = None,
        dead_letter_bytes: int = 2**22,
    ) -> None:
        self.config, self.digest, self.model = blueprint.config, blueprint.digest, model
        self.version = ModelVersion(self.digest)
        self.reader = Reader(self.config.records, model)
        self.merger = Merger(self.config.records, model.rules, self.reader, derivation)
        self.coder, self.derives = Coder(self.config.records, model), derivation is not None
        if self.config.service.explain:
            model.explain_one({})  # if it gives none, say so now rather than for every message
        self._dead_letter_bytes = dead_letter_bytes
        self._guard = RefusalGuard(self.config.service.stop_when_refused)

    def process(
        self, partition: int, ledger: Ledger, messages: Iterable[Message], now: float
    ) -> Output:
        self.coder.model = self.model
        answerer = Answerer(
            self.model, self.version, self.digest, partition, ledger, time_text(now)
        )
        remover, output = Remover(answerer, self.coder, self.config.service), answerer.output
        remover.expire(now)
        intake = _Intake(self, answerer, remover, now)
        for message in messages:
            try:
                intake.accept(self.reader.read(message), message.offset)
                self._guard.accepted()
            except InputError as error:
                output.dead_letters.append(DeadLetter.of(message, error, self._dead_letter_bytes))
                output.halt = self._guard.refused(error.reason)
                if output.halt:
                    break
        answerer.flush()
        remover.expire(now)
        return output


class _Intake:
    """Decides what each message of one call of `Processor.process` does to its case."""

    def __init__(
        self, processor: Processor, answerer: Answerer, remover: Remover, now: float
    ) -> None:
        self._answerer, self._remover, self._now = answerer, remover, now
        self._merger, self._coder = processor.merger, processor.coder
        self._ledger, self._limits = answerer.ledger, processor.config.service
        self._keeps_all = self._limits.keeps_cases
        self._derives = processor.derives
        self._advises = self._limits.explain or self._limits.next_tests
        self._may_be_behind = False  # whether the queue may hold a label that the model lacks
        self._waiting = len(self._ledger.waiting)  # as it will be once the queue is flushed

    def accept(self, case: Case, offset: int) -> None:
        """Queue or answer a message, or raise and change no case."""
        answerer = self._answerer
        if isinstance(case.id, str) and case.id != case.key:
            case.key = self._stored_key(case)
        if case.censored or case.unreadable:  # these are results, though they have no value
            case.has_features, case.is_label_alone = True, False
        # What becomes of this one may depend on the counts, or on an earlier one's answer.
        if case.retract or case.key in answerer.queue:
            answerer.flush()
        if case.retract:
            self._remover.retract(self._merger.with_derived(case, None)[0], offset)
            self._waiting = len(self._ledger.waiting)
            return
        ledger, id_hash = self._ledger, hash64(case.key)
        stored, derived = ledger.find(case.key), None
        if self._derives:
            case, derived = self._merger.with_derived(case, stored)
        self._check(case, stored, ledger.learnt.get(id_hash))
        has_results = stored is not None and not stored.is_early_label
        if case.is_label_alone and not has_results and (stored or not case.has_features):
            self._hold_label(case, offset, stored, id_hash in ledger.learnt)
        else:
            results = self._merger.merge(stored, case, derived)
            self._add(case, offset, id_hash, stored, results)

    def _stored_key(self, case: Case) -> str:
        """State in format 1 holds an id such as "7.0" as it was written."""
        written = case.id.strip()
        is_stored = written in self._ledger.waiting or hash64(written) in self._ledger.learnt
        return written if is_stored else case.key

    def _check(self, case: Case, stored: StoredCase | None, known: int | None) -> None:
        if case.label == NO_LABEL and not case.has_features:
            raise InputError("the message has none of the configured features", "no_features")
        if stored is None and known is not None and not known & RETRACTED:
            raise _already_learnt()
        if stored is None or case.key in self._ledger.waiting or self._keeps_all:
            return
        if case.label not in (NO_LABEL, self._coder.label_code(stored.label)):
            raise InputError(
                "this id has been learnt with another label; retract it first, or set "
                "keep_cases_days under [service]",
                "already_learnt",
            )

    def _hold_label(
        self, case: Case, offset: int, stored: StoredCase | None, was_retracted: bool
    ) -> None:
        if was_retracted:  # or a repeat of the old label would wait for the corrected record
            raise InputError(
                "the case with this id was retracted; send a corrected record before its label",
                "retracted",
            )
        answerer, label = self._answerer, self._coder.classes[case.label]
        answerer.flush()
        if stored is None or stored.label != label:
            early = StoredCase(id=case.id, since=self._now, label=label)
            self._ledger.store(self._ledger.waiting, case.key, early)
        self._waiting = len(self._ledger.waiting)
        source = answerer.partition, offset, self._waiting, answerer.config
        answerer.reply(case.key, EarlyLabel(case.id, label, *source))

    def _stays_stored(self, results: Results) -> bool:
        """Say whether a case is stored after it is learnt."""
        return self._keeps_all or (self._limits.open_days > 0 and not self._merger.is_full(results))

    def _add(
        self, case: Case, offset: int, id_hash: int, stored: StoredCase | None, results: Results
    ) -> None:
        """Queue a case with all its results so far, to be learnt if its label is known."""
        ledger, label = self._ledger, case.label
        if label == NO_LABEL and stored is not None:
            label = self._coder.label_code(stored.label)
        case.label = label
        case.censored, case.unreadable = tuple(results.censored), tuple(results.unreadable)
        if id_hash in ledger.learnt:
            self._remover.refuse_if_retracted(case, self._merger.is_whole(case), results.record)
        row, left_out = self._coder.encode(results.record, label)
        for name in left_out:
            del results.record[name]
        is_unchanged = stored is not None and stored.has(results)
        is_revision = case.key in ledger.kept
        issued: list[Any] | None = None
        if stored is not None and is_revision:
            self._unlearn(stored, is_unchanged, label)
            issued = []
        elif stored is not None and case.is_label_alone:
            issued = stored.set
        if label == NO_LABEL:
            self._waiting += stored is None
            # A repeat must not replace the set that its label will be judged against.
            is_stored = not is_unchanged
        else:
            is_stored = self._stays_stored(results)
            if stored is not None:
                self._waiting -= not is_revision
                ledger.close(case.key)
        to_store = StoredCase.after(stored, results, case.id, self._now) if is_stored else None
        extras = None
        if stored or to_store or left_out or case.censored or case.unreadable or self._advises:
            waited = None if is_revision or issued is None else stored
            extras = Extras(to_store, is_revision, left_out=left_out, waited=waited)
            if self._advises and waited is None:
                self._advise(extras, results)
        self._may_be_behind |= label != NO_LABEL
        self._answerer.add(Queued(case, offset, row, id_hash, self._waiting, issued, extras))

    def _advise(self, extras: Extras, results: Results) -> None:
        """Add what was asked for, from the model as it will be when the case is answered."""
        model, settings = self._answerer.model, self._limits
        has_tests_left = settings.next_tests and not self._merger.has_every_value(results)
        if self._may_be_behind and (settings.explain or has_tests_left):
            self._answerer.catch_up()
            self._may_be_behind = False
        if settings.explain:  # findings would put the patient's values on the predictions topic
            extras.explanation = model.explain_one(results.record, findings=False)
        if has_tests_left and len(model.predict_set_one(results.record)) > 1:
            tests = model.next_tests(results.record, settings.test_costs)
            extras.next_tests = [t for t in tests if t.feature not in (extras.left_out or ())]
        elif settings.next_tests:
            extras.next_tests = []

    def _unlearn(self, stored: StoredCase, is_unchanged: bool, label: int) -> None:
        """Take a case out of the counts, so that it can be learnt again as it is now."""
        learnt_as = self._coder.label_code(stored.label)
        if is_unchanged and label == learnt_as:
            raise _already_learnt()
        delta = self._coder.as_learnt(stored.fingerprint, stored.record, learnt_as)
        if delta is None:  # it reads differently under today's configuration
            raise _already_learnt()
        self._answerer.forget(delta)


def _already_learnt() -> InputError:
    return InputError("a record with this id has already been learnt", "already_learnt")
