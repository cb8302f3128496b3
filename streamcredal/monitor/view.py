"""The live page and the saved report, which are one template filled from a tracker's snapshot."""

from typing import Any

from streamcredal.monitor import plots, tables
from streamcredal.monitor.sentences import alert_sentence, moment, unit_of
from streamcredal.monitor.tracker import Figures
from streamcredal.report.pages import render
from streamcredal.wording import counted


def live_page(figures: Figures) -> str:
    return _page(figures, facts=None, service=tables.service(figures))


def saved_page(title: str, figures: Figures, facts: list[tuple[str, str]]) -> str:
    recent = figures["recent"]["records"]
    alerts = [a | {"text": alert_sentence(a, recent, is_saved=True)} for a in figures["alerts"]]
    return _page(figures | {"title": title, "feed": None, "alerts": alerts}, facts=facts)


def _page(figures: Figures, **more: Any) -> str:
    unit = unit_of(is_saved=not figures["feed"])
    moved, steady = tables.features(figures, unit)
    return render(
        "monitor.html",
        **figures,
        **more,
        unit=unit,
        counted=counted,
        moment=moment,
        tiles=tables.tiles(figures),
        all_are_recent=tables.all_are_recent(figures),
        moved=moved,
        steady=steady,
        class_table=tables.classes(figures, unit),
        set_table=tables.sets(figures),
        size_table=tables.sizes(figures),
        test_table=tables.next_tests(figures),
        guess_table=tables.reliability(figures),
        size_chart=plots.set_size(figures, unit),
        time_chart=plots.set_size_by_time(figures),
        quality_chart=plots.quality(figures, unit),
        guess_chart=plots.reliability(figures),
    )
