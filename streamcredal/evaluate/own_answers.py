"""The answers of this package's classifiers to the tested rows of a study's splits."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from streamcredal.classifiers.interface import Model, Wanted
from streamcredal.classifiers.recipes import Recipe
from streamcredal.evaluate.abstention import Guesses
from streamcredal.evaluate.feature_figures import FeatureFigures
from streamcredal.evaluate.runs import Run
from streamcredal.evaluate.splits import Split
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Columns, Factors


class OwnAnswers(NamedTuple):
    runs: dict[str, Run]  # of "calibrated", "ncc" and "roc"
    guesses: dict[str, Guesses]  # of the first two
    bayes: dict[float, Guesses]  # by exponent
    features: FeatureFigures  # of "calibrated"


def own_answers(
    calibrated: Model,
    ncc: Model,
    columns: Columns,
    targets: Factors,
    splits: list[Split],
    labels: Ints,
    exponents: list[float],
) -> OwnAnswers:
    """Let copies of the two unlearnt models learn each split, and answer its tested rows."""
    sets, guesses, bayes = defaultdict(list), defaultdict(list), defaultdict(list)
    features = FeatureFigures()
    for learn, test in splits:
        models = {"calibrated": calibrated.copy(), "ncc": ncc.copy()}
        learnt, tested = (columns.take(learn), targets.take(learn)), columns.take(test)
        for model in models.values():
            model.run(model.encode(*learnt), Wanted.NOTHING)
        models["calibrated"].waive_debt()  # as a saved model does for new patients
        models["ncc"].rediscretize()
        # As in the paper, the RoC and naive Bayes share the NCC's cuts.
        recipe, state = Recipe.of(models["ncc"]), models["ncc"].state()
        for kind, model in models.items():
            guesses[kind].append(_guesses(model, tested))
        for kind, model in (models | {"roc": recipe.updated("robust-bayes").build(state)}).items():
            batch = model.encode(tested)
            answers = model.run(batch, Wanted.REPLIES if kind == "calibrated" else Wanted.SETS)
            sets[kind].append(answers.sets)
            if kind == "calibrated":
                features.add(model, batch, answers)
        for b in exponents:
            model = recipe.updated("naive-bayes", exponent=b).build(state)
            bayes[b].append(_guesses(model, tested))
    return OwnAnswers(
        {kind: Run(ncc.labels, np.concatenate(parts), labels) for kind, parts in sets.items()},
        {kind: Guesses.joined(parts) for kind, parts in guesses.items()},
        {b: Guesses.joined(parts) for b, parts in bayes.items()},
        features,
    )


def _guesses(model: Model, tested: Columns) -> Guesses:
    answers = model.run(model.encode(tested), Wanted.PROBABILITIES)
    return Guesses.of(answers.best, answers.probabilities)
