"""The credal classifiers as a scikit-learn estimator, with scorers of its sets."""

try:
    from streamcredal.sklearn.estimator import CredalClassifier
    from streamcredal.sklearn.sets import (
        coverage_scorer,
        model_of,
        predict_set,
        records_of,
        u65_scorer,
    )
except ImportError as error:
    if not (error.name or "").startswith("sklearn"):
        raise
    raise ImportError(
        "streamcredal.sklearn needs scikit-learn 1.6 or later: pip install 'streamcredal[sklearn]'"
    ) from error

__all__ = [
    "CredalClassifier",
    "coverage_scorer",
    "model_of",
    "predict_set",
    "records_of",
    "u65_scorer",
]
