"""What the monitor reads of a reply, and what a reply can say is wrong with a feature."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

UNREADABLE = "unreadable_reply"  # the reason under which a line that is no reply is counted
UNPROMPTED = ("expired", "forgotten")  # a worker gives these by the clock, with no message
_PROMPTED = ("prediction", "revision", "outcome", "early_label", "retraction", "dead_letter")
_EVENTS = {*_PROMPTED, *UNPROMPTED}

Label = str | int | float | bool


class Offer(msgspec.Struct, gc=False):
    """One of a reply's `next_tests`."""

    feature: Label
    chance_of_single: float


class Event(msgspec.Struct, gc=False):
    """What the monitor reads of a reply. It has no field for the id, so none can be shown."""

    event: str = "prediction"
    set: tuple[Label, ...] = ()
    label: Label | None = None
    learnt: int = 0
    missing: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    out_of_range: tuple[str, ...] = ()
    drifted: tuple[str, ...] = ()
    best: Label | None = None
    probability: float | None = None
    partition: int = 0
    waiting: int = 0
    reason: str = ""
    was: str = ""
    next_tests: tuple[Offer, ...] | None = None
    time: datetime | None = None
    answered: datetime | None = None


class _Answer(msgspec.Struct):
    set: list[Label]


_decode, _require_answer = msgspec.json.Decoder(Event).decode, msgspec.json.Decoder(_Answer).decode
NO_REPLY = Event("dead_letter", reason=UNREADABLE)


def read_event(line: bytes | None) -> Event:
    """Read a reply, or return NO_REPLY.

    >>> read_event(b'{"set": []}').event, read_event(b'{"age": 70}') is NO_REPLY
    ('prediction', True)
    """
    try:
        event = _decode(line or b"")
        if event.event == "prediction" and not event.set:  # as any object would seem to be
            _require_answer(line or b"")
    except (ValueError, RecursionError):
        return NO_REPLY
    return event if event.event in _EVENTS else NO_REPLY


@dataclass(frozen=True)
class FeatureProblem:
    name: str  # in the page's table
    phrase: str  # follows a feature's name in a sentence
    past_phrase: str
    advice: str
    can_be_normal: bool  # if not, it raises an alert even when it was there from the start


# Each key is a field of Event and of Span, a kind of alert, and part of a metric's name.
FEATURE_PROBLEMS = {
    "missing": FeatureProblem(
        "missing",
        "is missing",
        "was missing",
        "A missing test is left out of the answer. By default, an answer names more classes when "
        "that test could have changed it. Check why the results stopped arriving.",
        can_be_normal=True,
    ),
    "unseen": FeatureProblem(
        "never-seen value",
        "has a never-seen value",
        "had a never-seen value",
        "A never-seen value is one that no learnt record had. Check for a new code or spelling.",
        can_be_normal=True,
    ),
    "out_of_range": FeatureProblem(
        "out of range",
        "is out of range",
        "was out of range",
        "A number that is out of range lies so far from those learnt that it counts as missing. "
        "Check its unit, such as mmol/L sent in place of mg/dL.",
        can_be_normal=False,
    ),
    "drifted": FeatureProblem(
        "set aside",
        "is set aside",
        "was set aside",
        "A feature is set aside, and not used in answers, when recent confirmed diagnoses keep "
        "contradicting it. Check whether the test, or the way it is recorded, has changed.",
        can_be_normal=False,
    ),
}
