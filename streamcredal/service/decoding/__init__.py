"""From a message's bytes to its fields. Each format is a `Decoder`."""

from collections.abc import Callable
from typing import Any

from streamcredal.errors import InputError
from streamcredal.schema.json_objects import read_object
from streamcredal.service.config.shape import Shape
from streamcredal.service.decoding.own import OwnDecoder

# Gives a message's value as a dictionary, which may be nested. It raises InputError if the
# message is at fault, and ServiceError if anything else is.
Decoder = Callable[[bytes], dict[str, Any]]


def decoder_for(shape: Shape) -> Decoder:
    if shape.decoder is not None:
        return OwnDecoder(shape.decoder)
    if shape.registry is None:
        return read_object
    try:
        from streamcredal.service.decoding.avro import AvroDecoder  # noqa: PLC0415 (an extra)
    except ModuleNotFoundError:
        raise InputError("reading Avro needs an extra: pip install 'streamcredal[avro]'") from None
    return AvroDecoder(shape.registry)
