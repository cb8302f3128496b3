"""What is said of a record that is only asked about."""

import threading
from collections.abc import Mapping
from itertools import compress
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from streamcredal.classifiers.explanation import Exclusion, Explanation, Finding, Reason
from streamcredal.classifiers.interface import Model, Wanted
from streamcredal.classifiers.next_tests import NextTest, TestCosts
from streamcredal.classifiers.warming import warm_service_kernels
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.paths import Paths
from streamcredal.service.numeric_text import find_text

Names = list[str]


class Answer(msgspec.Struct):
    """The answer for one record. A class is text where it is a key."""

    set: Annotated[list[Any], Meta(description="The classes that cannot be ruled out.")]
    best: Annotated[Any, Meta(description="The one best guess.")]
    probabilities: Annotated[dict[str, float], Meta(description="Each class's probability.")]
    intervals: Annotated[dict[str, tuple[float, float]], Meta(description="Bounds on each.")]
    findings: Annotated[
        list[Finding],
        Meta(description="The values for and against the best guess, with the counts behind each."),
    ]
    reasons: Annotated[list[Reason], Meta(description="Why the set has more than one class.")]
    excluded: Annotated[list[Exclusion], Meta(description="Why each other class was left out.")]
    next_tests: Annotated[
        list[NextTest],
        Meta(description="The missing tests, ranked by their expected gain for each unit of cost."),
    ]
    missing: Annotated[Names, Meta(description="Features that the record lacks.")]
    unseen: Annotated[Names, Meta(description="Features with a value that was never learnt.")]
    out_of_range: Annotated[Names, Meta(description="Numbers far outside those learnt.")]
    drifted: Annotated[Names, Meta(description="Features that recent labels contradict.")]
    censored: Annotated[Names, Meta(description="Numbers sent as a bound, such as <5.")]
    unreadable: Annotated[Names, Meta(description="Numbers sent as other text.")]
    unused: Annotated[Names, Meta(description="Fields that the model does not know.")]
    learnt: Annotated[int, Meta(description="How many records the model holds.")]


class Responder:
    """Holds the model for the threads that ask, while another may be bringing it up to date.

    Attributes
    ----------
    model
        None until it has been read. It must be changed only under `lock`, and then given to `use`.
    """

    def __init__(
        self, paths: Mapping[str, str] | None = None, test_costs: TestCosts | None = None
    ) -> None:
        self.model: Model | None = None
        self.lock = threading.Lock()
        self._paths, self._test_costs = Paths(paths) if paths else None, test_costs or {}

    def use(self, model: Model) -> None:
        self._numeric = [name for name, values in model.features.items() if values is None]
        self.model = model

    def answer(self, record: dict[str, Any]) -> Answer:
        if self._paths:  # a caller may send the feed's own shape, or the features by name
            flat = {k: v for k, v in record.items() if not isinstance(v, dict | list)}
            record = flat | self._paths.found(record)
        with self.lock:
            assert self.model is not None
            return self._answer(self.model, record)

    def _answer(self, model: Model, record: dict[str, Any]) -> Answer:
        censored, unreadable = find_text(record, self._numeric, model.rules)
        record = record | dict.fromkeys(unreadable)
        answers = model.run(model.join([model.encode_one(record)], [NO_LABEL]), Wanted.REPLIES)
        explanation = model.explain_one(record) if model.explains else Explanation([], [], [])
        known = model.rules.not_features.union(answers.features)
        intervals = model.predict_interval_one(record)  # its keys are the classes that are known
        probabilities = dict(zip(answers.classes, answers.probabilities[0].tolist(), strict=True))

        def named(marks: Any) -> list[str]:
            return sorted(map(str, compress(answers.features, marks[0])))

        missing, out_of_range = named(answers.missing), named(answers.out_of_range)
        tests = model.next_tests(record, self._test_costs) if missing else []
        return Answer(
            set=list(compress(answers.classes, answers.sets[0])),
            best=[*answers.classes, None][answers.best[0]],
            probabilities={str(c): probabilities[c] for c in intervals},
            intervals={str(c): bounds for c, bounds in intervals.items()},
            findings=explanation.findings,
            reasons=explanation.reasons,
            excluded=explanation.excluded,
            next_tests=tests,
            missing=missing,
            unseen=named(answers.unseen),
            out_of_range=out_of_range,
            drifted=named(answers.drifted),
            censored=sorted(censored),
            unreadable=sorted(unreadable),
            unused=sorted(record.keys() - known),
            learnt=answers.learnt,
        )


def warm_up(model: Model) -> None:
    """Compile all that answering from such a model needs, so that no request waits for it."""
    warm_service_kernels(model.kind, model.explains, next_tests=True)
    responder = Responder()
    responder.use(model)
    responder.answer({})
