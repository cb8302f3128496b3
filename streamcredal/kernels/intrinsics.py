"""The few things that must be said to the compiler directly."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import NativeValue, box, intrinsic, models, overload, register_model, unbox
from numpy.typing import NDArray

T = TypeVar("T")


class PythonObject(types.Opaque):
    """The type of an object that numba passes into a kernel, or out of it, just as it is."""


register_model(PythonObject)(models.OpaqueModel)
unbox(PythonObject)(lambda _kind, value, _: NativeValue(value))
box(PythonObject)(lambda _kind, value, _: value)
PYTHON_OBJECT: Any = PythonObject("python_object")


def unsigned(index: int) -> int:
    """Promise that an index is not negative, which spares numba a test on every use of it."""
    return index


@overload(unsigned, jit_options={"_nrt": False, "forceinline": True})
def _compiled_unsigned(index) -> Callable[..., Any]:
    return lambda index: np.uint64(index)  # noqa: PLW0108


def pick(condition: bool, if_true: int, if_false: int) -> int:
    """Choose without a branch, where the condition is too random for the processor to guess."""
    return if_true if condition else if_false


@intrinsic
def _select(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        condition, if_true, if_false = arguments
        # A mask goes through empty assembly code, or LLVM would make a branch of it after all.
        mask = builder.sext(condition, if_true.type)
        mask = builder.asm(ir.FunctionType(mask.type, [mask.type]), "", "=r,0", [mask], False)
        return builder.xor(if_false, builder.and_(mask, builder.xor(if_true, if_false)))

    return types.int64(types.boolean, types.int64, types.int64), generate


@overload(pick, jit_options={"_nrt": False, "forceinline": True})
def _compiled_pick(condition, if_true, if_false) -> Callable[..., Any]:
    return lambda condition, if_true, if_false: _select(condition, if_true, if_false)  # noqa: PLW0108


def borrowed(arrays: T) -> T:
    """Return nested tuples of arrays whose references are not counted, and so must not be kept.

    Counting them would double the time of a kernel that takes one record.
    """
    return arrays


def _disowned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [(item, builder.extract_value(value, i)) for i, item in enumerate(kind)]
        return context.make_tuple(builder, kind, [_disowned(context, builder, *i) for i in items])
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    return value


@intrinsic
def _disown(_: Any, arrays: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _disowned(context, builder, arrays, *arguments)

    return arrays(arrays), generate


@overload(borrowed, inline="always")
def _compiled_borrowed(arrays) -> Callable[..., Any]:
    return lambda arrays: _disown(arrays)  # noqa: PLW0108


def as_bytes(array: NDArray[Any]) -> bytes:
    """Copy a contiguous array into Python's own bytes, which the kernel must then return."""
    return array.tobytes()


@intrinsic
def _new_bytes(_: Any, array: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        api, (value, length) = context.get_python_api(builder), arguments
        data = context.make_array(array)(context, builder, value).data
        return api.bytes_from_string_and_size(builder.bitcast(data, api.cstring), length)

    return PYTHON_OBJECT(array, types.intp), generate


@overload(as_bytes, inline="always")
def _compiled_as_bytes(array) -> Callable[..., Any]:
    return lambda array: _new_bytes(array, array.nbytes)


@intrinsic
def address_of(_: Any, python_object: Any) -> Any:
    """Do as `id` does, and give 0 for the C API's null."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(*arguments, context.get_value_type(types.intp))

    return types.intp(PYTHON_OBJECT), generate


@intrinsic
def type_of(_: Any, python_object: Any) -> Any:
    """Return the address of an object's type."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = context.get_python_api(builder).get_type(*arguments)
        return builder.ptrtoint(kind, context.get_value_type(types.intp))

    return types.intp(PYTHON_OBJECT), generate
