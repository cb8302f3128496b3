"""Finding the classifiers that a user names or gives as baselines."""

import pkgutil
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from streamcredal.errors import InputError
from streamcredal.evaluate.baselines import of_river, of_sklearn
from streamcredal.evaluate.baselines.table import Attempt, StudyTable

WELL_KNOWN: dict[str, tuple[str, dict[str, Any]]] = {
    "logistic": ("sklearn.linear_model:LogisticRegression", {"max_iter": 1000}),
    "forest": ("sklearn.ensemble:RandomForestClassifier", {}),
    "boosting": ("sklearn.ensemble:HistGradientBoostingClassifier", {}),
    "adaptive-forest": ("river.forest:ARFClassifier", {}),
}


class Contender(NamedTuple):
    name: str
    model: Any
    attempts: Callable[[Any, StudyTable, int, bool], Iterator[Attempt]]
    always_prepared: bool


def contenders(given: Any, taken: Collection[str]) -> list[Contender]:
    """Take one baseline, a list of them, or a dictionary of them by name."""
    if isinstance(given, Mapping):
        named = [(str(name), item) for name, item in given.items()]
    elif isinstance(given, list | tuple):
        named = [("", item) for item in given]
    else:
        named = [] if given is None else [("", given)]
    found: list[Contender] = []
    for given_name, item in named:
        model = _imported(item) if isinstance(item, str) else item
        name = stem = given_name or (item if isinstance(item, str) else _name_of(model))
        number = 1
        while name in taken or any(name == other.name for other in found):
            number += 1
            name = f"{stem} {number}"
        well_known = isinstance(item, str) and item in WELL_KNOWN
        found.append(Contender(name, model, _adapter(name, model), well_known))
    return found


def _imported(text: str) -> Any:
    path, arguments = WELL_KNOWN.get(text, (text, {}))
    if not re.fullmatch(r"[\w.]+:[\w.]+", path):
        raise InputError(
            f"the baseline {text!r} must be one of {', '.join(WELL_KNOWN)}, or module:name for a "
            "classifier in a Python module; a saved model is never opened"
        )
    try:
        found = pkgutil.resolve_name(path)
        is_maker = isinstance(found, type) or (callable(found) and not _has_methods(found))
        return found(**arguments) if is_maker else found
    except Exception as error:  # the user's code may raise anything
        if isinstance(error, ModuleNotFoundError) and str(error.name).startswith("sklearn"):
            raise InputError(f"the baseline {text!r} needs `pip install scikit-learn`") from None
        raise InputError(
            f"the baseline {text!r} cannot be loaded: {type(error).__name__}: {error}"
        ) from error


def _has_methods(model: Any) -> bool:
    return hasattr(model, "fit") or hasattr(model, "learn_one")


def _name_of(model: Any) -> str:
    steps = getattr(model, "steps", None)
    if not steps:
        return type(model).__name__
    return f"{_name_of(list(dict(steps).values())[-1])} pipeline"


def _adapter(name: str, model: Any) -> Callable[[Any, StudyTable, int, bool], Iterator[Attempt]]:
    if isinstance(model, type):
        raise InputError(f"give the baseline as {model.__name__}(), not as a class")
    if of_river.is_classifier(model):
        return of_river.attempts
    if of_sklearn.is_classifier(model):
        return of_sklearn.attempts
    raise InputError(f"the baseline {name!r} is not a scikit-learn or river classifier")
