"""Checks of what a reader can see on a page, in a real browser."""

from pathlib import Path

PHONE, DESKTOP, PAPER = 360, 1280, 700  # widths in pixels; the last is A4 within its margins
LEAST_FONT = 12
HOSTILE = ("<script>alert(1)</script>", "=1+1", "</script><img src=x onerror=alert(2)>")

_FIND_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()


def layout_faults(page, width, media="screen"):
    """List the text that is cut off, tiny, squeezed into a sliver, or under other text."""
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    return page.evaluate(_FIND_FAULTS, LEAST_FONT)


def assert_readable_everywhere(page):
    for width, media in ((PHONE, "screen"), (PAPER, "print"), (DESKTOP, "screen")):
        faults = layout_faults(page, width, media)
        assert not faults, f"at {width} px: {faults[:10]}"


def rows_of(page, table):
    """Return a table's body as lists of its cells' texts."""
    return page.locator(f"#{table} tbody tr").evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.textContent.trim().replace(/\\s+/g, ' ')))"
    )
