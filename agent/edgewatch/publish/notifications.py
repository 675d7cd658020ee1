"""What notifications say."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from edgewatch.events import Event, utc
from edgewatch.publish.actions import Action

LATE = 120.0  # seconds after which a notification says when it was written
LISTED = 8  # notifications that a digest spells out
LONGEST_LINE = 200  # characters of each of those
KINDS = "success", "info", "warning", "failure"  # Apprise's, from the least urgent


@dataclass(frozen=True)
class Notification:
    time: float
    kind: str
    title: str  # never holds a user's text, since it becomes a header
    body: str

    def body_at(self, time: float) -> str:
        return self.body if abs(time - self.time) < LATE else f"{_clock(self.time)}: {self.body}"


def of_event(event: Event) -> Notification | None:
    """There is one when an incident is raised, and one when it ends."""
    if event.state == "updated":
        return None
    # Not every `cleared` is a repair: a mute or `relearn` also ends an incident.
    kind = "failure" if event.open else "info"
    return Notification(
        event.time, kind, f"{event.type} {event.state}", f"{event.summary}\nIncident {event.id}"
    )


def of_action(action: Action) -> Notification:
    return Notification(action.time, "warning", f"{action.command} requested", f"{action.summary}.")


def of_test(time: float) -> Notification:
    return Notification(time, "info", "test alert", "This is a test. Alerts will reach you this way.")


def digest(notifications: Sequence[Notification], time: float) -> Notification:
    """Many in one. If not all fit, it spells out the most urgent ones, in their order."""
    places = sorted(range(len(notifications)), key=lambda k: -KINDS.index(notifications[k].kind))[:LISTED]
    lines = [
        f"{_clock(each.time)}, {each.title}: {_shortened(each.body)}"
        for each in (notifications[k] for k in sorted(places))
    ]
    if rest := len(notifications) - len(lines):
        lines.append(f"And {rest:,} more.")
    lines.append("`edgewatch history` lists them all, and `edgewatch status` what is still open.")
    kind = notifications[places[0]].kind
    return Notification(time, kind, f"{len(notifications):,} notifications", "\n".join(lines))


def _shortened(body: str) -> str:
    line = body.replace("\n", " ")
    return line if len(line) <= LONGEST_LINE else line[: LONGEST_LINE - 1] + "…"


def _clock(time: float) -> str:
    return f"{utc(time):%Y-%m-%d %H:%M} UTC"
