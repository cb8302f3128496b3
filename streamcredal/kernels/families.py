"""What the loop asks of a classifier. Each family answers in its own way, by its rule's type.

`own` is the family's own scratch space. `leader` is what `choose` returned for this record, or
NO_LABEL if it has not been called.
"""

from streamcredal.kernels import calibrated, criteria, evidence, newton
from streamcredal.kernels.calibration import Calibration
from streamcredal.kernels.jit import by_rule
from streamcredal.kernels.table import Rule

AnyRule = Rule | Calibration

# (table, rule) → own
new_own = by_rule("new_own", {Rule: criteria.new_product, Calibration: evidence.new_evidence})
# (table, rule, work, own, answer) → the leader, and whether any feature was used
choose = by_rule("choose", {Rule: criteria.choose, Calibration: calibrated.choose})
# (table, rule, work, own, feature, leader): add to what is at stake
reckon_missing = by_rule(
    "reckon_missing", {Rule: criteria.reckon_missing, Calibration: calibrated.reckon_missing}
)
# (table, rule, work, own, leader) → the best class, with the probabilities filled in
predict = by_rule("predict", {Rule: criteria.predict, Calibration: calibrated.predict})
# (table, rule, work, own, leader, intervals)
bound = by_rule("bound", {Rule: criteria.bound, Calibration: calibrated.bound})
# (table, rule, work, own, label, leader), before the record is counted
learn = by_rule("learn", {Rule: criteria.learn, Calibration: newton.learn})
# (table, rule, work, own, label), after the record has left the counts
unlearn = by_rule("unlearn", {Rule: criteria.unlearn, Calibration: newton.unlearn})
