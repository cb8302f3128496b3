"""Classification on streams that says "I can't tell yet" when that is the truth."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamcredal import evaluate, metrics, monitor
    from streamcredal.classifiers import (
        NaiveBayes,
        NaiveCredalClassifier,
        RobustBayes,
        SetPredictor,
        load,
        predict_set_one,
    )
    from streamcredal.errors import InputError, LimitError, ServiceError, StreamcredalError

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "LimitError",
    "NaiveBayes",
    "NaiveCredalClassifier",
    "RobustBayes",
    "ServiceError",
    "SetPredictor",
    "StreamcredalError",
    "evaluate",
    "load",
    "metrics",
    "monitor",
    "predict_set_one",
]


def __getattr__(name: str) -> Any:
    # numba and river.metrics take a second to import, which `--help` should not wait for.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in ("evaluate", "metrics", "monitor"):
        return import_module(f"{__name__}.{name}")
    home = "errors" if name.endswith("Error") else "classifiers"
    globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
