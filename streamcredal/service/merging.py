"""Adding a message's results to those that its case already has."""

from typing import Any

import msgspec
from msgspec.structs import replace

from streamcredal.errors import MAX_MESSAGE_BYTES, InputError, LimitError
from streamcredal.schema.rules import ReadingRules
from streamcredal.service.config.records import RecordFields
from streamcredal.service.ledger import Results
from streamcredal.service.messages import MAX_VALUE_LENGTH, Case, Derivation, Reader


class Merger:
    """Merges results, and derives features from the merged case rather than from one message."""

    def __init__(
        self,
        records: RecordFields,
        rules: ReadingRules,
        reader: Reader,
        derivation: Derivation | None,
    ) -> None:
        self._rules, self._reader, self._derivation = rules, reader, derivation
        self._features = frozenset(records.features)
        self._inputs = frozenset(derivation.inputs if derivation else ())
        self._all_fields = self._features | self._inputs

    def is_whole(self, case: Case) -> bool:
        """Say whether a message names every feature and input, if only as null."""
        return not case.is_label_alone and case.fields.keys() >= self._all_fields

    def has_every_value(self, results: Results) -> bool:
        return results.record.keys() >= self._features

    def is_full(self, results: Results) -> bool:
        """Say whether a case has no result left to wait for. An unreadable one may be repeated."""
        return self.has_every_value(results) and results.inputs.keys() >= self._inputs

    def with_derived(self, case: Case, earlier: Results | None) -> tuple[Case, list[str] | None]:
        """Add the derived features to a message, and name them if they were derived afresh."""
        if self._derivation is None or self._inputs.isdisjoint(case.fields):
            return case, None
        given = self._inputs_of(case.fields)
        if case.is_label_alone and case.label >= 0 and not given:
            return case, None
        earlier = earlier or Results()
        known = self._inputs_of(earlier.inputs | case.fields)
        try:
            derived = self._derivation.derive({n: known.get(n) for n in self._derivation.inputs})
        except InputError:
            if case.fields.keys() >= self._inputs or known.keys() >= self._inputs:
                raise
            derived = {}  # it needs an input that may yet come
        if any(isinstance(v, str) and len(v) > MAX_VALUE_LENGTH for v in derived.values()):
            raise LimitError(f"a derived value is over {MAX_VALUE_LENGTH:,} characters long")
        names = list(self._reader.record_of(derived))
        sent_earlier = earlier.record.keys() - {*earlier.derived, *names, *case.fields}
        derived = {name: value for name, value in derived.items() if name not in sent_earlier}
        fields = dict.fromkeys(earlier.derived) | case.fields | derived
        return replace(case, fields=fields, has_features=True, is_label_alone=False), names

    def merge(self, earlier: Results | None, case: Case, derived: list[str] | None) -> Results:
        """Return a case's results after a message. A field that it leaves out keeps its value."""
        fields = case.fields
        if earlier is None and not (self._inputs or case.censored or case.unreadable):
            return Results(self._reader.record_of(fields))  # the usual, quickly
        if earlier is None:
            record, inputs = self._reader.record_of(fields), self._inputs_of(fields)
            marked = sorted(case.censored), sorted(case.unreadable)
            return Results(record, inputs, derived or [], *marked)
        if case.is_label_alone:  # its nulls clear nothing
            return earlier
        results = Results(
            self._reader.record_of(earlier.record | fields),
            self._inputs_of(earlier.inputs | fields),
            [name for name in earlier.derived if name not in fields]
            if derived is None
            else derived,
            sorted({*(name for name in earlier.censored if name not in fields), *case.censored}),
            sorted(
                {*(name for name in earlier.unreadable if name not in fields), *case.unreadable}
            ),
        )
        if len(msgspec.json.encode(results)) > MAX_MESSAGE_BYTES:
            raise LimitError(
                f"the case's results would pass {MAX_MESSAGE_BYTES:,} bytes, the limit"
            )
        return results

    def _inputs_of(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {n: fields[n] for n in self._inputs if not self._rules.is_missing(fields.get(n))}
