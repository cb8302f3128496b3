"""How kernels are compiled and where they are cached."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numba.extending import overload, register_jitable

from streamcredal.kernels.compiling import NotWorthCompilingError, Policy

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T", bound=NamedTuple)


def _cache_folder() -> Path | None:
    """Return a writable folder for this version of the kernels, if there is one.

    numba notices an edit to a kernel's own file but not to one that it calls, so the folder is
    named after all of them.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    sources += str(numba.config.BOUNDSCHECK).encode()  # which numba's own index overlooks
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("streamcredal")
    folder = Path(root, "kernels-" + hashlib.sha256(sources).hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


CACHE_FOLDER = _cache_folder()
POLICY = Policy(is_cached=CACHE_FOLDER is not None)
event.register("numba:compile", POLICY)


def dispatcher_of(function: Callable[..., Any], nogil: bool = False) -> Any:
    """Have numba compile a function when it is first called, and cache it on disk."""
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        options = {"cache": CACHE_FOLDER is not None, "error_model": "numpy", "nogil": nogil}
        dispatcher = numba.njit(**options)(function)
    finally:
        config.CACHE_DIR = users_folder
    POLICY.kernels.add(dispatcher)
    return dispatcher


def kernel(function: Callable[P, R], nogil: bool = False) -> Callable[P, R]:
    """Make a function that Python calls into one that runs compiled, when that is worth it."""
    dispatcher = dispatcher_of(function, nogil)

    def call(*arguments: Any) -> Any:
        if not numba.config.DISABLE_JIT:
            with suppress(NotWorthCompilingError), POLICY.deciding(arguments):
                return dispatcher(*arguments)
        return POLICY.interpret(function, arguments)

    return cast("Callable[P, R]", call)


def long_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Make a kernel that lets other threads run meanwhile, such as a file's reader."""
    return kernel(function, nogil=True)


def skip_blas() -> None:
    """Spare a command the sixth of its start-up that numba spends on finding scipy's BLAS.

    No kernel uses it. A None in `sys.modules` is Python's way to make an import fail.
    """
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]


def _step(function: Callable[P, R], inline: bool) -> Callable[P, R]:
    # `_nrt=False` is the switch that register_jitable's own documentation gives.
    register = register_jitable(_nrt=False, error_model="numpy", forceinline=inline)
    return cast("Callable[P, R]", register(function))


def step(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function into the kernels that call it. It cannot allocate.

    Counting references to each array of a table would cost more than the arithmetic does.
    """
    return _step(function, inline=True)


def slow_step(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a step that is rarely reached, and is better kept out of the hot loop."""
    return _step(function, inline=False)


def allocating_step(function: Callable[P, R]) -> Callable[P, R]:
    return cast("Callable[P, R]", register_jitable(_nrt=True, forceinline=True)(function))


def by_rule(name: str, steps: Mapping[type, Any]) -> Callable[..., Any]:
    """Make a step that is one of several, chosen by the type of its second argument."""

    def call(*arguments: Any) -> Any:
        return steps[type(arguments[1])](*arguments)

    def compiled(*types: Any) -> Callable[..., Any]:
        chosen: Callable[..., Any] = steps[types[1].instance_class]
        return lambda *types: chosen(*types)  # noqa: PLW0108 (numba wants this very signature)

    call.__name__ = call.__qualname__ = name
    options = {"_nrt": False, "forceinline": True}
    overload(call, jit_options=options, strict=False)(compiled)
    return call


def entry_point(dispatcher: Any, signature: tuple[Any, ...]) -> Callable[..., Any]:
    """Return a kernel's machine code, which trusts that its arguments have these numba types."""
    if numba.config.DISABLE_JIT:
        raise NotWorthCompilingError
    with POLICY.deciding(()):
        compiled: Callable[..., Any] = dispatcher.compile(signature)
    return compiled


def types_of(*arguments: Any) -> tuple[Any, ...]:
    if any(isinstance(argument, np.ndarray) for argument in arguments):
        raise TypeError("an array's type would go unchecked; pass it as bytes or in a table")
    return tuple(map(numba.typeof, arguments))


def table_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Make a kernel that is called often, on a table and a second argument that tells the types.

    numba takes longer to work out a table's type than the kernel takes to run, so only the first
    call does that. A table must therefore have passed `checked`, once, when it was made.
    """
    dispatcher, entries = dispatcher_of(function), dict[type, Callable[..., Any]]()

    def call(*arguments: Any) -> Any:
        family = type(arguments[1])
        if family not in entries:
            try:
                entries[family] = entry_point(dispatcher, types_of(*arguments))
            except NotWorthCompilingError:
                return POLICY.interpret(function, arguments)
        return entries[family](*arguments)

    return cast("Callable[P, R]", call)


def _form(array: Any) -> tuple[Any, ...]:
    return array.dtype, array.ndim, array.flags.carray  # contiguous, aligned and writable


def checked(arrays: T, like: T) -> T:
    """Return a named tuple of arrays, or raise unless each has the type of its twin in `like`."""
    for name, array, model in zip(arrays._fields, arrays, like, strict=True):
        if isinstance(model, np.ndarray) and _form(array) != _form(model):
            raise TypeError(f"the array {name} is not of the type that the kernels are made for")
    return arrays
