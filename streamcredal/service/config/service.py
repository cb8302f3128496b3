"""The `[service]` section."""

from typing import Annotated

import msgspec

from streamcredal.service.config.section import Positive, Section

Days = Annotated[float, msgspec.Meta(ge=0)]


class Service(Section):
    waiting_days: Annotated[float, msgspec.Meta(gt=0)] = 400
    max_waiting: Positive = 1_000_000
    open_days: Days = 30  # for further results of a learnt case that lacks some
    keep_cases_days: Days = 0
    forget_after_days: Days = 0
    max_kept: Positive | None = None  # see `kept_room`
    remembered_ids: Positive = 1_000_000
    stop_when_refused: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.95
    explain: bool = False
    next_tests: bool = False
    test_costs: dict[str, Annotated[float, msgspec.Meta(ge=0)]] = {}
    metrics_host: str = "127.0.0.1"
    metrics_port: Annotated[int, msgspec.Meta(ge=0, lt=2**16)] | None = None

    @property
    def keeps_cases(self) -> bool:
        """Whether every learnt case is stored, and not only those that lack results."""
        return bool(self.keep_cases_days or self.forget_after_days)

    @property
    def kept_days(self) -> float:
        """For how long after its last change a learnt case is stored."""
        return self.forget_after_days or self.keep_cases_days or self.open_days

    @property
    def kept_room(self) -> int:
        """How many learnt cases are stored. A backlog of them must not fill the memory unasked."""
        return self.max_kept or (1_000_000 if self.keeps_cases else 100_000)

    def __post_init__(self) -> None:
        if 0 < self.keep_cases_days < self.forget_after_days:
            raise ValueError(
                "keep_cases_days is less than forget_after_days, but a case must be stored until "
                "it is forgotten; raise it, or leave it out"
            )
