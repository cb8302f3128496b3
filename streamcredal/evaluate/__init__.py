"""Measuring a classifier on a table."""

from streamcredal.evaluate.curve import Curve, indeterminacy_curve
from streamcredal.evaluate.holdout import Study, study
from streamcredal.evaluate.runs import Run, sequential
from streamcredal.evaluate.scoring import score

__all__ = ["Curve", "Run", "Study", "indeterminacy_curve", "score", "sequential", "study"]
