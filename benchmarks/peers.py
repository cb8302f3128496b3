"""Each model's probabilities for the second half of a table, each record before it is learnt."""

import math

import numpy as np
import pandas as pd
from river import forest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import streamcredal as sc


def nominal_columns(X, known):
    return [c for c in X if c in known["nominal_attributes"] or X[c].dtype.kind not in "if"]


def online(model, X, y, classes):
    probabilities = []
    for i, (row, label) in enumerate(zip(X.to_dict("records"), y.tolist(), strict=True)):
        x = {name: value for name, value in row.items() if not pd.isna(value)}
        if i >= len(y) // 2:
            answer = model.predict_proba_one(x)
            probabilities.append([answer.get(c, 0) for c in classes])
        model.learn_one(x, label)
    return np.array(probabilities)


def refitted(estimator, X, y, known):
    """Fit afresh whenever the count has grown by a quarter."""
    nominal = nominal_columns(X, known)
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
        StandardScaler(),
    )
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), nominal), remainder=numbers
    )
    model, X = make_pipeline(columns, estimator), X.astype(dict.fromkeys(nominal, str))
    probabilities, learnt = np.zeros((len(y), len(known["classes"]))), 1
    while learnt < len(y):
        following = learnt + math.ceil(learnt / 4)
        if following > len(y) // 2:
            model.fit(X[:learnt], y[:learnt])
            places = np.searchsorted(known["classes"], model.classes_)
            probabilities[learnt:following, places] = model.predict_proba(X[learnt:following])
        learnt = following
    return probabilities[len(y) // 2 :]


def adaptive_forest(X, y, known):
    model = forest.ARFClassifier(nominal_attributes=nominal_columns(X, known), seed=0)
    return online(model, X, y, known["classes"])


MODELS = {
    "the calibrated classifier": lambda X, y, known: online(
        sc.CalibratedCredalClassifier(**known), X, y, known["classes"]
    ),
    "scikit-learn's random forest": lambda *table: refitted(
        RandomForestClassifier(random_state=0), *table
    ),
    "scikit-learn's logistic regression": lambda *table: refitted(
        LogisticRegression(max_iter=1000), *table
    ),
    "river's adaptive random forest": adaptive_forest,
}


def best_sets_u65(probabilities, labels):
    """Score the sets of greatest expected u65, which are always the most probable few classes."""
    sizes = np.arange(1, probabilities.shape[1] + 1)
    worth = 1.6 / sizes - 0.6 / sizes**2
    order = np.argsort(-probabilities, axis=1, kind="stable")
    ranked = np.take_along_axis(probabilities, order, axis=1)
    chosen = (ranked.cumsum(axis=1) * worth).argmax(axis=1)
    return np.mean(((order == labels[:, None]).argmax(axis=1) <= chosen) * worth[chosen])


def log_loss(probabilities, labels):
    return -np.log(np.maximum(probabilities[np.arange(len(labels)), labels], 1e-4)).mean()
