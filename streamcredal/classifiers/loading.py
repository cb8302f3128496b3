"""Opening a saved model."""

import os
from pathlib import Path

from streamcredal.classifiers import model_file
from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.naive_bayes import NaiveBayes
from streamcredal.classifiers.naive_credal import NaiveCredalClassifier
from streamcredal.classifiers.robust_bayes import RobustBayes
from streamcredal.counts.state import restore_state
from streamcredal.errors import InputError

_KINDS: dict[str, type[CountingClassifier]] = {
    kind.stored_as: kind for kind in (NaiveCredalClassifier, NaiveBayes, RobustBayes)
}


def load(path: str | os.PathLike[str]) -> CountingClassifier:
    """Open a file written by a model's `save`. A truncated or altered one is refused."""
    try:
        return from_bytes(Path(path).read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def from_bytes(data: bytes) -> CountingClassifier:
    stored = model_file.decode(data)
    try:
        model = _KINDS[stored.kind](**stored.settings)
    except (KeyError, TypeError):
        raise InputError("the model file has a classifier or a setting unknown here") from None
    restore_state(model.counts, stored.state)
    return model
