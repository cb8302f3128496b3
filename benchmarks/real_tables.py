"""The ten public tables of docs/study.md, as NAME.csv in the folder that TABLES names."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import streamcredal as sc

# The columns that are nominal though written as numbers.
CODED = {
    "alzheimer-csf": ["male"],
    "audiology": [],
    "breast-cancer": ["deg-malig"],
    "dermatology": None,  # all but Age
    "heart-disease": ["sex", "cp", "fbs", "restecg", "exang", "slope", "thal"],
    "hypothyroid": [],
    "kidney-disease": ["sg", "al", "su"],
    "primary-tumor": [],
    "soybean": [],
    "vote": [],
}


def load(name, folder=None):
    """Return the features, the labels, and the settings that describe them."""
    folder = folder or os.environ.get("TABLES") or sys.exit("set TABLES to the tables' folder")
    X = pd.read_csv(Path(folder, f"{name}.csv"))
    y = X.pop("class").to_numpy()
    coded = [column for column in X if column != "Age"] if CODED[name] is None else CODED[name]
    return X, y, {"classes": sorted(set(y.tolist())), "nominal_attributes": coded}


def orders(X, y, seeds=range(5)):
    for seed in seeds:
        order = np.random.default_rng(seed).permutation(len(y))
        yield X.iloc[order], y[order]


def averaged(tallies):
    """Return the mean u65, determinacy, coverage and set size."""
    tallies = list(tallies)
    names = ("u65", "determinacy", "coverage", "mean_set_size")
    return np.array([np.mean([getattr(t, name) for t in tallies]) for name in names])


def second_halves(model, X, y, seeds=range(5)):
    half = slice(len(y) // 2, None)
    return averaged(
        sc.evaluate.sequential(model.clone(), *o).tally(half) for o in orders(X, y, seeds)
    )
