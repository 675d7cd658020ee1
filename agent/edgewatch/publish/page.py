"""The status page at `/`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from edgewatch.publish.document import overview, render
from edgewatch.snapshot import Health, Snapshot

HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
HISTORY_SHOWN = 10  # entries, until the reader asks for all


@dataclass(frozen=True)
class Controls:
    """What a reader can do about an incident."""

    broker: str
    requests: bool  # the agent obeys them
    buttons: bool  # also from the page
    login: bool = False  # the broker wants one
    undo: bool = False  # there is a checkpoint


def render_page(snapshot: Snapshot, health: Health, history: dict[str, Any], controls: Controls) -> bytes:
    """The page. It keeps itself up to date by fetching its own address again."""
    data: dict[str, Any] = overview(snapshot, health) | {"history": history, "controls": controls}
    data["summaries"] = {
        event.id: {
            "text": snapshot.summaries.get(event.id, event.summary),
            "live": event.id in snapshot.summaries,
        }
        for event in snapshot.incidents
    }
    return render(health.name, data["status"]["summary"], data, ("actions.js", "history.js", "page.js"))
