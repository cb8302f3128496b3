"""Totals at the foot of a table are left out, and a patient never is."""

import numpy as np
import pytest

from streamcredal.files import delimited, parts

AGES, CRPS = [70, 64, 81, 55, 62, 77, 59], [1.5, 12, 3.25, 40, 7, 2, 9.5]  # 468 and 75.25 in all
NAMES = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus"]
IDS = [f"P{n}" for n in range(7)]
OPERATIONS = ["partial", "none", "total", "none", "partial", "none", "none"]


def table(firsts, foot):
    rows = zip(firsts, AGES, CRPS, [0, 1, 1, 0, 1, 0, 0], strict=True)
    return (
        "".join(",".join(map(str, row)) + "\n" for row in [("a", "age", "crp", "dx"), *rows]) + foot
    )


@pytest.mark.parametrize(
    ("firsts", "foot", "rows"),
    [
        (IDS, "Total,468,75.25,3\n", 1),
        (IDS, ",,,\n\nGRAND TOTAL:,,12,\n,,,\n", 1),  # of the rows that a filter left showing
        (IDS, "Total (n = 7),,,43%\n", 1),
        (range(1, 8), "Summe,468,75.25,3\n", 1),
        (NAMES, "Mean,66.9,10.75,#DIV/0!\nSD,9.6,13.5,\nMax,81,40,1\n", 3),
        (NAMES, "N,7,7,7\n", 1),
        (NAMES, "Total,468,75.25,\n", 1),
        (NAMES, ",468,75.25,Total\n", 1),
        (IDS, ",468,75.25,3\n", 1),
        (IDS, ",Total,75.25,\n", 1),
    ],
)
def test_a_table_reads_as_it_does_without_its_totals(read, firsts, foot, rows):
    plain = read("t.csv", table(firsts, ""))
    text = table(firsts, foot)
    german = text.replace(",", ";").replace(".", ",")
    for content in (text, german):
        found = read("t.csv", content)
        assert (found.columns, found.labels) == (plain.columns, plain.labels)
        assert found.table.classes == plain.table.classes
        assert f"Left out as totals, not patients: {rows} row" in found.notices


@pytest.mark.parametrize(
    ("firsts", "last"),
    [
        (OPERATIONS, "total,66,4,1"),
        (OPERATIONS, "Total,,,"),
        (NAMES, "Max,81,40,1"),
        (list("ynynyny"), "n,7,7,"),
        (NAMES, "average,67,11,0"),
        (range(7), "N,66,4,1"),
        (IDS, "7,66,4,Total"),
        ([""] * 7, "total,66,4,1"),
        (IDS, "P7,468,75.25,3"),
        (IDS, "Total,66,<5,1"),
        (IDS, ",468,75.3,1"),
        (IDS, ",,,3"),  # too few numbers add up for it to be more than chance
        (IDS, ",66.857,10.75,"),
    ],
)
def test_a_patient_who_looks_like_totals_is_kept(read, firsts, last):
    for foot in (f"{last}\n", f"{last}\n,,,\n"):
        found = read("t.csv", table(firsts, foot), ignore=["a"])
        assert len(found.labels) == 8
        assert "totals" not in found.notices


@pytest.mark.parametrize("kept_bytes", [0, 10**9])
def test_sums_are_checked_against_every_chunk(read, monkeypatch, kept_bytes):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(parts, "_KEPT_BYTES", kept_bytes)
    for length in range(100, 112):  # so that the totals come at each place in a chunk
        rows = np.column_stack([np.arange(length) % 7, np.arange(length) % 2])
        text = "x,dx\n" + "".join(f"{x},{dx}\n" for x, dx in [*rows, rows.sum(axis=0)])
        found = read("t.csv", text)
        assert (len(found.labels), len(found.table.classes)) == (length, 2)
