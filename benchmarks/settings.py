"""What each classifier, setting and method costs, on numeric records as in `library`."""

import streamcredal as sc
from benchmarks.harness import classify_then_learn, heading, numeric_table, records, row, seconds
from streamcredal.classifiers.recipes import from_bytes

CCC, NCC = sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier
SETTINGS = [{"pairs": True}, {"costs": {0: 5}}, {"coverage": 0.95}, {"window": 2000}]
NCC_SETTINGS = [
    {"guarded": False},
    {"window": 2000},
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
    heading(
        "µs to classify and learn a record",
        "model",
        "30,000 dicts",
        "beside the NCC",
        "a frame of 200,000",
        "beside the NCC",
        "beside no setting",
    )
    times = {name: [] for name in models}
    for _ in range(3):  # in turns, so that a slow spell of the machine does not fall on one model
        for name, model in models.items():
            single = seconds(lambda m=model: classify_then_learn(m.clone(), stream), 1)
            batch = seconds(lambda m=model: sc.evaluate.sequential(m.clone(), X, y), 1)
            times[name].append((single / len(stream), batch / len(y)))
    best = {name: list(map(min, zip(*rounds, strict=True))) for name, rounds in times.items()}
    for name, (single, batch) in best.items():
        (ncc_single, ncc_batch), plain = best["NCC"], best[name.partition(", ")[0]][1]
        ratios = [
            f"{ratio:.2f}×" for ratio in (single / ncc_single, batch / ncc_batch, batch / plain)
        ]
        row(name, f"{1e6 * single:.1f}", ratios[0], f"{1e6 * batch:.2f}", *ratios[1:])

    model, some = CCC(), stream[:2000]
    model.learn_many(X, y)
    methods = (
        "predict_set_one",
        "predict_one",
        "predict_proba_one",
        "predict_interval_one",
        "explain_one",
        "next_tests",
    )
    calls = {
        f"`{name}`": seconds(lambda f=getattr(model, name): [f(x) for x, _ in some], 9) / len(some)  # noqa: B008
        for name in methods
    }
    both = seconds(lambda: [(model.forget_one(*r), model.learn_one(*r)) for r in some])
    calls["`forget_one` and `learn_one`"] = both / len(some)
    heading("µs a call, of the calibrated classifier", "method", "µs", "beside `predict_set_one`")
    for name, time in calls.items():
        row(name, f"{1e6 * time:.1f}", f"{time / calls['`predict_set_one`']:.1f}×")
    saved = model.to_bytes()
    for name, work in {
        "`save`, to bytes": model.to_bytes,
        "`load`, from bytes": lambda: from_bytes(saved),
        "`merge`": lambda: model.clone().merge(model),
    }.items():
        row(name, f"{1e6 * seconds(work):,.0f}", "")
