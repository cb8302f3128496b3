"""When to compile a kernel that is not in the cache.

Compiling takes many seconds, and every kernel is also plain Python. So a small job is interpreted,
and a process compiles only once it has a large one, or has spent long enough on small ones.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba.core import event

log = logging.getLogger("streamcredal")

LARGE_JOB = 40_000  # values in one table of records


class NotWorthCompilingError(Exception):
    """Raised out of numba, which has not found a kernel in its cache, before it compiles it."""


class _Asking(threading.local):
    is_small = False


class Policy(event.Listener):  # type: ignore[misc]
    def __init__(self, is_cached: bool) -> None:
        self.patience = 15.0  # seconds of interpreting that are left; compiling takes as long
        self.kernels: set[Any] = set()  # as the process may compile other code too
        self._asking, self._is_cached, self._has_announced = _Asking(), is_cached, False

    @contextmanager
    def deciding(self, arguments: tuple[Any, ...]) -> Iterator[None]:
        """Stop numba from compiling within this block, unless that is worth the wait."""
        if self.patience > 0 and _is_large(arguments):
            self.patience = 0  # its smaller kernels would be called too often to interpret
        self._asking.is_small, started = self.patience > 0, time.perf_counter()
        try:
            yield
        except NotWorthCompilingError:
            self.patience -= time.perf_counter() - started  # looking in the cache takes time too
            raise
        finally:
            self._asking.is_small = False

    def on_start(self, compiling: Any) -> None:
        if self._asking.is_small:
            raise NotWorthCompilingError
        if compiling.data["dispatcher"] in self.kernels and not self._has_announced:
            self._has_announced, self.patience = True, 0
            again = "set NUMBA_CACHE_DIR to a writable folder to keep them"
            log.warning(
                "Compiling streamcredal's kernels, for about 20 seconds; %s.",
                "this happens once" if self._is_cached else again,
            )

    def on_end(self, _: object) -> None:
        pass

    def interpret(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        started = time.perf_counter()
        with np.errstate(all="ignore"):  # as when compiled, a division by zero gives an infinity
            result = function(*arguments)
        self.patience -= time.perf_counter() - started
        return result


def _is_large(argument: Any) -> bool:
    if isinstance(argument, np.ndarray):
        return argument.dtype == np.float64 and argument.size > LARGE_JOB
    is_job = isinstance(argument, tuple) and not hasattr(argument, "progress")  # not the model
    return is_job and any(map(_is_large, argument))
