"""What each classifier, setting and method costs, on numeric records as in `library`."""

import streamcredal as sc
from benchmarks.harness import classify_then_learn, heading, numeric_table, records, row, seconds
from streamcredal.classifiers.recipes import from_bytes

CCC, NCC = sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier
SETTINGS = [{"pairs": True}, {"costs": {0: 5}}, {"coverage": 0.95}, {"window": 2000}]
NCC_SETTINGS = [
    {"guarded": False},
    {"alpha": 1},
    {"missing_at_random": True},
    {"worst_case_missing": True},
    {"criterion": "interval"},
    {"max_features": 8},
]


def variants(name, make, settings):
    changed = {"{}, `{}={}`".format(name, *next(iter(s.items()))): make(**s) for s in settings}
    return {name: make(), **changed}


def main():
    X, y = numeric_table(200_000)
    stream = records(X[:30_000], y[:30_000])
    models = {
        **variants("calibrated", CCC, SETTINGS),
        **variants("NCC", NCC, NCC_SETTINGS),
        "`NaiveBayes`": sc.NaiveBayes(),
        "`RobustBayes`": sc.RobustBayes(),
    }
    heading("µs to classify and learn a record", "model", "30,000 dicts", "a frame of 200,000")
    times = {name: [] for name in models}
    for _ in range(5):  # in turns, so that a slow spell of the machine does not fall on one model
        for name, model in models.items():
            single = seconds(lambda m=model: classify_then_learn(m.clone(), stream), 1)
            batch = seconds(lambda m=model: sc.evaluate.sequential(m.clone(), X, y), 1)
            times[name].append((single / len(stream), batch / len(y)))
    for name, rounds in times.items():
        single, batch = map(min, zip(*rounds, strict=True))
        row(name, f"{1e6 * single:.1f}", f"{1e6 * batch:.2f}")

    model, some = CCC(), stream[:2000]
    model.learn_many(X, y)
    heading("µs a call, of the calibrated classifier", "method", "µs")
    for name in (
        "predict_set_one",
        "predict_one",
        "predict_proba_one",
        "predict_interval_one",
        "explain_one",
    ):
        method = getattr(model, name)
        row(
            f"`{name}`",
            f"{1e6 * seconds(lambda f=method: [f(x) for x, _ in some]) / len(some):.1f}",
        )
    both = seconds(lambda: [(model.forget_one(*r), model.learn_one(*r)) for r in some]) / len(some)
    row("`forget_one` and `learn_one`", f"{1e6 * both:.1f}")
    saved = model.to_bytes()
    for name, work in {
        "`save`, to bytes": model.to_bytes,
        "`load`, from bytes": lambda: from_bytes(saved),
        "`merge`": lambda: model.clone().merge(model),
    }.items():
        row(name, f"{1e6 * seconds(work):,.0f}")
