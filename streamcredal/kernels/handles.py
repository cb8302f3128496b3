"""A table, its rule and scratch space behind one pointer, for the kernels that take one record.

numba takes longer to unpack a table's arrays, one by one, than to classify a record with them.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from numba.core import types
from numba.experimental import structref

from streamcredal.kernels import families
from streamcredal.kernels.compiling import NotWorthCompilingError
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.intrinsics import borrowed
from streamcredal.kernels.jit import POLICY, allocating_step, dispatcher_of, entry_point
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


_pointer_makers: dict[type, Callable[..., Any]] = {}


class Handle:
    """The table must have passed `checked`, since the kernels trust its types.

    Compiled kernels hold the interpreter's lock, so they can share one scratch space. Interpreted
    ones may be interrupted by another thread, so each gets its own.
    """

    __slots__ = ("family", "pointer", "rule", "table")

    def __init__(self, table: CountTable, rule: AnyRule) -> None:
        self.table, self.rule, self.family = table, rule, type(rule)
        self.pointer: Any = None

    def make_pointer(self) -> Any:
        if self.family not in _pointer_makers:
            _pointer_makers[self.family] = entry_point(_new_pointer, (self.table, self.rule))
        self.pointer = _pointer_makers[self.family](self.table, self.rule)
        return self.pointer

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
    dispatcher, entries = dispatcher_of(function), dict[type, Callable[..., Any]]()

    def call(handle: Handle, *arguments: Any) -> Any:
        if handle.family not in entries:
            try:
                pointer = handle.pointer or handle.make_pointer()
                entries[handle.family] = entry_point(dispatcher, (pointer, *arguments))
            except NotWorthCompilingError:
                return POLICY.interpret(function, (handle, *arguments))
        return entries[handle.family](handle.pointer or handle.make_pointer(), *arguments)

    return cast("Callable[P, R]", call)
