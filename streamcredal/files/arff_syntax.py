"""ARFF's words and attributes, as Weka's ArffLoader reads them.

Commas and white space both separate words, either quote may enclose one, and `%` starts a
comment. liac-arff and scipy.io.arff refuse some of that, and read a whole file into memory.
"""

import re
from typing import NamedTuple

from streamcredal.errors import InputError
from streamcredal.files.source import Kind

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\x00- ,%{{}}]+")
_BETWEEN_COMMAS = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,%]*)\s*(?:%.*)?(?=,|$)")
_NOT_PLAIN = re.compile(r"""['"%{}]""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_KINDS: dict[str, Kind] = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "string": "text",
}


class Attribute(NamedTuple):
    name: str
    kind: Kind | None  # None for a date, which is read as it would be in a CSV file
    values: list[str]
    when_absent: str | None  # from a sparse row


def words_of(line: str) -> list[str]:
    """Split a line into words and braces, leaving quotes on and any comment off."""
    words: list[str] = _WORD.findall(line)
    if words and words[-1].startswith("%"):
        words.pop()
    return words


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)


def value_of(word: str) -> str | None:
    r"""Return what a word stands for. Only a bare question mark is missing.

    >>> [value_of(word) for word in ("?", "'?'", r"'Pick\'s'")]
    [None, '?', "Pick's"]
    """
    if not word.startswith(("'", '"')):
        return None if word == "?" else word
    if len(word) < 2 or word[-1] != word[0]:
        raise InputError("a quote is left open")
    return _ESCAPE.sub(_unescaped, word[1:-1])


def read_attribute(line: str) -> Attribute:
    words = words_of(line)
    if len(words) < 3:
        raise InputError("an @attribute needs a name and a type")
    name, type_name = value_of(words[1]) or "", words[2].lower()
    if type_name == "relational":
        raise InputError(f"{name!r} is a relational attribute, which is not read; flatten it first")
    if type_name == "{" and "}" not in words:
        raise InputError(f"the values of {name!r} do not end in a brace")
    if "{" in words[3:]:
        raise InputError(f"{name!r} has an attribute weight, and weights are not read")
    if type_name != "{":
        kind = _KINDS.get(type_name)
        return Attribute(name, kind, [], "0" if kind == "numeric" else None)
    listed = words[3 : words.index("}")]
    values = [value for value in map(value_of, listed) if value is not None]
    # People write {very high, low} for two values. Weka would see three, so the rows must tell.
    unclear = 0 < re.sub(rf"{_QUOTED}|%.*", "", line).count(",") < len(listed) - 1
    return Attribute(name, "nominal", [] if unclear else values, values[0] if values else None)


def read_row(line: str, attributes: list[Attribute]) -> list[str | None] | None:
    """Return a dense or sparse row's values, or None if the line holds no row."""
    words = words_of(line) if _NOT_PLAIN.search(line) else line.replace(",", " ").split()
    if not words:
        return None
    if "{" in words[1:]:
        raise InputError(
            "it has an instance weight, and instance weights are not read; "
            "remove them, or repeat the row"
        )
    if words[0] == "{":
        return _sparse_row(words, attributes)
    if len(words) != len(attributes):
        # Weka refuses an empty cell and an unquoted space, but commas leave no doubt of them.
        cells = [cell.strip() for cell in _BETWEEN_COMMAS.findall(line)]
        if len(cells) != len(attributes):
            raise InputError(
                f"ragged row: it has {len(words)} values, "
                f"but there are {len(attributes)} attributes"
            )
        words = cells
    return list(map(value_of, words))


def _sparse_row(words: list[str], attributes: list[Attribute]) -> list[str | None]:
    if words[-1] != "}" or len(words) % 2:
        raise InputError("a sparse row must be pairs of an index and a value, within braces")
    row = [attribute.when_absent for attribute in attributes]
    previous = -1
    for index, word in zip(words[1:-1:2], words[2:-1:2], strict=True):
        if not (index.isdecimal() and len(index) < 10 and previous < int(index) < len(row)):
            raise InputError(f"a sparse row's indices must rise, from 0 to at most {len(row) - 1}")
        previous = int(index)
        row[previous] = value_of(word)
    return row
