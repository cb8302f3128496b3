"""The monitor's routes: the page, its figures, and Prometheus metrics."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from streamcredal.monitor.alerts import Alert
from streamcredal.monitor.events import FEATURE_PROBLEMS
from streamcredal.monitor.live import Live
from streamcredal.monitor.spans import Span
from streamcredal.monitor.status import CATCHING_UP, stuck_partitions
from streamcredal.monitor.view import live_page
from streamcredal.service.web import metric, metrics_route
from streamcredal.tally import CLASS_FIGURES, FIGURES

_FRESH = {"Cache-Control": "no-store"}
_SCRIPT = Path(__file__).with_name("refresh.js")


def routes(live: Live) -> list[Route]:
    def figures(_: Any) -> Response:
        body = msgspec.json.encode(live.snapshot())
        return Response(body, media_type="application/json", headers=_FRESH)

    def collect() -> list[Any]:
        with live.lock:
            return list(_metrics(live))

    def health(_: Any) -> Response:
        return PlainTextResponse(live.statuses()[0].state, 503 if live.trouble else 200)

    return [
        Route("/", lambda _: HTMLResponse(live_page(live.snapshot()), headers=_FRESH)),
        Route("/figures.json", figures),
        Route("/health", health),
        metrics_route(collect),
        Route(f"/{_SCRIPT.name}", lambda _: FileResponse(_SCRIPT)),
    ]


def _active_alerts(alerts: list[Alert]) -> Any:
    family = metric("alert_active", "1 while an alert lasts.", {})
    for alert in alerts:
        of_class = {} if alert.label is None else {"class": str(alert.label)}
        family.add_sample(
            family.name, {"kind": alert.kind, "feature": alert.feature, **of_class}, 1
        )
    return family


def _metrics(live: Live) -> Iterator[Any]:
    tracker, group = live.tracker, live.group
    learnt, waiting = live.learnt_and_waiting
    # While earlier replies are read, or none can be, the window is not the latest answers.
    is_current = live.trouble is None and live.told is not CATCHING_UP
    spans = {"window": tracker.recent() if is_current else Span(), "start": tracker.total()}
    for name, meaning in FIGURES.items():
        values = {since: getattr(span.tally, name) for since, span in spans.items()}
        yield metric(name, f"{meaning.capitalize()}.", values, "since")
    labels = {since: span.tally.scored.total() for since, span in spans.items()}
    yield metric("scored_records", "The labels behind the figures that need them.", labels, "since")
    classes = {
        (str(label), since): span.tally.of_class(label)
        for label in spans["start"].tally.class_scored
        for since, span in spans.items()
    }
    for name, meaning in CLASS_FIGURES.items():
        by_class = {key: row[name] for key, row in classes.items()}
        yield metric(f"class_{name}", f"{meaning.capitalize()}.", by_class, "class", "since")
    scored = {key: row["scored"] for key, row in classes.items()}
    yield metric("class_scored_records", "A class's labelled records.", scored, "class", "since")
    for kind, problem in FEATURE_PROBLEMS.items():
        shares = {
            (name, since): span.problem_share(kind, name)
            for name in spans["start"].features_with(kind)
            for since, span in spans.items()
            if span.records
        }
        yield metric(
            f"feature_{kind}_ratio",
            f"Records in which a feature {problem.phrase}.",
            shares,
            "feature",
            "since",
        )
    sizes = {str(size): count for size, count in sorted(spans["start"].tally.answered.items())}
    sets = {"|".join(map(str, labels)): share for labels, share in tracker.indeterminate_sets()}
    active = tracker.alerts.active
    if not is_current:
        sets, active, learnt, waiting = {}, [], None, None
    yield metric("answers_total", "Answers, by their number of classes.", sizes, "size")
    yield metric("indeterminate_ratio", "The window's commonest sets of several.", sets, "classes")
    yield _active_alerts(active)
    yield metric("alerts_total", "Alerts raised.", tracker.alerts.raised, "kind")
    yield metric("dead_letters_total", "Refused messages.", tracker.dead_letters, "reason")
    yield metric("expired_total", "Records that expired before their label.", tracker.expired)
    yield metric("waiting_records", "Records that wait for a label.", waiting)
    yield metric("learnt_records", "Records that the model holds.", learnt)
    if group:
        stuck = stuck_partitions(group, live.stall_seconds)
        yield metric("workers", "The members of the service's group.", group.workers)
        yield metric("stuck_partitions", "Partitions whose messages are not being read.", stuck)
    yield metric("lag_records", "Records that the service has not answered yet.", live.lag)
    yield metric("silence_seconds", "Time since the last reply.", live.silent_seconds)
    yield metric("feed_up", "Whether the replies can be read.", live.trouble is None)
