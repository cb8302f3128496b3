"""What a saved report was made from, and when."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from streamcredal import __version__
from streamcredal.classifiers.settings import method_settings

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
            for fact in (("Classifier", CLASSIFIER_NAMES[kind]), ("Settings", _in_force(settings)))
        ]
        return [
            ("File", self.file),
            ("Target", self.target),
            *classifiers,
            ("Version", f"streamcredal {__version__}"),
            ("Made", f"{self.made:%Y-%m-%d %H:%M %Z}"),
        ]


def _in_force(settings: dict[str, Any]) -> str:
    chosen = method_settings(settings).items()
    return ", ".join(f"{name} = {value}" for name, value in chosen if value is not None)
