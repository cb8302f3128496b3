"""The compiled shortcut codes a dictionary as the rules do, or else leaves it to them."""

import math
import sys
from collections import OrderedDict
from decimal import Decimal

import numba
import numpy as np
import pytest

import streamcredal as sc
from streamcredal.counts.counts import packed
from streamcredal.schema.rules import ReadingRules

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="the shortcut is only compiled")

NUMBERS = [1.5, -1, -1.0, 2**70, np.float64(2), np.int64(3), np.float32(0.1), -999, math.nan, None]
WORDS = ["a", True, 1, 1.0, np.int64(1), math.nan, None]


@pytest.fixture
def coder():
    rules = ReadingRules(id="id", missing=[-999])
    model = sc.NaiveCredalClassifier(nominal_attributes=["word"], reading=rules)
    for word in ("a", True):
        model.learn_one({"number": 1.0, "word": word}, "A")
    for word in WORDS:
        model.predict_one({"word": word})  # so that its spelling is remembered
    return model._counts.coder


def test_plain_values_are_coded_as_the_rules_code_them(coder):
    for number in NUMBERS:
        for word in WORDS:
            x = {"word": word, "id": [], "number": number}
            assert coder.shortcut(x, True) == packed(coder.encode(x))
    assert coder.shortcut({}, True) == packed([math.nan] * 2)


def test_all_else_is_left_to_the_rules(coder):
    for number in (True, "1.5", "<5", Decimal(1), math.inf, -math.inf, 10**400, [1.0], np.ones(1)):
        assert coder.shortcut({"number": number}, False) == b""
    for word in ("new", 7, 10**400, math.inf, ["a"], {}, np.str_("a")):
        assert coder.shortcut({"word": word}, False) == b""
    for x in (OrderedDict(number=1.0), [("number", 1.0)], None):
        assert coder.shortcut(x, False) == b""
    assert coder.shortcut({"new": 1.0}, False)
    assert coder.shortcut({"new": 1.0}, True) == b""


def test_it_keeps_no_reference(coder):
    x = {"number": float("1.25"), "word": "a"}
    before = sys.getrefcount(x), sys.getrefcount(x["number"])
    codes = coder.shortcut(x, True)
    after, own = (sys.getrefcount(x), sys.getrefcount(x["number"])), sys.getrefcount(codes)
    assert (after, own) == (before, 2)
