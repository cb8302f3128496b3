"""Hashes of ids and of learnt records, by which a resend or a retraction is recognised."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamcredal.classifiers.interface import CountDelta
from streamcredal.errors import InputError
from streamcredal.schema.arrays import Ints
from streamcredal.schema.values import nominal_value, read_number, spelling, without_case

Words = NDArray[np.uint64]

_MOST_READINGS = 2**20  # of one record's retired features


def hash64(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little", signed=True)


_name_hash = lru_cache(maxsize=2**14)(hash64)


def _mixed(bits: NDArray[Any]) -> Words:
    """Scramble 64-bit words, with the constants of SplitMix64."""
    words = bits.view(np.uint64)
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed: Words = words ^ (words >> np.uint64(31))
    return mixed


def _sums(delta: CountDelta) -> Words:
    """Add up a hash of each record's label and one of each of its features."""
    bits = (delta.rows + 0.0).view(np.int64)
    for f, values in enumerate(delta.values):
        if values is not None:
            bits[f] = np.array([*map(_name_hash, values)])[delta.value_indices(f)]
    names = np.array([*map(_name_hash, delta.names)], np.int64)
    words = _mixed(bits ^ names[:, None]).sum(axis=0, where=~np.isnan(delta.rows))
    labels = np.array([_name_hash(str(label)) for label in delta.classes])[delta.labels]
    sums: Words = words + _mixed(labels)
    return sums


def fingerprints(delta: CountDelta) -> Ints:
    """Hash each record with its label, alike under any configuration. The lowest bit is 0."""
    return _sums(delta).view(np.int64) & ~1


def could_be(fingerprint: int, record: CountDelta, retired: Mapping[str, Any]) -> bool:
    """Say whether a fingerprint is one record's, which may have been learnt with retired fields.

    Nothing is kept of a retired feature, so each is tried as absent, as a number and as text.
    """
    sums, readings = _sums(record), [_readings(name, value) for name, value in retired.items()]
    if np.prod([len(words) + 1.0 for words in readings]) > _MOST_READINGS:
        readings = [np.concatenate([words[:1] for words in readings]).sum(keepdims=True)]
    for words in readings:
        sums = np.concatenate([sums, (sums[:, None] + words).ravel()])
    return bool(((sums.view(np.int64) & ~1) == fingerprint & ~1).any())


def _readings(name: str, value: Any) -> Words:
    """Return what a field may have added to a fingerprint, the likeliest first."""
    number, bits = read_number(value), []
    if number is not None:
        bits.append(int(np.array(number + 0.0).view(np.int64)))
    with suppress(InputError):
        text = nominal_value(name, value)
        bits += map(hash64, dict.fromkeys([text, spelling(name, value), without_case(text)]))
    return _mixed(np.array(bits, np.int64) ^ _name_hash(name))
