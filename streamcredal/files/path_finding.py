"""Finding the JMESPath of each field in a sample of nested records, and naming the fields."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from streamcredal.errors import InputError
from streamcredal.files import headers
from streamcredal.files.options import FileOptions
from streamcredal.wording import listed

_ITEM_NAMES = ("code", "loinc", "test", "analyte", "name", "key", "type")  # likeliest first
_VALUE_WORDS = ("value", "result", "valuequantity")  # they add nothing to an item's name
_DEEPEST = 20


class _Field(NamedTuple):
    path: str = ""
    words: tuple[str, ...] = ()  # the keys and the items' names on the way to it
    values: tuple[Any, ...] = ()


def is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def find_paths(records: list[dict[str, Any]], options: FileOptions) -> dict[str, str]:
    """Return each nested field's path, by a short name or by what an option calls it."""
    rules = options.rules
    wanted = {options.target, rules.id or "id", *options.nominal, *options.features}
    wanted |= {*rules.ignore_case, *rules.keep_case}
    ignored = {part for text in rules.ignore for part in (text, *text.split(","))}
    # What is ignored becomes an empty column, for --ignore to find.
    paths = {key: "`null`" for key in ignored if any(is_nested(r.get(key)) for r in records)}
    fields, taken = [], set()
    for field in _fields(records, _Field()):
        branches = {".".join(field.words[: n + 1]) for n in range(len(field.words) - 1)}
        if len(field.words) == 1:
            taken.add(field.words[0])
        elif left_out := ignored & {*branches, ".".join(field.words), field.path}:
            paths |= dict.fromkeys(left_out, "`null`")
        elif called := wanted & {".".join(field.words), field.path}:
            paths[called.pop()] = field.path
        else:
            fields.append(field)
        headers.check_width(len(fields))
    constant = [f for f in fields if _never_varies(f) and wanted.isdisjoint(_names(f))]
    if constant:
        names = listed([".".join(field.words) for field in constant], 10)
        options.notify(f"Left out, as they never vary in the sample: {names}.")
    unused = {field.path for field in constant}
    return paths | _by_name([f for f in fields if f.path not in unused], taken | set(paths))


def _never_varies(field: _Field) -> bool:
    return len(field.values) > 1 and len(set(field.values)) == 1


def _fields(values: list[Any], at: _Field) -> Iterator[_Field]:
    """Give the fields at or beneath one place, from the values that the sample has there."""
    if len(at.words) > _DEEPEST:
        raise InputError(f"the records are nested more than {_DEEPEST} deep", "too_deep")
    by_key = defaultdict(list)
    for record in (value for value in values if isinstance(value, dict)):
        for key, value in record.items():
            by_key[key].append(value)
    for key, inner in by_key.items():
        step = key if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key) else json.dumps(key)
        yield from _fields(inner, _Field(f"{at.path}.{step}".lstrip("."), (*at.words, key)))
    if lists := [value for value in values if isinstance(value, list)]:
        yield from _item_fields(lists, at)
    plain = tuple(value for value in values if value is not None and not is_nested(value))
    if plain and not (by_key or lists):
        yield at._replace(values=plain)


def _item_fields(lists: list[list[Any]], at: _Field) -> Iterator[_Field]:
    """Tell a list's items apart by the code that each carries, or else by position."""
    named = _named_items(lists)
    if named is None:
        longest = max(map(len, lists))
        headers.check_width(longest)
        for n in range(longest):
            word = at.words[-1] if longest == 1 else f"{at.words[-1]}_{n + 1}"
            words = (*at.words, word)
            values = [items[n] for items in lists if n < len(items)]
            yield from _fields(values, _Field(f"{at.path}[{n}]", words))
        return
    key_path, by_name = named
    for name, items in by_name.items():
        for field in _fields(items, _Field(words=(*at.words, str(name)))):
            if field.path != key_path:
                path = f"{at.path}[?{key_path}=={_literal(name)}].{field.path} | [0]"
                yield field._replace(path=path)


def _named_items(lists: list[list[Any]]) -> tuple[str, dict[Any, list[Any]]] | None:
    """Return the path that names each item of such lists, and the items by name."""
    items = [item for items in lists for item in items]
    if not items or not all(isinstance(item, dict) for item in items):
        return None
    owners = [n for n, own in enumerate(lists) for _ in own]
    several = len(owners) > len(set(owners))
    fields = list(_fields(items, _Field()))
    measures = any(word.lower() in _VALUE_WORDS for field in fields for word in field.words)
    candidates = []
    for field in fields:
        if len(field.values) != len(items) or "|" in field.path:
            continue
        key, names = field.words[-1].lower(), field.values
        rank = next((n for n, word in enumerate(_ITEM_NAMES) if key.endswith(word)), None)
        if rank is None and several and _are_recurring_words(names):
            rank = len(_ITEM_NAMES)
        if rank is not None:
            repeats = len(items) - len(set(zip(owners, names, strict=True)))
            candidates.append((repeats, rank, len(set(names)), field.path, names))
    if not candidates or len(fields) < 2 or not (several or measures):
        return None
    *_, path, names = min(candidates)
    by_name = defaultdict(list)
    for name, item in zip(names, items, strict=True):
        by_name[name].append(item)
    headers.check_width(len(by_name))
    return path, by_name


def _are_recurring_words(values: tuple[Any, ...]) -> bool:
    return (
        all(isinstance(value, str) for value in values) and 1 < len(set(values)) <= len(values) / 2
    )


def _literal(value: Any) -> str:
    if isinstance(value, str) and not re.search(r"['\\]", value):
        return f"'{value}'"
    return "`" + json.dumps(value).replace("`", "\\`") + "`"


def _names(field: _Field) -> list[str]:
    """List what a field might be called, shortest first."""
    words = [word for word in dict.fromkeys(field.words) if word.lower() not in _VALUE_WORDS]
    endings = ["_".join(words[-n:]) for n in range(1, len(words) + 1)]
    return [*endings, "_".join(field.words), field.path]


def _by_name(fields: list[_Field], taken: set[str]) -> dict[str, str]:
    claims = Counter(name for field in fields for name in set(_names(field)))
    free = {name for name, count in claims.items() if count == 1} - taken
    return {next((n for n in _names(f) if n in free), f.path): f.path for f in fields}
