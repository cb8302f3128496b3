"""A synthetic dementia cohort, shaped like the one in Zaffalon, Wesnes and Petrini (2003).

The paper's database is private. Its size and classes are taken from the paper; every score,
effect and missing value here is invented, and says nothing about real patients.
"""

import numpy as np

from streamcredal.schema.arrays import Floats
from streamcredal.schema.columns import Columns

# 1,103 of the paper's 3,385 records have a dementia. It gives their split only as a figure, so
# these follow the actual classes in its table 5.
PATIENTS = {"normal": 2282, "AD": 846, "CBS": 89, "DLB": 92, "VD": 76}

# Each class's mean impairment of attention, episodic memory and working memory.
_IMPAIRMENT = np.array(
    [[0, 0, 0], [1.0, 3.0, 1.8], [0.7, 0.4, 1.2], [3.4, 1.7, 2.4], [2.1, 1.4, 0.9]]
)

# A test's typical normal score, and how much each of the three impairments weighs on it.
_TESTS = {
    "simple_reaction_ms": (290, (0.9, 0, 0.1)),
    "choice_reaction_ms": (480, (0.8, 0, 0.3)),
    "vigilance_pct": (97, (0.9, 0.1, 0)),
    "word_recall_pct": (55, (0, 0.9, 0.1)),
    "word_recognition_pct": (90, (0.1, 0.9, 0)),
    "picture_recognition_pct": (93, (0.1, 0.8, 0.1)),
    "spatial_memory_pct": (92, (0.1, 0.2, 0.8)),
    "numeric_memory_ms": (800, (0.3, 0, 0.8)),
}


def synthetic_cohort(seed: int = 0, missing: bool = True) -> tuple[Columns, list[str]]:
    """Return the test scores and the diagnoses. Without `missing`, the same patients in full."""
    random = np.random.default_rng(seed)
    classes = random.permutation(np.repeat(np.arange(len(PATIENTS)), list(PATIENTS.values())))
    severity = random.normal(size=(len(classes), 1))  # shared by all tests, so they correlate
    impairment = _IMPAIRMENT[classes] + 0.4 * severity + 0.5 * random.normal(size=(len(classes), 3))
    scores = {}
    for name, (typical, weights) in _TESTS.items():
        difficulty = impairment @ weights + 0.6 * random.normal(size=len(classes))
        scores[name] = _score(name, typical, difficulty)
        # Not at random: the worse a patient would do, the likelier the test is abandoned.
        abandoned = random.random(len(classes)) < 0.01 + 0.2 / (1 + np.exp(2 * (3 - difficulty)))
        if missing:
            scores[name][abandoned] = np.nan
    return Columns(scores, len(classes)), np.array(list(PATIENTS))[classes].tolist()


def _score(name: str, typical: float, difficulty: Floats) -> Floats:
    if name.endswith("_ms"):
        return np.round(typical * np.exp(0.2 * difficulty))
    return np.round(100 / (1 + (100 / typical - 1) * np.exp(0.7 * difficulty)))
