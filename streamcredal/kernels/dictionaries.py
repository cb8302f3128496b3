"""Coding a dictionary of plain values straight from Python's objects, through Python's C API.

This is only a shortcut. It knows finite numbers, gaps, and the spellings that a vocabulary has
remembered. Any other record is left to `RecordCoder.encode`, which has the rules and the errors.
It holds the interpreter's lock, and only borrows the objects.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numba.core import types

from streamcredal.kernels.intrinsics import PYTHON_OBJECT, address_of, as_bytes, type_of
from streamcredal.kernels.jit import dispatcher_of, entry_point, step
from streamcredal.schema.arrays import Floats
from streamcredal.schema.rules import ReadingRules
from streamcredal.schema.values import Record
from streamcredal.schema.vocabulary import Vocabulary

_c_function: Any = types.ExternalFunction
_item = _c_function("PyTuple_GetItem", PYTHON_OBJECT(PYTHON_OBJECT, types.intp))
_length = _c_function("PyTuple_Size", types.intp(PYTHON_OBJECT))
_get = _c_function("PyDict_GetItem", PYTHON_OBJECT(PYTHON_OBJECT, PYTHON_OBJECT))
_size = _c_function("PyDict_Size", types.intp(PYTHON_OBJECT))
_as_float = _c_function("PyFloat_AsDouble", types.float64(PYTHON_OBJECT))
_error = _c_function("PyErr_Occurred", PYTHON_OBJECT())
_clear_error = _c_function("PyErr_Clear", types.void())
_NULL = 0  # the address of a key's value if it is absent, or of the error if there is none

# Reading or hashing one of these runs no Python code, which could free what is borrowed.
_NUMBER_TYPES = (float, int, np.float64, np.int64, np.float32)
_WORD_TYPES = (str, bool)
_NOT_PLAIN = math.inf

# A plan is a tuple of these.
_NAMES, _VOCABULARIES, _IGNORED, _MARKS, _NUMBERS, _WORDS, _NONE, _DICT = range(8)


@step
def _has_type(value: Any, kinds: Any) -> bool:
    kind, k = type_of(value), 0
    while kind != address_of(_item(kinds, k)):
        k += 1
        if k == _length(kinds):
            return False
    return True


@step
def _number(value: Any) -> float:
    number: float = _as_float(value)
    if number == -1 and address_of(_error()) != _NULL:  # an integer too large for a float
        _clear_error()
        return _NOT_PLAIN
    return number


@step
def _nominal(value: Any, vocabulary: Any, words: Any, numbers: Any) -> float:
    is_word = _has_type(value, words)
    if not is_word and not _has_type(value, numbers):
        return _NOT_PLAIN
    code = _get(vocabulary, value)
    if address_of(code) != _NULL:
        return _number(code)
    return math.nan if not is_word and math.isnan(_number(value)) else _NOT_PLAIN


@step
def _fill(plan: Any, x: Any, codes: Floats) -> int:
    """Code each feature, and return how many of them have a key; or −1 if a value is not plain."""
    names, vocabularies = _item(plan, _NAMES), _item(plan, _VOCABULARIES)
    numbers, words, marks = _item(plan, _NUMBERS), _item(plan, _WORDS), _item(plan, _MARKS)
    none, has_marks, found = address_of(_item(plan, _NONE)), _size(marks) > 0, 0
    for f in range(len(codes)):
        value, vocabulary = _get(x, _item(names, f)), _item(vocabularies, f)
        found += address_of(value) != _NULL
        if address_of(value) == _NULL or address_of(value) == none:
            code = math.nan
        elif address_of(vocabulary) != none:
            code = _nominal(value, vocabulary, words, numbers)
        elif not _has_type(value, numbers):
            code = _NOT_PLAIN
        elif has_marks and address_of(_get(marks, value)) != _NULL:
            code = math.nan
        else:
            code = _number(value)
        if math.isinf(code):
            return -1
        codes[f] = code
    return found


@dispatcher_of
def _code_dictionary(plan: Any, x: Any, must_know_keys: bool) -> bytes:
    codes, ignored = np.empty(_length(_item(plan, _NAMES))), _item(plan, _IGNORED)
    found = _fill(plan, x, codes) if type_of(x) == address_of(_item(plan, _DICT)) else -1
    if found >= 0 and must_know_keys:
        for k in range(_length(ignored)):
            found += address_of(_get(x, _item(ignored, k))) != _NULL
        found = found if found == _size(x) else -1
    return as_bytes(codes[: len(codes) if found >= 0 else 0])


@cache
def _machine_code() -> Callable[..., bytes]:
    return entry_point(_code_dictionary, (PYTHON_OBJECT, PYTHON_OBJECT, types.boolean))


def dictionary_coder(
    features: Sequence[tuple[Hashable, Vocabulary | None]], rules: ReadingRules
) -> Callable[[Record, bool], bytes]:
    """Return the shortcut for these features, or raise if it is not yet worth compiling."""
    code, ignored = _machine_code(), rules.not_features
    names = tuple(object() if name in ignored else name for name, _ in features)
    vocabularies = tuple(vocabulary for _, vocabulary in features)
    marks = dict.fromkeys(rules.missing_numbers)
    plan = names, vocabularies, tuple(ignored), marks, _NUMBER_TYPES, _WORD_TYPES, None, dict
    return partial(code, plan)
