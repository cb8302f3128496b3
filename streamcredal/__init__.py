"""Classification on streams that says "I can't tell yet" when that is the truth."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamcredal import evaluate, metrics, monitor
    from streamcredal.classifiers.calibrated import CalibratedCredalClassifier
    from streamcredal.classifiers.naive_bayes import NaiveBayes
    from streamcredal.classifiers.naive_credal import NaiveCredalClassifier
    from streamcredal.classifiers.recipes import load
    from streamcredal.classifiers.robust_bayes import RobustBayes
    from streamcredal.classifiers.set_predictor import SetPredictor
    from streamcredal.classifiers.wrappers import explain_one, next_tests, predict_set_one, save
    from streamcredal.errors import InputError, LimitError, ServiceError, StreamcredalError
    from streamcredal.schema.rules import ReadingRules

__version__ = "0.2.0"
__all__ = [
    "CalibratedCredalClassifier",
    "InputError",
    "LimitError",
    "NaiveBayes",
    "NaiveCredalClassifier",
    "ReadingRules",
    "RobustBayes",
    "ServiceError",
    "SetPredictor",
    "StreamcredalError",
    "evaluate",
    "explain_one",
    "load",
    "metrics",
    "monitor",
    "next_tests",
    "predict_set_one",
    "save",
]

_HOMES = {
    "ReadingRules": "schema.rules",
    "SetPredictor": "classifiers.set_predictor",
    "explain_one": "classifiers.wrappers",
    "next_tests": "classifiers.wrappers",
    "predict_set_one": "classifiers.wrappers",
    "save": "classifiers.wrappers",
    "load": "classifiers.recipes",
}


def __getattr__(name: str) -> Any:
    # numba and river.metrics take a second to import, which `--help` should not wait for.
    if name in ("evaluate", "metrics", "monitor", "sklearn"):  # the last needs an extra
        return import_module(f"{__name__}.{name}")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    kinds = import_module(f"{__name__}.classifiers.settings").KINDS.values()
    homes = _HOMES | {kind.class_name: f"classifiers.{kind.module}" for kind in kinds}
    globals()[name] = getattr(import_module(f"{__name__}.{homes.get(name, 'errors')}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
