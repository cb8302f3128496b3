"""A flag for each of the classifiers' settings."""

import argparse
from typing import TYPE_CHECKING, Any

from streamcredal.classifiers.settings import KINDS, SETTINGS, Form, check_feature_names, from_text
from streamcredal.errors import InputError

if TYPE_CHECKING:
    from streamcredal.files.tables import OpenTable

_FLAGS: dict[Form, dict[str, Any]] = {
    Form.NUMBER: {"metavar": "X"},
    Form.WHOLE: {"metavar": "N"},
    Form.WORD: {"metavar": "WORD"},
    Form.SWITCH: {"action": argparse.BooleanOptionalAction},
    Form.FEATURES: {"action": "append", "nargs": "?", "const": "all", "metavar": "COL"},
    Form.BY_CLASS: {"action": "append", "metavar": "CLASS=X"},
}


def add_arguments(parser: argparse.ArgumentParser, classifier: bool = True) -> None:
    add = parser.add_argument_group(
        "the model's settings",
        "A flag that takes COL or CLASS may be repeated; with no COL it means every column. "
        "The value none takes a saved model's setting away.",
    ).add_argument
    if classifier:
        add(
            "--classifier",
            choices=KINDS,
            help="default: a saved model's own, or ncc under a flag marked NCC, or else calibrated",
        )
    for name, setting in SETTINGS.items():
        if setting.meaning:
            add(_flag(name), *setting.aliases, help=setting.meaning, **_FLAGS[setting.form])


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def given(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the flags that were given, as typed."""
    typed = vars(arguments)
    return {n: typed[n] for n in SETTINGS if SETTINGS[n].meaning and typed[n] is not None}


def settings_for(arguments: argparse.Namespace, table: "OpenTable") -> dict[str, Any]:
    """Return the settings that were given, with features named as the table names them."""
    settings = {}
    for name, typed in given(arguments).items():
        value = typed
        if SETTINGS[name].form is Form.BY_CLASS:
            value = _by_class(name, typed)
        elif SETTINGS[name].form is Form.FEATURES:
            none = typed == ["none"] and "none" not in table.features
            value = False if none else "all" in typed or list(table.columns(typed, _flag(name)))
        settings[name] = from_text(name, value)
    check_feature_names(settings, table.features)
    return settings


def _by_class(name: str, typed: list[str]) -> dict[str, str] | str:
    if len(typed) == 1 and "=" not in typed[0]:
        return typed[0]
    if not all("=" in text for text in typed):
        raise InputError(f"write each {_flag(name)} as CLASS=NUMBER")
    return {label: number for label, _, number in (text.rpartition("=") for text in typed)}
