"""Print a service configuration inferred from a sample file."""

import argparse
import json
import re
from typing import Any

from streamcredal.cli import file_options
from streamcredal.cli.notices import notify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_options.add_arguments(parser)


def _toml(value: Any) -> str:
    # JSON's strings and lists are TOML's, but for DEL; and `${NAME}` must stay text.
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return re.sub(r"\$\{\w+(:-[^}]*)?\}", r"$\g<0>", text)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name).replace("$${", "${")


def main(arguments: argparse.Namespace) -> None:
    from streamcredal.files.columns import NominalColumn
    from streamcredal.files.tables import open_table

    with open_table(arguments.file, file_options.file_options(arguments)) as table:
        for _ in table.chunks():
            pass
    nominal = {
        name: sorted(cleaner.spellings.values(), key=str)
        for name, cleaner in table.cleaners.items()
        if isinstance(cleaner, NominalColumn)
    }
    if table.empty:
        notify(
            f"Left out, as the sample has no value in them: {', '.join(map(repr, table.empty))}."
        )
    lines = [
        "[kafka]",
        'bootstrap_servers = "127.0.0.1:9092"',
        'group = "streamcredal"',
        'records = "patients"',
        "\n[records]",
        f"id = {_toml(table.id or 'id')}",
        f"target = {_toml(table.target)}",
        f"classes = {_toml(table.classes)}",
        f"numeric = {_toml([name for name in table.cleaners if name not in nominal])}",
        *[f"missing = {_toml(arguments.missing)}"] * bool(arguments.missing),
        "\n[records.nominal]  # a value that is not listed is refused; [] accepts any",
        *(f"{_key(name)} = {_toml(values)}" for name, values in nominal.items()),
        "\n[model]",
        "s = 1.0",
    ]
    print("\n".join(lines))
