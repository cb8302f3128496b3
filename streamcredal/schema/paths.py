"""Finding named fields in a nested record, by JMESPath expressions."""

from collections.abc import Iterator, Mapping
from typing import Any

import jmespath
from jmespath import exceptions, functions

from streamcredal.errors import InputError


class _Null:
    """Stands for a null that a record spells out, since JMESPath gives None for no match too."""

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return other is self or other is None or other == {}  # JMESPath's falsehood is `== {}`


_NULL = _Null()


class _NullAwareFunctions(functions.Functions):
    @functions.signature({"types": [], "variadic": True})
    def _func_not_null(self, *arguments: Any) -> Any:
        given = [argument for argument in arguments if argument is not None]
        return next((a for a in given if a is not _NULL), _NULL if given else None)


_NULL_AWARE = jmespath.Options(custom_functions=_NullAwareFunctions())


def _with_nulls_marked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_nulls_marked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_nulls_marked(item) for item in value]
    return _NULL if value is None else value


def _functions_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if node["type"] == "function_expression":
            yield node["value"]
        for child in node["children"]:
            yield from _functions_in(child)


class Expression:
    """A JMESPath expression. Its errors give its name, and never quote a record."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        try:
            self._compiled = jmespath.compile(text)
        except exceptions.JMESPathError as error:
            raise InputError(f"the path for {name!r} is not JMESPath: {error}") from None
        for function in _functions_in(self._compiled.parsed):
            if function not in functions.Functions.FUNCTION_TABLE:
                raise InputError(f"the path for {name!r} calls {function}(), which JMESPath lacks")

    def search(self, record: Any) -> Any:
        try:
            return self._compiled.search(record)
        except exceptions.JMESPathTypeError as error:
            if error.current_value is None:  # a function of something absent is absent
                return None
            problem = f"gives {error.function_name}() a value of the wrong type"
        except (TypeError, ValueError, ArithmeticError, RecursionError) as error:
            problem = f"cannot be worked out ({type(error).__name__})"
        raise InputError(f"the path for {self._name!r} {problem}", "path_failed")

    def holds(self, record: Any) -> bool:
        found = self.search(record)
        return found is not False and found not in (None, "", [], {})

    def reaches_null(self, marked: Any) -> bool:
        try:
            return self._compiled.search(marked, _NULL_AWARE) is _NULL
        except (TypeError, ValueError, ArithmeticError, RecursionError):
            return False


class Paths:
    """Flattens records. A path that matches nothing gives no field; one that ends at null, None.

    >>> paths = Paths({"glu": "labs[?code=='g'].value | [0]", "bp": "vitals.bp", "age": "a.b"})
    >>> paths.found({"labs": [{"code": "g", "value": 153}], "vitals": {"bp": None}})
    {'glu': 153, 'bp': None}
    """

    def __init__(self, paths: Mapping[str, str]) -> None:
        self._expressions = {name: Expression(name, text) for name, text in paths.items()}

    def found(self, record: dict[str, Any]) -> dict[str, Any]:
        fields, marked = {}, None
        for name, expression in self._expressions.items():
            if (value := expression.search(record)) is not None:
                fields[name] = value
                continue
            try:
                marked = marked or _with_nulls_marked(record)
            except RecursionError:
                raise InputError("the record is nested too deeply", "too_deep") from None
            if expression.reaches_null(marked):
                fields[name] = None
        return fields

    def flat(self, record: dict[str, Any]) -> dict[str, Any]:
        """Return what the paths find, and the top-level fields whose names have no path."""
        others = {name: value for name, value in record.items() if name not in self._expressions}
        return others | self.found(record)
