"""Watching the answers over time: windows of figures, alerts, the page and Prometheus."""

from streamcredal.monitor.tracker import Tracker

__all__ = ["Tracker"]
