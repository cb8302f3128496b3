"""The kernels trust their arrays, so a wrong one must be stopped before it reaches them."""

import numba
import numpy as np
import pytest

import streamcredal as sc
from streamcredal.kernels.jit import kernel, step, table_kernel


@pytest.mark.parametrize(
    "spoil",
    [
        lambda array: array.astype(np.int32),
        lambda array: array.ravel(),
        np.asfortranarray,
        lambda array: np.frombuffer(array.tobytes(), np.int64).reshape(array.shape),
    ],
    ids=["narrow", "flat", "by column", "read-only"],
)
def test_a_table_with_a_wrong_array_is_refused(spoil):
    counts = sc.NaiveCredalClassifier(classes=["A", "B"], nominal_attributes={"f": [1, 2]})._counts
    with pytest.raises(TypeError, match="the array counts"):
        counts.install(counts.table._replace(counts=spoil(counts.table.counts)), counts.rule)


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="Python checks its own types")
def test_an_array_outside_the_table_is_refused():
    @table_kernel
    def first(table, rule, numbers):
        return numbers[0]

    with pytest.raises(TypeError, match="would go unchecked"):
        first(0, 0, np.array([1.5]))


@step
def item(numbers, i):
    return numbers[i]


def test_the_run_with_bounds_checked_reaches_into_steps():
    read = kernel(lambda numbers, i: item(numbers, i))  # noqa: PLW0108
    longer = np.array([1.0, 2.0])
    if numba.config.BOUNDSCHECK or numba.config.DISABLE_JIT:
        with pytest.raises(IndexError):
            read(longer[:1], 1)
    else:
        assert read(longer[:1], 1) == 2
