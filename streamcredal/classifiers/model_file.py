"""The model file: a signature, a version, a compressed MessagePack body and its SHA-256."""

import hashlib
import zlib
from typing import Any

import msgspec
import numpy as np

from streamcredal.classifiers.soundness import STORABLE, is_sound
from streamcredal.counts.state import State
from streamcredal.errors import MAX_MODEL_BYTES, InputError
from streamcredal.schema.values import plain

SIGNATURE = b"streamcredal model\n"
VERSION = 2  # which only adds to format 1, so that one reader serves both
_DIGEST_BYTES = 32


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


def is_model_file(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def encode(model: StoredModel) -> bytes:
    names = [*model.state.classes, *(feature.name for feature in model.state.counted)]
    for name in [*names, *(model.settings.get("classes") or ())]:
        if type(plain(name)) not in STORABLE:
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
        sound = is_sound(model.state)
    except (zlib.error, msgspec.DecodeError, ValueError, TypeError, KeyError, RecursionError):
        sound = False
    if not sound:
        raise InputError("the model file is altered: its contents do not add up")
    return model
