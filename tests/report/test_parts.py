"""The parts that the pages share, filled with the worst that a table can bring."""

import pytest

from streamcredal.report import charts, pages
from streamcredal.report.charts import Chart, Series
from streamcredal.report.pages import Cell, Table
from tests.browsing import HOSTILE, PHONE, assert_readable_everywhere, layout_faults, rows_of

SAMPLE = """{% extends "page.html" %}{% import "parts.html" as parts %}{% block body %}<main>
{% for table in tables %}<section>{{ parts.table("t" ~ loop.index, table) }}</section>{% endfor %}
{% for chart in charts %}<section>{{ parts.chart("c" ~ loop.index, chart) }}</section>{% endfor %}
</main>{% endblock %}"""
NAMES = [*HOSTILE, "a_very_long_name_" * 12]


def sample_page():
    figure = Cell("100.0%", "99.1% to 100.0%", 0.7)
    tables = [
        Table(["class", *["sensitivity"] * n], [[name, *[figure] * n] for name in NAMES], [1])
        for n in (2, 5, 9)
    ]
    drawn = [
        Chart(
            charts.count_axis("records", n),
            charts.set_size_axis(top),
            [
                Series(
                    HOSTILE[0],
                    [(1, top), (n / 2, 1.1), (n, 1.2)],
                    ranges=[(1, 1, top), (n, 1, 1.4)],
                )
            ],
            [n / 3],
        )
        for n, top in ((1, 1), (999_999, 24), (49_000_000, 1000))
    ]
    dots = Series("seen", [(0.5, 0.4), (0.9, 1)], ranges=[(0.5, 0.2, 0.6)], dots=True)
    drawn.append(Chart(charts.share_axis("said"), charts.share_axis("right"), [dots]))
    drawn.append(Chart(charts.count_axis("records", 0), charts.share_axis("right"), []))
    template = pages._environment().from_string(SAMPLE)
    return template.render(title=HOSTILE[2], tables=tables, charts=drawn)


def test_the_parts_can_be_read_on_any_screen_and_on_paper(page):
    page.set_content(sample_page())
    assert_readable_everywhere(page)
    assert [row[0] for row in rows_of(page, "t3")] == NAMES
    assert page.inner_text("#c5") == "Waiting for data."
    grounds = []
    for scheme, media in (("light", "screen"), ("dark", "screen"), ("dark", "print")):
        page.emulate_media(color_scheme=scheme, media=media)
        grounds.append(
            page.locator("section").first.evaluate("s => getComputedStyle(s).background")
        )
    assert grounds[0] == grounds[2] != grounds[1]


@pytest.mark.parametrize(
    ("style", "fault"),
    [
        ("td { font-size: 6px }", "tiny"),
        ("th { overflow-wrap: normal !important }", "cut off"),
        ("th { display: block; width: 1em; min-width: 0 !important }", "squeezed"),
        (".plot { width: 40px }", "labels collide"),
    ],
)
def test_the_check_of_layout_sees_each_fault(page, style, fault):
    page.set_content(sample_page())
    page.add_style_tag(content=style)
    assert any(found.startswith(fault) for found in layout_faults(page, PHONE))


def test_a_line_breaks_where_there_is_no_value():
    line = Series("coverage", [(0, 1), (1, 0.5), (2, None), (4, 0)])
    chart = Chart(charts.count_axis("records", 4), charts.share_axis("share"), [line])
    assert chart.path(line) == "M0,0L25,50h0M100,100h0"
    assert [*chart.readings()][1] == (12.5, 25, "records: 1\ncoverage: 50.0%")
