"""The monitor's routes: the page, its figures, and Prometheus metrics."""

from collections.abc import Iterator
from typing import Any

import msgspec
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from streamcredal.monitor.events import FEATURE_PROBLEMS
from streamcredal.monitor.live import Live
from streamcredal.report import dashboard
from streamcredal.service.web import metric, metrics_route
from streamcredal.tally import CLASS_FIGURES, FIGURES


def routes(live: Live) -> list[Route]:
    def figures(_: Any) -> Response:
        body = msgspec.json.encode(live.snapshot())
        return Response(body, media_type="application/json", headers={"Cache-Control": "no-store"})

    def collect() -> list[Any]:
        with live.lock:
            return list(_metrics(live))

    page = dashboard.live_page()
    return [
        Route("/", lambda _: HTMLResponse(page)),
        Route("/figures.json", figures),
        Route("/health", lambda _: PlainTextResponse(live.state, 503 if live.trouble else 200)),
        metrics_route(collect),
        *(
            Route(f"/{path.name}", lambda _, path=path: FileResponse(path))
            for path in dashboard.scripts()
        ),
    ]


def _metrics(live: Live) -> Iterator[Any]:
    tracker = live.tracker
    spans = {"window": tracker.recent(), "start": tracker.total()}
    for name, meaning in FIGURES.items():
        values = {since: getattr(span.tally, name) for since, span in spans.items()}
        yield metric(name, f"{meaning.capitalize()}.", values, "since")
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
    active = {(alert.kind, alert.feature): 1 for alert in tracker.alerts.active}
    yield metric("answers_total", "Answers, by their number of classes.", sizes, "size")
    yield metric("indeterminate_ratio", "The window's commonest sets of several.", sets, "classes")
    yield metric("alert_active", "1 while an alert lasts.", active, "kind", "feature")
    yield metric("alerts_total", "Alerts raised.", tracker.alerts.raised, "kind")
    yield metric("dead_letters_total", "Refused messages.", tracker.dead_letters, "reason")
    yield metric("expired_total", "Records that expired before their label.", tracker.expired)
    yield metric("waiting_records", "Records that wait for a label.", tracker.waiting)
    yield metric("lag_records", "Records that the service has not answered yet.", live.lag)
    yield metric("silence_seconds", "Time since the last reply.", live.silent_seconds)
    yield metric("feed_up", "Whether the replies can be read.", live.trouble is None)
