"""Measuring a classifier on a table."""

from streamcredal.evaluate.curve import Curve, indeterminacy_curve
from streamcredal.evaluate.runs import Run, sequential

__all__ = ["Curve", "Run", "indeterminacy_curve", "sequential"]
