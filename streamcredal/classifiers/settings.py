"""The classifiers and their settings, each described once.

The constructors' checks, the flags, the `[model]` keys, `init` and the model file follow from
these two tables. A setting's default is the one in the constructor that takes it.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

from streamcredal.classifiers import checks
from streamcredal.classifiers.checks import optional
from streamcredal.errors import InputError
from streamcredal.schema.labels import Labels


class Kind(NamedTuple):
    module: str
    class_name: str
    stored_as: str  # in model files, for good


KINDS = {
    "calibrated": Kind("calibrated", "CalibratedCredalClassifier", "calibrated credal"),
    "ncc": Kind("naive_credal", "NaiveCredalClassifier", "naive credal"),
    "naive-bayes": Kind("naive_bayes", "NaiveBayes", "naive Bayes"),
    "robust-bayes": Kind("robust_bayes", "RobustBayes", "robust Bayes"),
}


class Form(Enum):
    """How a setting is typed, as a flag or in a configuration."""

    NUMBER = auto()
    WHOLE = auto()
    WORD = auto()
    SWITCH = auto()
    FEATURES = auto()  # true, false, or a list of them
    BY_CLASS = auto()  # a number for each class that is named, or perhaps one for all
    RECORDS = auto()  # it describes the records, and so comes from the file or from [records]


class Setting(NamedTuple):
    check: checks.Check
    form: Form
    meaning: str = ""  # its flag's help; one with none has no flag
    aliases: tuple[str, ...] = ()


SETTINGS = {
    "classes": Setting(optional(checks.classes), Form.RECORDS),
    "nominal_attributes": Setting(optional(checks.nominal), Form.RECORDS),
    "reading": Setting(optional(checks.reading_rules), Form.RECORDS),
    "s": Setting(checks.weight, Form.NUMBER, "the weight of prior ignorance, in records", ("-s",)),
    "costs": Setting(
        optional(checks.costs), Form.BY_CLASS, "how much worse it is to miss a class", ("--cost",)
    ),
    "coverage": Setting(
        optional(checks.coverage),
        Form.BY_CLASS,
        "the share of sets that must hold the true class; with no CLASS=, of all sets",
    ),
    "odds": Setting(
        checks.odds, Form.NUMBER, "how much more probable a rival must be to rule a class out"
    ),
    "pairs": Setting(checks.switch, Form.SWITCH, "also weigh pairs of features"),
    "guarded": Setting(
        checks.switch, Form.SWITCH, "guard against missing tests and far-out numbers"
    ),
    "absent": Setting(checks.choice("missing", "zero"), Form.WORD),  # a file has no absent keys
    "window": Setting(optional(checks.whole_number), Form.WHOLE, "keep only the last N records"),
    "warm_up": Setting(
        partial(checks.whole_number, least=0),
        Form.WHOLE,
        "NCC: median cuts until N records a class",
    ),
    "max_features": Setting(
        optional(checks.whole_number), Form.WHOLE, "NCC: use only the N most informative features"
    ),
    "criterion": Setting(
        checks.choice("credal", "interval"), Form.WORD, "NCC: credal or interval dominance"
    ),
    "alpha": Setting(
        partial(checks.weight, zero=True),
        Form.NUMBER,
        "NCC: fixed prior weight; 1 shrinks the sets of rare classes",
    ),
    "missing_at_random": Setting(
        checks.features, Form.FEATURES, "NCC: features whose gaps say nothing"
    ),
    "worst_case_missing": Setting(
        checks.features, Form.FEATURES, "NCC: features that count as their worst value when missing"
    ),
    "prior": Setting(
        checks.choice("laplace", "jeffreys", "haldane", "perks", "titterington"), Form.WORD
    ),
    "exponent": Setting(checks.weight, Form.NUMBER),
    "missing": Setting(checks.choice("ignore", "value"), Form.WORD),
}


def checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a constructor's arguments in their plain forms, or raise naming the one at fault."""
    values = {name: SETTINGS[name].check(name, value) for name, value in settings.items()}
    for name, value in values.items():
        if _is_by_class(name, value) and values.get("classes") is not None:
            values[name] = checks.FixedDict(_by_class(name, value, values["classes"]))
    if values.get("absent") == "zero":
        for name in ("window", "worst_case_missing"):
            if values.get(name):
                raise InputError(f'{name} cannot be used with absent="zero"')
    return values


def from_text(name: str, value: Any) -> Any:
    """Read a typed setting, whose numbers may be text. "none" takes the setting away."""
    if name not in SETTINGS or SETTINGS[name].form is Form.RECORDS:
        raise InputError(f"there is no setting `{name}`")
    return SETTINGS[name].check(name, _parsed(SETTINGS[name].form, value))


def _parsed(form: Form, value: Any) -> Any:
    if isinstance(value, dict):
        return {label: _parsed(Form.NUMBER, number) for label, number in value.items()}
    if form is Form.WHOLE and isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, str) or form is Form.WORD:
        return value
    with suppress(ValueError):
        return int(value) if form is Form.WHOLE else float(value)
    return {"none": None, "null": None, "true": True, "false": False}.get(value.lower(), value)


def check_feature_names(settings: Mapping[str, Any], features: Collection[Any]) -> None:
    for name, value in settings.items():
        if SETTINGS[name].form is Form.FEATURES and isinstance(value, list):
            checks.among_features(name, value, features)


def method_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the settings that describe the records, and so may hold patients' values."""
    return {k: v for k, v in settings.items() if SETTINGS[k].form is not Form.RECORDS}


def _is_by_class(name: str, value: Any) -> bool:
    return SETTINGS[name].form is Form.BY_CLASS and isinstance(value, Mapping)


def _by_class(name: str, numbers: Mapping[Any, float], classes: Iterable[Any]) -> dict[Any, float]:
    """Spell the labels as the classes are spelt."""
    labels = Labels(classes, declared=True)
    if unknown := [label for label in numbers if labels.code(label) < 0]:
        raise InputError(f"{name} names {unknown[0]!r}, which is not one of the classes")
    return {labels.classes[labels.code(label)]: number for label, number in numbers.items()}
