"""The read-only status page at `/`."""

from __future__ import annotations

from edgewatch.publish.document import overview, render
from edgewatch.snapshot import Health, Snapshot

HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def render_page(snapshot: Snapshot, health: Health) -> bytes:
    """The page. It keeps itself up to date by fetching its own address again."""
    data = overview(snapshot, health)
    data["connected"] = health.connected
    return render(health.name, data["status"]["summary"], data, ("page.js",))
