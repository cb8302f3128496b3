"""Learning the weights: one Newton step on the log score of each record, before it is counted.

The record's evidence is then out of sample, so no record need be kept. Each parameter has a
precision of its own, whose ceiling keeps it moving under drift.
"""

from streamcredal.kernels.calibrated import weigh
from streamcredal.kernels.calibration import (
    FIRST_BIAS_PRECISION,
    FIRST_PAIR,
    FIRST_SLOPE_PRECISION,
    FIRST_VIEW,
    FIRST_VIEW_PRECISION,
    GREATEST_WEIGHT,
    LEAST_WEIGHT,
    PRECISION,
    RECENT,
    VALUE,
    Calibration,
)
from streamcredal.kernels.evidence import Evidence
from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import step
from streamcredal.kernels.pairs import count_pairs, drop_what_is_gone
from streamcredal.kernels.table import CountTable
from streamcredal.kernels.terms import is_class
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Floats
from streamcredal.schema.labels import NO_LABEL

GREATEST_PRECISION = 500.0
_LONGEST_SHARED_STEP = 0.5  # with thousands of features, one surprise could otherwise swamp them
_MOST_SHARED_INFORMATION = 2.0


@step
def _gradient(p: Floats, logits: Floats, label: int) -> tuple[float, float]:
    """Return the slope and the curvature of the log score in the weight of these logits."""
    mean = square = 0.0
    for c in range(len(p)):
        mean += p[c] * logits[c]
        square += p[c] * logits[c] * logits[c]
    return logits[unsigned(label)] - mean, max(square - mean * mean, 0.0)


@step
def _scale(weights: Floats, view: int, log_step: float) -> None:
    """Multiply a weight by nearly exp(log_step), which would be the dearest call here."""
    limited = min(max(log_step, -1.0), 1.0)
    weight = weights[VALUE, unsigned(view)] * (2 + limited) / (2 - limited)
    weights[VALUE, unsigned(view)] = min(max(weight, LEAST_WEIGHT), GREATEST_WEIGHT)


@step
def _step_shared(rule: Calibration, evidence: Evidence, p: Floats, label: int) -> float:
    """Step the three shared weights. Return how far a full step of theirs would move the logits."""
    load = 0.0
    for k in range(FIRST_PAIR):
        slope, curvature = _gradient(p, evidence.sums[k], label)
        load += curvature / rule.weights[PRECISION, k]
        information = min((curvature + slope * slope) / 2, _MOST_SHARED_INFORMATION)
        precision = min(rule.weights[PRECISION, k] + information, GREATEST_PRECISION)
        rule.weights[PRECISION, k] = precision
        step = min(max(slope / precision, -_LONGEST_SHARED_STEP), _LONGEST_SHARED_STEP)
        _scale(rule.weights, k, step)
    return load


@step
def _step(rule: Calibration, evidence: Evidence, p: Floats, label: int) -> None:
    sizes, slopes, curvatures = evidence.sizes[0], evidence.gradients[0], evidence.gradients[1]
    residuals, variances = evidence.spare[0], evidence.spare[1]
    for c in range(len(p)):
        residuals[c], variances[c] = (c == label) - p[c], p[c] * (1 - p[c])

    # Many small steps in one direction add up to a large one, so all are damped by their sum.
    load = _step_shared(rule, evidence, p, label)
    for row in range(sizes.views):
        slopes[row], curvatures[row] = _gradient(p, evidence.ratios[row], label)
        load += curvatures[row] / rule.weights[PRECISION, unsigned(evidence.views[row])]
    for row in range(sizes.inputs):
        inputs, precisions = evidence.inputs[row], rule.slopes[PRECISION, evidence.sloped[row]]
        for c in range(len(p)):
            load += variances[c] * inputs[c] * inputs[c] / precisions[c]
    damping = 1 / (1 + load)

    for row in range(sizes.views):
        view, information = evidence.views[row], (curvatures[row] + slopes[row] * slopes[row]) / 2
        precision = min(rule.weights[PRECISION, unsigned(view)] + information, GREATEST_PRECISION)
        rule.weights[PRECISION, unsigned(view)] = precision
        _scale(rule.weights, view, damping * slopes[row] / precision)
    for c in range(len(p)):
        precision = min(rule.biases[PRECISION, c] + variances[c], GREATEST_PRECISION)
        rule.biases[PRECISION, c] = precision
        rule.biases[VALUE, c] += residuals[c] / precision
        variances[c] = (variances[c] + residuals[c] * residuals[c]) / 2
    for row in range(sizes.inputs):
        f, inputs = unsigned(evidence.sloped[row]), evidence.inputs[row]
        values, precisions = rule.slopes[VALUE, f], rule.slopes[PRECISION, f]
        for c in range(len(p)):
            precision = min(
                precisions[c] + variances[c] * inputs[c] * inputs[c], GREATEST_PRECISION
            )
            precisions[c] = precision
            values[c] += damping * residuals[c] * inputs[c] / precision


@step
def learn(
    table: CountTable, rule: Calibration, work: Work, evidence: Evidence, label: int, leader: int
) -> None:
    if is_class(table, label):
        if leader == NO_LABEL:
            weigh(table, rule, work, evidence)
        _step(rule, evidence, work.probabilities, label)
    for c in range(len(table.class_counts)):
        recent = rule.biases[RECENT, c] * (1 - 1 / GREATEST_PRECISION)
        rule.biases[RECENT, c] = (recent if recent > 1e-100 else 0.0) + (c == label)
    count_pairs(table, rule, work, evidence.pair_bins, label, 1)


@step
def unlearn(
    table: CountTable, rule: Calibration, work: Work, evidence: Evidence, label: int
) -> None:
    """Follow a record out of the counts. A class or a feature with none left starts afresh."""
    count_pairs(table, rule, work, evidence.pair_bins, label, -1)
    drop_what_is_gone(table, rule, work, evidence.pair_bins)
    if table.class_counts[label] == 0:
        rule.biases[VALUE, label] = rule.biases[RECENT, label] = 0.0
        rule.biases[PRECISION, label] = FIRST_BIAS_PRECISION
    for f in range(len(table.features)):
        is_gone = table.features[f].records == 0
        for c in range(len(table.class_counts) if is_gone or not table.class_counts[label] else 0):
            if is_gone or c == label:
                rule.slopes[VALUE, f, c], rule.slopes[PRECISION, f, c] = 0.0, FIRST_SLOPE_PRECISION
        for view in range(FIRST_VIEW + 2 * f, FIRST_VIEW + 2 * f + (2 if is_gone else 0)):
            rule.weights[VALUE, view], rule.weights[PRECISION, view] = 1.0, FIRST_VIEW_PRECISION
