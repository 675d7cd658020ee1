"""One self-contained HTML file: data as JSON, and the scripts in assets/ that draw it in the browser.

Drawing there keeps the gateway's cost to that of encoding the data. The scripts put users' text only into
text nodes, and the content security policy lets nothing else run and nothing be loaded.
"""

from __future__ import annotations

from base64 import b64encode
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import Any

from edgewatch.publish.topics import edges, encode, status
from edgewatch.snapshot import Health, Snapshot

ASSETS = Path(__file__).with_name("assets")
SHARED = ("dom.js", "patch.js", "labels.js", "layout.js", "graph.js", "parts.js", "incident.js")


def overview(snapshot: Snapshot, health: Health) -> dict[str, Any]:
    """What both the page and the report show of a snapshot."""
    return {"status": status(snapshot, health), "sensors": snapshot.sensors, "edges": edges(snapshot)}


def render(title: str, summary: str, data: dict[str, Any], scripts: tuple[str, ...]) -> bytes:
    """A document that `scripts` draw from `data`. A browser without scripts shows `summary`."""
    head, script = _frame(scripts)
    text = (
        f"<title>{escape(title)} · edgewatch</title></head><body>"
        f"<noscript><h1>{escape(title)}</h1><p>{escape(summary)}</p>"
        "<p>Allow JavaScript to see the rest.</p></noscript>"
        '<script id="data" type="application/json">'
    )
    return b"".join((head, text.encode(), encode(data).replace(b"<", rb"\u003c"), b"</script>", script))


@cache
def _frame(scripts: tuple[str, ...]) -> tuple[bytes, bytes]:
    """All that comes before the title, and all that comes after the data."""
    style, script = _read("style.css"), _read(*SHARED, *scripts)
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
    )
    head = (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><style>{style}</style>'
    )
    return head.encode(), f'<script type="module">{script}</script></body></html>'.encode()


def _read(*names: str) -> str:
    return "\n".join((ASSETS / name).read_text("utf-8") for name in names)


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
