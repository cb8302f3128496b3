"""Patients to score, and ways to read the scores back."""

import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl

SUFFIXES = ("csv", "xlsx", "parquet", "jsonl")
CLASSES = ("=ill", "well")


def cohort(rows, seed):
    """Synthetic patients, whose stage is a code that is written as a number."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.5
    return pd.DataFrame(
        {
            "+crp": (rng.normal(size=rows) + 3 * ill).round(2),
            "Base excess": (rng.normal(size=rows) - 1.5 * ill).round(1),
            "stage": rng.integers(1, 3, rows) + ill,
            "onset": np.where(rng.random(rows) < 0.3 + 0.4 * ill, "sudden", "gradual"),
            "dx": np.where(ill, *CLASSES),
        }
    )


NEW = cohort(30, 1).drop(columns="dx").assign(**{"+crp": lambda t: t["+crp"].mask(t.index < 15)})


def rows_of(path):
    """Read any output as its header and its rows, with a library other than its writer."""
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.reader(file))
    if path.suffix == ".xlsx":
        return list(map(list, openpyxl.load_workbook(path).active.values))
    if path.suffix == ".parquet":
        frame = pl.read_parquet(path)
        return [frame.columns, *map(list, frame.rows())]
    objects = [json.loads(line) for line in path.read_text("utf-8").split("\n")[:-1]]
    return [list(objects[0]), *(list(row.values()) for row in objects)]


def columns_of(path):
    header, *rows = rows_of(path)
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
