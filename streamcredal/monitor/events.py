"""What the monitor reads of a reply, and what a reply can say is wrong with a feature."""

from dataclasses import dataclass

import msgspec


class Event(msgspec.Struct, gc=False):
    """What the monitor reads of a reply. It has no field for the id, so none can be shown."""

    event: str = "prediction"
    set: tuple[str | int | float | bool, ...] = ()
    label: str | int | float | bool | None = None
    learnt: int = 0
    missing: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    out_of_range: tuple[str, ...] = ()
    drifted: tuple[str, ...] = ()
    partition: int = 0
    waiting: int = 0
    reason: str = ""


@dataclass(frozen=True)
class FeatureProblem:
    name: str  # in the page's table
    phrase: str  # follows a feature's name in a sentence
    advice: str
    can_be_normal: bool  # if not, it raises an alert even when it was there from the start


# Each key is a field of Event and of Span, a kind of alert, and part of a metric's name.
FEATURE_PROBLEMS = {
    "missing": FeatureProblem(
        "missing",
        "is missing",
        "A missing test is left out of the answer. By default, an answer names more classes when "
        "that test could have changed it. Check why the results have stopped arriving.",
        can_be_normal=True,
    ),
    "unseen": FeatureProblem(
        "never-seen value",
        "has a never-seen value",
        "A never-seen value is one that no learnt record had. Check for a new code or spelling.",
        can_be_normal=True,
    ),
    "out_of_range": FeatureProblem(
        "out of range",
        "is out of range",
        "A number that is out of range lies so far from those learnt that it counts as missing. "
        "Check its unit, such as mmol/L sent in place of mg/dL.",
        can_be_normal=False,
    ),
    "drifted": FeatureProblem(
        "set aside",
        "is set aside",
        "A feature is set aside, and not used in answers, when recent confirmed diagnoses keep "
        "contradicting it. Check whether the test, or the way it is recorded, has changed.",
        can_be_normal=False,
    ),
}
