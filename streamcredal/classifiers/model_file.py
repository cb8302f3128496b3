"""The model file: a signature, a version, a compressed MessagePack body and its SHA-256."""

import hashlib
import math
import zlib
from typing import Any

import msgspec
import numpy as np

from streamcredal.counts.deltas import CountDelta
from streamcredal.counts.state import NumericState, State
from streamcredal.errors import MAX_MODEL_BYTES, InputError
from streamcredal.kernels.table import BINADES, LEAST_CAP, MAX_CELLS
from streamcredal.schema.values import plain

SIGNATURE = b"streamcredal model\n"
VERSION = 2  # which only adds to format 1, so that one reader serves both
_DIGEST_BYTES = 32
_STORABLE = (str, int, float, bool)


class StoredModel(msgspec.Struct):
    kind: str
    settings: dict[str, Any]
    state: State


def pack_array(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        kind = value.dtype.kind
        return kind, value.shape, value.astype(f"<{kind}8", copy=False).tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise InputError(f"a model file cannot hold a {type(value).__name__}")


def unpack_array(_: type, packed: Any) -> Any:
    kind, shape, data = packed
    return np.frombuffer(data, {"i": "<i8", "f": "<f8"}[kind]).reshape(shape)


def encode(model: StoredModel) -> bytes:
    names = [*model.state.classes, *(feature.name for feature in model.state.counted)]
    for name in [*names, *(model.settings.get("classes") or ())]:
        if type(plain(name)) not in _STORABLE:
            raise InputError(
                "a model file holds labels and feature names that are text, numbers or booleans, "
                f"not {type(name).__name__}"
            )
    body = zlib.compress(msgspec.msgpack.encode(model, enc_hook=pack_array), 1)
    content = SIGNATURE + VERSION.to_bytes(2, "big") + body
    return content + hashlib.sha256(content).digest()


def decode(data: bytes) -> StoredModel:
    if not data.startswith(SIGNATURE):
        raise InputError("this is not a streamcredal model file")
    content, digest = data[:-_DIGEST_BYTES], data[-_DIGEST_BYTES:]
    if hashlib.sha256(content).digest() != digest:
        raise InputError("the model file is truncated or altered: its checksum does not match")
    body_start = len(SIGNATURE) + 2
    version = int.from_bytes(content[len(SIGNATURE) : body_start], "big")
    if not 1 <= version <= VERSION:
        raise InputError(
            f"the model file has format {version}, but this release reads up to {VERSION}; "
            "upgrade streamcredal"
        )
    try:
        body = zlib.decompressobj().decompress(content[body_start:], 2 * MAX_MODEL_BYTES)
        model = msgspec.msgpack.decode(body, type=StoredModel, dec_hook=unpack_array)
        sound = _is_sound(model.state)
    except (zlib.error, msgspec.DecodeError, ValueError, TypeError, KeyError, RecursionError):
        sound = False
    if not sound:
        raise InputError("the model file is altered: its contents do not add up")
    return model


def _are_counts(array: Any, *shape: int) -> bool:
    fits = array.dtype.kind == "i" and array.shape == shape
    return bool(fits and ((array >= 0) & (array < 2**48)).all())


def _are_names(names: list[Any]) -> bool:
    return all(type(name) in _STORABLE for name in names) and len(set(names)) == len(names)


def _is_sound(state: State) -> bool:
    """Check what the kernels rely on, since they index their arrays unchecked."""
    classes = len(state.classes)
    if not (
        _are_names(state.classes)
        and _are_names([feature.name for feature in state.counted])
        and _are_names(state.selected)
        and math.isfinite(state.spare_misses)
        and (state.window is None or _is_window_sound(state.window, state))
        and _are_counts(state.class_counts, classes)
        and 0 <= state.seen < state.next_recut < 2**48
    ):
        return False
    for feature in state.counted:
        if isinstance(feature, NumericState):
            slots, sound = len(feature.cuts) + 1, _are_cells_sound(feature, classes)
        else:
            slots, sound = len(feature.values), bool(feature.values) and _are_names(feature.values)
        if not (sound and _are_counts(feature.counts, slots, classes)):
            return False
        if (feature.counts.sum(axis=0) > state.class_counts).any():
            return False
    return True


def _is_window_sound(window: CountDelta, state: State) -> bool:
    records = int(state.class_counts.sum())
    kinds = {f.name: isinstance(f, NumericState) for f in state.counted}
    if not (
        _are_counts(window.labels, records)
        and (window.labels < len(window.classes)).all()
        and (window.rows.dtype.kind, window.rows.shape) == ("f", (len(window.names), records))
        and kinds == {n: v is None for n, v in zip(window.names, window.values, strict=True)}
    ):
        return False
    rows = zip(window.rows, window.values, strict=True)
    return not any(
        ((row < 0) | (row >= len(values))).any() for row, values in rows if values is not None
    )


def _are_cells_sound(feature: NumericState, classes: int) -> bool:
    keys, cuts = feature.cell_keys, feature.cuts
    return bool(
        _are_counts(feature.cell_shifts, len(keys))
        and (feature.cell_shifts < 63).all()
        and LEAST_CAP <= feature.cap <= MAX_CELLS
        and (keys.dtype.kind, keys.ndim, cuts.dtype.kind, cuts.ndim) == ("i", 1, "f", 1)
        and (feature.cell_members.dtype, feature.cell_members.shape) == (keys.dtype, keys.shape)
        and max(len(keys), len(cuts)) <= LEAST_CAP * BINADES
        and _are_counts(feature.cell_counts, len(keys), classes)
        and np.array_equal(feature.cell_counts.sum(axis=0), feature.counts.sum(axis=0))
        and np.isfinite(cuts).all()
        and (cuts[1:] > cuts[:-1]).all()
    )
