"""The page of set size over time: live, or as one self-contained file."""

import base64
import hashlib
import html
import importlib.util
import json
from pathlib import Path
from string import Template
from typing import Any

_STATIC = Path(__file__).with_name("static")


def scripts() -> list[Path]:
    """Return plotly.js, from the plotly package, and the page's own script."""
    plotly = importlib.util.find_spec("plotly")
    assert plotly is not None
    assert plotly.origin is not None
    return [Path(plotly.origin).parent / "package_data" / "plotly.min.js", _STATIC / "dashboard.js"]


def _static(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def page(title: str, body: str, allowed: str = "'none'") -> str:
    """Wrap HTML in a document that can run only the `allowed` scripts, and load nothing else."""
    return Template(_static("page.html")).substitute(
        title=html.escape(title), style=_static("page.css"), body=body, allowed=allowed
    )


def live_page() -> str:
    tags = "".join(f'<script src="{path.name}"></script>' for path in scripts())
    return page("streamcredal monitor", _static("dashboard.html") + tags, "'self'")


def report_page(title: str, snapshot: dict[str, Any]) -> str:
    data = json.dumps({"title": title, **snapshot}).replace("<", "\\u003c")
    sources = [path.read_text(encoding="utf-8") for path in scripts()]
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in sources)
    tags = f'<script type="application/json" id="figures">{data}</script>'
    tags += "".join(f"<script>{source}</script>" for source in sources)
    return page(title, _static("dashboard.html") + tags, " ".join(f"'sha256-{d}'" for d in digests))
