"""Gives each event its `seq`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from edgewatch.events import Event


@dataclass
class EventSequence:
    last: int = 0  # the last number given out
    open: dict[str, int] = field(default_factory=dict)  # the number of each open incident's latest event

    def number(self, events: list[Event]) -> list[Event]:
        events = [replace(event, seq=seq) for seq, event in enumerate(events, self.last + 1)]
        self.last += len(events)
        for event in events:
            self.open[event.id] = event.seq
            if not event.open:
                del self.open[event.id]
        return events

    def recall(self, event: Event) -> Event:
        """An open incident's latest event, with the number that it was given."""
        return replace(event, seq=self.open.get(event.id, event.seq))
