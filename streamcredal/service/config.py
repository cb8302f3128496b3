"""The service's configuration file, and the model that it describes."""

import hashlib
import os
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from streamcredal.classifiers import NaiveCredalClassifier
from streamcredal.classifiers.settings import as_spelt
from streamcredal.counts.counts import Growth
from streamcredal.counts.state import NumericState, State, restore_state
from streamcredal.counts.values import label_key
from streamcredal.errors import InputError

RETRACT = "retract"  # the field that makes a message a retraction

Value = str | int | float | bool
Positive = Annotated[int, msgspec.Meta(gt=0)]
Topic = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,230}$")]


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Kafka(Section):
    bootstrap_servers: str | list[str] = "127.0.0.1:9092"
    group: Topic = "streamcredal"
    records: Topic = "patients"
    predictions: Topic | None = None
    dead_letters: Topic | None = None
    state: Topic | None = None
    waiting: Topic | None = None
    replication_factor: int = -1  # the broker's default
    patience_seconds: Positive = 60
    client_log: Literal["off", "error", "warning"] = "off"
    client: dict[str, Any] = {}

    def topic(self, role: str) -> str:
        return getattr(self, role) or f"{self.group}.{role}"

    def __post_init__(self) -> None:
        roles = ("records", "predictions", "dead_letters", "state", "waiting")
        if len(set(map(self.topic, roles))) < len(roles):
            raise ValueError(f"the topics for {', '.join(roles)} must all differ")


class Records(Section):
    target: str
    classes: list[Value]
    id: str = "id"
    numeric: list[str] = []
    nominal: dict[str, list[Value]] = {}
    missing: list[str] = []
    retired: list[str] = []

    @property
    def features(self) -> dict[str, list[Value] | None]:
        """Each feature's declared values, or None if it is numeric."""
        return {**dict.fromkeys(self.numeric), **self.nominal}

    def __post_init__(self) -> None:
        names = [RETRACT, self.id, self.target, *self.numeric, *self.nominal, *self.retired]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"{repeated[0]!r} has two roles")
        if not self.features:
            raise ValueError("no numeric or nominal feature is listed")
        if len(set(map(label_key, self.classes))) < len(self.classes):
            raise ValueError("two classes differ at most in letter case")


class Model(Section):
    s: float = 1.0
    warm_up: int = 100
    max_features: int | None = None
    criterion: str = "credal"
    alpha: float = 0.0
    missing_at_random: bool | list[str] = False
    worst_case_missing: bool | list[str] = False
    costs: dict[str, float] | None = None
    coverage: float | None = None
    start: str | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {k: v for k, v in msgspec.structs.asdict(self).items() if k != "start"}


class Service(Section):
    waiting_days: Annotated[float, msgspec.Meta(gt=0)] = 400
    max_waiting: Positive = 1_000_000
    remembered_ids: Positive = 1_000_000
    stop_when_refused: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.95
    explain: bool = False
    metrics_host: str = "127.0.0.1"
    metrics_port: Annotated[int, msgspec.Meta(ge=0, lt=2**16)] | None = None


class Config(Section):
    records: Records
    kafka: Kafka = msgspec.field(default_factory=Kafka)
    model: Model = msgspec.field(default_factory=Model)
    service: Service = msgspec.field(default_factory=Service)

    @property
    def digest(self) -> str:
        """A short hash of all that decides the answers."""
        return digest_of([self.records, self.model.settings])

    def new_model(self, state: State | None = None) -> NaiveCredalClassifier:
        """Make the configured model, holding `state` if given, or say why that does not fit."""
        records = self.records
        settings = as_spelt(self.model.settings, records.features, records.classes)
        model = NaiveCredalClassifier(
            classes=records.classes, nominal_attributes=records.nominal, **settings
        )
        if state is not None:
            kept = [f for f in state.features if self.keeps(f.name, isinstance(f, NumericState))]
            restore_state(model.counts, msgspec.structs.replace(state, features=kept))
        unlearnt = [name for name in records.numeric if name not in model.counts.positions]
        model.counts.grow(Growth(features=dict.fromkeys(unlearnt)))
        return model

    def keeps(self, feature: str, numeric: bool) -> bool:
        """Say whether a learnt feature is still wanted, or raise if its counts no longer fit."""
        records = self.records
        if feature in records.retired:
            return False
        if feature in (records.numeric if numeric else records.nominal):
            return True
        raise InputError(
            f"feature {feature!r} was learnt as {'numeric' if numeric else 'nominal'}, but is not "
            "listed so under [records]; list it again, or name it in `retired` to drop its counts"
        )


def digest_of(settings: object) -> str:
    return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()[:12]


def load_config(path: str | os.PathLike[str]) -> Config:
    """Read a TOML configuration. An unknown key is an error; `${NAME}` reads the environment."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        config = msgspec.convert(_expanded(tomllib.loads(text)), Config, strict=False)
        config.new_model()
    except ValueError as error:  # msgspec, tomllib and the model all raise these
        raise InputError(f"{path}: {str(error).replace('`$.', '`')}") from None
    if config.model.start:
        config.model.start = str(Path(path).parent / config.model.start)
    return config


def _expanded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return (
        re.sub(r"\$?\$\{(\w+)(?::-([^}]*))?\}", _variable, value)
        if isinstance(value, str)
        else value
    )


def _variable(match: re.Match[str]) -> str:
    if match[0].startswith("$$"):
        return match[0][1:]
    value = os.environ.get(match[1], match[2])
    if value is None:
        raise ValueError(f"the environment variable {match[1]} is not set")
    return value
