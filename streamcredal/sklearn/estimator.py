"""The estimator, which checks scikit-learn's arguments and hands them to a model."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from streamcredal.classifiers import checks
from streamcredal.classifiers.interface import Answers, Batch, Model, Wanted
from streamcredal.classifiers.recipes import Recipe
from streamcredal.classifiers.settings import check_feature_names
from streamcredal.errors import InputError, check_rows
from streamcredal.schema.arrays import Bools, Floats, Ints
from streamcredal.schema.columns import Columns, Factors
from streamcredal.schema.rules import NO_RULES, ReadingRules
from streamcredal.sklearn.arguments import (
    checked_array,
    checked_labels,
    columns_of_array,
    repeats_of,
)
from streamcredal.sklearn.ordering import shuffled_by_content, with_sorted_values

_ROWS_AT_ONCE = 2**14


class CredalClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A credal classifier for scikit-learn. It takes text, categories and gaps as they are.

    Parameters
    ----------
    classifier
        "calibrated" for a `CalibratedCredalClassifier`, or "ncc" for a `NaiveCredalClassifier`.
    s, odds, pairs, alpha, criterion, warm_up, max_features, missing_at_random, \
worst_case_missing, costs, coverage, window, guarded, nominal_attributes, reading
        That classifier's settings. None leaves one at its default. Features are named as the
        frame's columns are, or by position if those are not text.

    Attributes
    ----------
    classes_
        The sorted labels, in the order of the columns of `predict_set` and `predict_proba`.
    model_
        The fitted classifier, which explains, suggests next tests and saves itself.

    Examples
    --------
    >>> fitted = CredalClassifier().fit([["gradual"], ["sudden"]] * 10, ["AD", "VD"] * 10)
    >>> fitted.predict_set([["gradual"], [None]]).tolist()
    [[True, False], [True, True]]
    """

    def __init__(
        self,
        classifier: str = "calibrated",
        *,
        s: float | None = None,
        odds: float | None = None,
        pairs: bool | None = None,
        alpha: float | None = None,
        criterion: str | None = None,
        warm_up: int | None = None,
        max_features: int | None = None,
        missing_at_random: bool | Iterable[Any] | None = None,
        worst_case_missing: bool | Iterable[Any] | None = None,
        costs: Mapping[Any, float] | None = None,
        coverage: float | Mapping[Any, float] | None = None,
        window: int | None = None,
        guarded: bool | None = None,
        nominal_attributes: checks.NominalAttributes = None,
        reading: ReadingRules | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn a table afresh. The order of its rows does not matter, unless `window` is set."""
        self.__dict__.pop("model_", None)  # a refused fit must not leave the last one in place
        table, labels = self._table(X, reset=True), checked_labels(y)
        repeats = repeats_of(sample_weight, len(labels))
        model = self._new_model(table, labels[repeats > 0])
        batch, repeats = self._encode(model, table, labels, repeats)
        if model.settings["window"] is None:
            # The model puts declared features first, which should not change the order.
            places = {name: place for place, name in enumerate(model.features)}
            features = [places[name] for name in self._names if name in places]
            _learn(model, batch, shuffled_by_content(batch, features, repeats))
        else:
            _learn(model, batch, np.arange(len(repeats)).repeat(repeats))
        model.rediscretize()
        self.model_ = model
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn further rows, in the order given. The first call needs all the `classes`."""
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise InputError("classes must be passed on the first call to partial_fit")
        table, labels = self._table(X, reset=first), checked_labels(y)
        model = self._new_model(table, checked_labels(classes)) if first else self.model_
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError("classes differ from those that the classifier was first given")
        batch, repeats = self._encode(model, table, labels, repeats_of(sample_weight, len(labels)))
        _learn(model, batch, np.arange(len(repeats)).repeat(repeats))
        self.model_ = model
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's best guess, which is always in its set."""
        best = self._answers(X, Wanted.BEST).best
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, as rows × `classes_`."""
        return self._answers(X, Wanted.PROBABILITIES).probabilities

    def predict_set(self, X: Any) -> Bools:
        """Return whether each class is in each row's set, as rows × `classes_`."""
        return self._answers(X, Wanted.SETS).sets

    def _answers(self, X: Any, wanted: Wanted) -> Answers:
        check_is_fitted(self)
        return self.model_.run(self.model_.encode(self._table(X)), wanted)

    def _table(self, X: Any, reset: bool = False) -> Any:
        """Check X, and return a frame or columns that bear the names which the model knows."""
        is_frame = nw.dependencies.is_into_dataframe(X)
        if not is_frame:
            X = checked_array(X)
        elif not all(nw.from_native(X).shape):
            raise InputError("X needs at least one row and one column")
        validate_data(self, X, reset=reset, skip_check_array=True)
        if is_frame:
            frame = nw.from_native(X, eager_only=True)
            if frame.columns == self._names:
                return X
            X = frame.to_numpy()
        return columns_of_array(X, self._names)

    @property
    def _names(self) -> list[Hashable]:
        return list(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    def _new_model(self, table: Any, labels: NDArray[Any]) -> Model:
        self.classes_: NDArray[Any] = np.unique(labels)
        if len(self.classes_) < 2:
            raise InputError("the labels hold only one class, and at least two are needed")
        given = {name: value for name, value in self.get_params().items() if value is not None}
        kind = checks.choice("calibrated", "ncc")("classifier", given.pop("classifier", None))
        given["nominal_attributes"] = self._nominal(table)
        model = Recipe(kind).updated(None, classes=self.classes_.tolist(), **given).build()
        check_feature_names(model.settings, self._names)
        return model

    def _nominal(self, table: Any) -> dict[Any, Any] | None:
        """Add a frame's categories, even of numbers, to the features declared nominal."""
        declared = () if self.nominal_attributes is None else self.nominal_attributes
        listed = checks.nominal("nominal_attributes", declared)
        ignored = checks.reading_rules("reading", self.reading or NO_RULES).not_features
        checks.among_features("nominal_attributes", listed, self._names)
        schema = {} if isinstance(table, Columns) else nw.from_native(table).schema
        categories = [name for name, dtype in schema.items() if dtype in (nw.Categorical, nw.Enum)]
        values = listed if isinstance(listed, dict) else {}
        names = [name for name in [*listed, *categories] if name not in ignored]
        return {name: values.get(name) for name in names} or None

    def _encode(
        self, model: Model, table: Any, labels: NDArray[Any], repeats: Ints
    ) -> tuple[Batch, Ints]:
        """Code the rows that have any weight, and return them with their repeats."""
        columns, _ = model.split(table, [])
        check_rows(columns.length, len(labels))
        kept = np.flatnonzero(repeats)
        if not np.isin(labels[kept], self.classes_).all():
            raise InputError("y has a label that is not one of the classes first given")
        targets = Factors(model.labels, self.classes_.searchsorted(labels[kept]))
        return model.encode(with_sorted_values(columns.take(kept)), targets), repeats[kept]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self.model_.waive_debt()


def _learn(model: Model, batch: Batch, order: Ints) -> None:
    for start in range(0, len(order), _ROWS_AT_ONCE):
        model.run(batch.take(order[start : start + _ROWS_AT_ONCE]), Wanted.NOTHING)
    model.waive_debt()  # no label follows a prediction here, so a debt would never be paid
