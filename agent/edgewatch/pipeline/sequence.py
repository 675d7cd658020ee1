"""Gives each event its `seq` and `raised`, and remembers how the latest incidents ended."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from edgewatch.events import Event

ENDINGS = 200  # that are remembered


@dataclass
class EventSequence:
    last: int = 0  # the last number given out
    open: dict[str, int] = field(default_factory=dict)  # the number of each open incident's latest event
    ended: dict[str, tuple[str, float]] = field(default_factory=dict)  # state and time, oldest first
    raised: dict[str, float] = field(default_factory=dict)  # of both; a mute can delay the first event

    def number(self, events: list[Event]) -> list[Event]:
        numbered = []
        for event in events:
            self.last += 1
            first = self.raised.get(event.id, event.time if event.state == "raised" else event.raised)
            numbered.append(replace(event, seq=self.last, raised=first))
            self.note(numbered[-1:])
        return numbered

    def note(self, events: Iterable[Event]) -> None:
        """Take in events that have their numbers."""
        for event in events:
            self.open.pop(event.id, None)
            self.ended.pop(event.id, None)
            if event.raised is not None:
                self.raised[event.id] = event.raised
            if event.open:
                self.open[event.id] = event.seq
            else:
                self.ended[event.id] = event.state, event.time
            if len(self.ended) > ENDINGS:
                del self.ended[oldest := next(iter(self.ended))]
                self.raised.pop(oldest, None)

    def recall(self, event: Event) -> Event:
        """An open incident's latest event, as it was published."""
        seq, raised = self.open.get(event.id, event.seq), self.raised.get(event.id, event.raised)
        return replace(event, seq=seq, raised=raised)
