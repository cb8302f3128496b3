"""Noticing a sender or a configuration so broken that nearly everything is refused."""

from collections import Counter, deque
from functools import partial

from streamcredal.errors import ServiceError

_JUDGED_MESSAGES = 200
_MEND = "Mend the configuration or the sender"
# A sound sender causes any number of these by sending again what it has sent before.
_REPEATS = frozenset({"already_learnt", "retracted", "not_learnt", "unknown_id"})


class RefusalGuard:
    """Judges the latest messages. Repeats count neither for the sender nor against it."""

    def __init__(self, limit: float, messages: str = "messages", remedy: str = _MEND) -> None:
        self._limit, self._messages, self._remedy = limit, messages, remedy
        self._reasons: deque[str | None] = deque(maxlen=_JUDGED_MESSAGES)
        self.accepted = partial(self._reasons.append, None)  # quicker than a method

    def refused(self, reason: str) -> ServiceError | None:
        """Note a refusal, and return the error to stop with if it is one too many."""
        if reason in _REPEATS:
            return None
        self._reasons.append(reason)
        refused = len(self._reasons) - self._reasons.count(None)
        if not self._limit or refused < self._limit * _JUDGED_MESSAGES:
            return None
        ((commonest, _),) = Counter(filter(None, self._reasons)).most_common(1)
        return ServiceError(
            f"{refused} of the last {len(self._reasons)} {self._messages} were refused, mostly as "
            f"{commonest}. {self._remedy}; or, to turn them all into dead letters, set "
            "stop_when_refused = 0 under [service]"
        )
