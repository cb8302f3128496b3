"""Reading the monitor's page and routes as a user would."""

import re
import urllib.request

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def address_in(process, announcement):
    return re.search(announcement + r" (http://[\d.]+:\d+)", process.await_log(announcement).log)[1]


def fetch(url, **headers):
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=10) as reply:
        return reply.read().decode()


def metrics_at(address):
    lines = (line for line in fetch(f"{address}/metrics").splitlines() if line[0] != "#")
    pairs = (line.removeprefix("streamcredal_").rsplit(" ", 1) for line in lines)
    return {name: float(value) for name, value in pairs}


def expect_status(page, headline, *details):
    expect(page.locator("#status")).to_have_text(headline)
    for detail in details:
        expect(page.locator("#statuses")).to_contain_text(detail)


def expect_count(page, name, count):
    expect(page.locator("#service tr", has_text=name).locator("td")).to_have_text(str(count))


def last_record_drawn(page):
    readings = page.locator("#by-record rect title").all_text_contents()
    return int(re.search(r"[\d,]+", readings[-1])[0].replace(",", "")) if readings else 0


def bins_of(guesses):
    """Give the table behind the reliability plot, from pairs of probability and being right."""
    rows = []
    for tenth in range(10):
        held = [g for g in guesses if min(int(10 * round(g[0], 3) + 1e-9), 9) == tenth]
        if held:
            rows.append((len(held), f"{sum(right for _, right in held) / len(held):.1%}"))
    return rows


def bins_shown(page):
    labels = page.locator("#guesses tbody th .hint").all_text_contents()
    right = page.locator("#guesses td:last-child").all_text_contents()
    counts = [int(re.sub(r"\D", "", text)) for text in labels]
    return list(zip(counts, right, strict=True))
