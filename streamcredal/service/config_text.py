"""Writing the configuration that fits a sample file."""

import json
import re
from typing import Any

from streamcredal.classifiers.recipes import Recipe, defaults_of
from streamcredal.classifiers.settings import SETTINGS, Form
from streamcredal.files.tables import OpenTable


def config_text(table: OpenTable, recipe: Recipe) -> str:
    """Describe a table that has been read to its end, and the model to learn from its like."""
    nominal = table.values_met
    rules = {rule: getattr(table.rules, rule) for rule in ("missing", "ignore_case", "keep_case")}
    others = {
        name: default
        for name, default in defaults_of(recipe.kind).items()
        if SETTINGS[name].form is not Form.RECORDS and name not in (*recipe.settings, "window")
    }
    used = [table.id or "id", table.target or "", *table.cleaners]
    paths = [_line(name, table.paths[name]) for name in used if name in table.paths]
    lines = [
        "[kafka]",
        'bootstrap_servers = "127.0.0.1:9092"',
        'group = "streamcredal"',
        'records = "patients"',
        "\n[records]",
        _line("id", table.id or "id"),
        _line("target", table.target),
        _line("classes", table.classes),
        _line("numeric", [name for name in table.cleaners if name not in nominal]),
        *(_line(rule, names) for rule, names in rules.items() if names),
        "\n[records.nominal]  # a value that is not listed is refused; [] accepts any",
        *(_line(name, values) for name, values in nominal.items()),
        *(["\n[records.paths]  # JMESPath expressions", *paths] if paths else []),
        "\n[model]",
        _line("classifier", recipe.kind),
        *(_line(name, value) for name, value in recipe.settings.items()),
        *(f"# {_line(name, default)}" for name, default in others.items()),
    ]
    return "\n".join(lines)


def _line(name: str, value: Any) -> str:
    key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name).replace("$${", "${")
    return f"{key} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_line(str(key), item) for key, item in value.items())} }}"
    # JSON's strings and lists are TOML's, but for DEL; and `${NAME}` must stay text.
    text = json.dumps("none" if value is None else value, ensure_ascii=False)
    return re.sub(r"\$\{\w+(:-[^}]*)?\}", r"$\g<0>", text.replace("\x7f", "\\u007f"))
