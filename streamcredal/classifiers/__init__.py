"""The river estimators."""

from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.loading import from_bytes, load
from streamcredal.classifiers.naive_bayes import NaiveBayes
from streamcredal.classifiers.naive_credal import NaiveCredalClassifier
from streamcredal.classifiers.robust_bayes import RobustBayes
from streamcredal.classifiers.set_predictor import SetPredictor, predict_set_one

__all__ = [
    "CountingClassifier",
    "NaiveBayes",
    "NaiveCredalClassifier",
    "RobustBayes",
    "SetPredictor",
    "from_bytes",
    "load",
    "predict_set_one",
]
