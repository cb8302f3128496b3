"""What a saved report was made from, and when."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from streamcredal import __version__
from streamcredal.classifiers.settings import SETTINGS, Form

CLASSIFIER_NAMES = {
    "calibrated": "the calibrated credal classifier",
    "ncc": "the naive credal classifier (NCC)",
    "naive-bayes": "naive Bayes",
    "robust-bayes": "the robust Bayes classifier (RoC)",
}


@dataclass(frozen=True)
class Provenance:
    file: str
    target: str
    classifiers: dict[str, dict[str, Any]]  # each one's settings, by its kind
    made: datetime = field(default_factory=lambda: datetime.now().astimezone())

    def facts(self) -> list[tuple[str, str]]:
        classifiers = [
            fact
            for kind, settings in self.classifiers.items()
            for fact in (("Classifier", CLASSIFIER_NAMES[kind]), ("Settings", _listed(settings)))
        ]
        return [
            ("File", self.file),
            ("Target", self.target),
            *classifiers,
            ("Version", f"streamcredal {__version__}"),
            ("Made", f"{self.made:%Y-%m-%d %H:%M %Z}"),
        ]


def _listed(settings: dict[str, Any]) -> str:
    """List the settings that are in force, but for those that only describe the table."""
    return ", ".join(
        f"{name} = {value}"
        for name, value in settings.items()
        if value is not None and SETTINGS[name].form is not Form.RECORDS
    )
