"""Reading one JSON object, as a line of a file or as a message."""

import codecs
import re
from typing import Any

import msgspec

from streamcredal.errors import InputError

_decode = msgspec.json.Decoder().decode
# NaN is not JSON, but Python and pandas write it for a missing value.
_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|NaN', re.DOTALL)


def read_object(raw: bytes) -> dict[str, Any]:
    """Decode a JSON object. An error never quotes the input."""
    if b"N" in raw and b"NaN" in raw:  # the first test is the quicker
        raw = _TEXT_OR_NAN.sub(lambda match: match[1] or b"null", raw)
    try:
        fields = _decode(raw.removeprefix(codecs.BOM_UTF8))
    except RecursionError:
        raise InputError("the JSON is nested too deeply", "too_deep") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        if raw.decode(errors="ignore").encode() != raw:
            raise InputError("the text is not UTF-8", "invalid_utf8") from None
        raise InputError(f"the JSON is broken ({error})", "invalid_json") from None
    if not isinstance(fields, dict):
        raise InputError("the JSON is not an object", "not_an_object")
    return fields
