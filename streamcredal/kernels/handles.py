"""A table, its rule and scratch space behind one pointer, for the kernels that take one record.

numba takes longer to unpack a table's arrays, one by one, than to classify a record with them.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from numba.core import types
from numba.experimental import structref

from streamcredal.kernels import families
from streamcredal.kernels.compiling import NotWorthCompilingError
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.intrinsics import borrowed
from streamcredal.kernels.jit import POLICY, allocating_step, dispatcher_of, entry_point, types_of
from streamcredal.kernels.table import CountTable
from streamcredal.kernels.work import Work, new_work

P = ParamSpec("P")
R = TypeVar("R")


@structref.register
class PointerType(types.StructRef):
    pass


class Pointer(structref.StructRefProxy):
    """A `Handle` as compiled code has it."""


structref.define_proxy(Pointer, PointerType, ["table", "rule", "work", "own"])


@dispatcher_of
def _new_pointer(table: CountTable, rule: AnyRule) -> Any:
    own = families.new_own(table, rule)
    return Pointer(table, rule, new_work(table), own)


_dispatchers: dict[Callable[..., Any], Any] = {}
_entries: dict[tuple[Any, type], Callable[..., Any]] = {}  # by kernel and type of rule


class Handle(dict[Any, Any]):
    """Gives each record kernel with its first argument filled in: `handle[kernel](packed)`.

    The table must have passed `checked`, since the kernels trust its types. Compiled kernels hold
    the interpreter's lock, so they can share one scratch space. Interpreted ones may be
    interrupted by another thread, so each gets its own.
    """

    __slots__ = ("_pointer", "rule", "table")

    def __init__(self, table: CountTable, rule: AnyRule) -> None:
        self.table, self.rule = table, rule
        self._pointer: Any = None

    if TYPE_CHECKING:

        def __getitem__(self, kernel: Callable[Concatenate["Handle", P], R]) -> Callable[P, R]: ...

    def __missing__(self, kernel: Callable[..., Any]) -> Callable[..., Any]:
        return partial(self._call_first, kernel)

    def _call_first(self, kernel: Callable[..., Any], *arguments: Any) -> Any:
        try:
            if self._pointer is None:
                new_pointer = self._entry(_new_pointer, self.table, self.rule)
                self._pointer = new_pointer(self.table, self.rule)
            entry = self._entry(_dispatchers[kernel], self._pointer, *arguments)
        except NotWorthCompilingError:
            return POLICY.interpret(kernel, (self, *arguments))
        self[kernel] = partial(entry, self._pointer)
        return entry(self._pointer, *arguments)

    def _entry(self, dispatcher: Any, *arguments: Any) -> Callable[..., Any]:
        key = dispatcher, type(self.rule)
        if key not in _entries:
            _entries[key] = entry_point(dispatcher, types_of(*arguments))
        return _entries[key]

    @property
    def work(self) -> Work:
        return new_work(self.table)

    @property
    def own(self) -> Any:
        return families.new_own(self.table, self.rule)


@allocating_step
def contents(handle: Handle) -> tuple[CountTable, AnyRule, Work, Any]:
    """Return a handle's table, rule and scratch space, which must not outlive the call."""
    return borrowed((handle.table, handle.rule, handle.work, handle.own))


def record_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Make a kernel that takes a handle, and then bytes and scalars that never change type."""
    _dispatchers[function] = dispatcher_of(function)
    return function
