"""A decoder that the user wrote."""

import importlib.util
import pkgutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from streamcredal.errors import InputError, ServiceError
from streamcredal.service.decoding.plain_values import plain_record


class OwnDecoder:
    def __init__(self, function: Callable[[bytes], Any] | str) -> None:
        self._function = _imported(function) if isinstance(function, str) else function

    def __call__(self, raw: bytes) -> dict[str, Any]:
        # An exception's own text may quote the message, so only its type is told.
        try:
            record = self._function(raw)
        except ServiceError:
            raise
        except (ConnectionError, TimeoutError) as error:  # not the message's fault
            raise ServiceError(
                f"the decoder raised {type(error).__name__}; mend what it depends on, and start "
                "again, which carries on from the last commit"
            ) from None
        except Exception as error:
            raise InputError(
                f"the decoder raised {type(error).__name__}", "decoder_failed"
            ) from None
        return plain_record(record)


@cache
def _imported(place: str) -> Callable[[bytes], Any]:
    module, _, name = place.rpartition(":")
    try:
        is_file = module.endswith(".py")
        function = getattr(_run_file(module), name) if is_file else pkgutil.resolve_name(place)
    except Exception as error:  # importing runs the user's code
        raise InputError(f"the decoder {place} cannot be loaded: {error!r}") from None
    if not callable(function):
        raise InputError(f"the decoder {place} is not a function")
    return function  # type: ignore[no-any-return]


def _run_file(path: str) -> Any:
    spec = importlib.util.spec_from_file_location(f"streamcredal_decoder_{Path(path).stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
