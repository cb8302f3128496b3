"""The `[service]` section."""

from typing import Annotated

import msgspec

from streamcredal.service.config.section import Positive, Section


class Service(Section):
    waiting_days: Annotated[float, msgspec.Meta(gt=0)] = 400
    max_waiting: Positive = 1_000_000
    remembered_ids: Positive = 1_000_000
    stop_when_refused: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.95
    explain: bool = False
    metrics_host: str = "127.0.0.1"
    metrics_port: Annotated[int, msgspec.Meta(ge=0, lt=2**16)] | None = None
