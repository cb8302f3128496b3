"""Noticing a loop that keeps going back to its last commit, whatever the error."""

import logging
import time

from streamcredal.service.config.kafka import Kafka
from streamcredal.service.kafka.clients import UnreachableError
from streamcredal.service.kafka.watchdog import Vitals

log = logging.getLogger("streamcredal")

_FAILING_AFTER = 3  # one or two are usual when the group rebalances


class Setbacks:
    """One loop's errors since it last got on. The watchdog misses them: every retry is a beat."""

    def __init__(self, vitals: Vitals, settings: Kafka, group: str) -> None:
        self._vitals, self._settings, self._group = vitals, settings, group
        self.count = 0
        self._first = 0.0
        self._unreported: str | None = None

    def add(self, error: Exception) -> None:
        """Note an error, and raise if they have gone on for longer than the patience."""
        self._vitals.trouble = self._unreported = name = type(error).__name__
        if not self.count:
            self._first = time.monotonic()
        self.count += 1
        if self.count >= _FAILING_AFTER:
            cause = f"{self.count} attempts failed without a commit, the last with {name}"
            self._vitals.failing[self._group] = cause
            if time.monotonic() - self._first > self._settings.patience_seconds:
                raise UnreachableError(self._settings, cause) from None

    def clear(self) -> None:
        self.count = 0
        self._vitals.failing.pop(self._group, None)

    def report(self) -> None:
        """Called after recovery, by when the watchdog has spoken if the broker was lost."""
        if self._unreported and not self._vitals.warned_since_commit:
            log.warning("Went back to the last commit after %s", self._unreported)
            self._vitals.warned_since_commit = True
        self._unreported = None
