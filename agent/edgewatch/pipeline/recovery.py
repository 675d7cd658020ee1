"""After a crash, the saved model is older than the events that were published."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from edgewatch.events import Event
from edgewatch.pipeline.roster import Roster


def adopt(roster: Roster, time: float, events: Sequence[Event]) -> None:
    """Make the open incidents agree with the latest event of each. The model has come as far as `time`."""
    changes = [event for event in events if event.type == "change"]
    for group in roster.groups.values():
        # A model cannot follow an incident of sensors that joined after it was saved.
        own, names = [event for event in changes if event.group == group.name], set(group.sampler.names)
        group.monitor.adopt([e for e in own if not e.open or any(s.name in names for s in e.sensors)])
        if any(event.time > time for event in events):  # then the open tick is older than they are
            group.sampler.take()
            group.pending = False
    roster.silences.adopt(time, [event for event in events if event.type == "silence"], roster.samplers)
    taken = {event.id for event in roster.incidents + roster.events}
    for event in changes:
        if event.open and event.id not in taken:
            summary = "The model that raised this incident is gone, and a new one is learning"
            roster.events.append(replace(event, state="cleared", summary=summary))
