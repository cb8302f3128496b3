"""Word counts with absent="zero", beside river's BernoulliNB.

The texts are 2,158 stories of the Reuters-21578 collection (David D. Lewis; copyright Reuters
Ltd., free for research), each about grain or not. They come with Weka: set WEKA_DATA to its
folder of examples, which in Debian's package `weka` is /usr/share/doc/weka/examples.
"""

import os
import re
import sys
import time
from pathlib import Path

import numpy as np
from river import compose, feature_extraction, naive_bayes

import streamcredal as sc
from benchmarks.harness import heading, row


def stories():
    folder = os.environ.get("WEKA_DATA") or sys.exit("set WEKA_DATA to Weka's folder of examples")
    text = "".join(Path(folder, f"ReutersGrain-{p}.arff").read_text() for p in ("train", "test"))
    found = re.findall(r"^'(.*)',([01])$", text, re.MULTILINE)
    order = np.random.default_rng(0).permutation(len(found))
    return [(found[i][0].replace("\\n", " "), int(found[i][1])) for i in order]


def encoded(encoder, texts):
    stream, pipeline = [], compose.Pipeline(encoder)
    for text, y in texts:
        pipeline.learn_one(text)
        stream.append((dict(pipeline.transform_one(text)), y))
    return stream


def sets_of(model, stream):
    """Answer each record and then learn it. Return the sets, and the records done in a second."""
    sets, started = [], time.process_time()
    for x, y in stream:
        is_credal = hasattr(model, "predict_set_one")
        sets.append(model.predict_set_one(x) if is_credal else {model.predict_one(x)})
        model.learn_one(x, y)
    return sets, len(stream) / (time.process_time() - started)


def guesses_of(model, stream):
    guesses = []
    for x, y in stream:
        guesses.append(model.predict_one(x))
        model.learn_one(x, y)
    return guesses


def measure(model, stream):
    """Return the accuracy, recall, u65, coverage and set size of the second half, and the speed."""
    half, y = slice(len(stream) // 2, None), np.array([y for _, y in stream])
    if hasattr(model, "predict_set_one"):
        guesses = guesses_of(model.clone(), stream)  # which also compiles the kernels
        sets, speed = sets_of(model, stream)
    else:
        sets, speed = sets_of(model, stream)
        guesses = [guess for (guess,) in sets]
    right = (np.array(guesses) == y)[half]
    held = np.array([label in labels for label, labels in zip(y, sets, strict=True)])[half]
    sizes = np.array([len(labels) for labels in sets])[half]
    u65 = held * (1.6 / sizes - 0.6 / sizes**2)
    return [part.mean() for part in (right, right[y[half] == 1], u65, held, sizes)], speed


def main():
    texts = stories()
    words = encoded(feature_extraction.BagOfWords(), texts)
    tfidf = encoded(feature_extraction.TFIDF(), texts)
    calibrated, ncc = sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier
    columns = "accuracy", "recall of grain", "u65", "coverage", "set size", "records/s", "ratio"
    heading(f"Reuters grain: {len({k for x, _ in words for k in x}):,} words", "model", *columns)
    peer = None
    for name, model, stream in (
        ("river's `BernoulliNB`", naive_bayes.BernoulliNB(), words),
        ("river's `MultinomialNB`", naive_bayes.MultinomialNB(), words),
        ("calibrated", calibrated(absent="zero"), words),
        ("calibrated, TF-IDF", calibrated(absent="zero"), tfidf),
        ("NCC", ncc(absent="zero"), words),
        ("NCC, `alpha=1`", ncc(absent="zero", alpha=1), words),
    ):
        figures, speed = measure(model, stream)
        peer = peer or speed
        row(name, *(f"{figure:.3f}" for figure in figures), f"{speed:,.0f}", f"{speed / peer:.1f}×")
