"""The history: the latest incidents with their steps, and the latest actions. It holds no samples."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from edgewatch.events import Event, iso
from edgewatch.publish.actions import Action
from edgewatch.publish.topics import encode

KEPT = 1000  # incidents, and as many actions
STEPS = 12  # of an incident: the first, and the latest ones
NAMES = 20  # of an incident's sensors
PART_BYTES = 80_000  # and one entry make a response; some brokers take no message above 128 KiB


@dataclass(frozen=True)
class Step:
    time: float
    state: str
    summary: str


@dataclass(frozen=True)
class PastIncident:
    id: str
    type: str
    onset: float
    raised: float
    sensors: tuple[str, ...] = ()  # all that it has named, in the order in which it did
    steps: tuple[Step, ...] = ()
    steps_left_out: int = 0

    @property
    def open(self) -> bool:
        return self.steps[-1].state in ("raised", "updated")

    def after(self, event: Event) -> PastIncident:
        steps = (*self.steps, Step(event.time, event.state, event.summary))
        names = dict.fromkeys([*self.sensors, *(suspect.name for suspect in event.sensors)])
        excess = max(0, len(steps) - STEPS)
        return replace(
            self,
            onset=event.onset,
            sensors=tuple(names)[:NAMES],
            steps=(steps[0], *steps[1 + excess :]),
            steps_left_out=self.steps_left_out + excess,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "state": self.steps[-1].state,
            "onset": iso(self.onset),
            "raised": iso(self.raised),
            "ended": None if self.open else iso(self.steps[-1].time),
            "summary": self.steps[0].summary,
            "steps": [{**vars(step), "time": iso(step.time)} for step in self.steps],
        }


@dataclass
class History:
    """Entries are numbered as they come, so their order does not depend on the clock."""

    entries: dict[int, PastIncident | Action] = field(default_factory=dict)  # oldest first
    seq: int = 0  # of the latest event that it has

    @classmethod
    def of(cls, incidents: dict[int, PastIncident], actions: dict[int, Action], seq: int) -> History:
        entries: dict[int, PastIncident | Action] = {**incidents, **actions}
        return cls({number: entries[number] for number in sorted(entries)}, seq)

    @property
    def incidents(self) -> dict[int, PastIncident]:
        return {number: entry for number, entry in self.entries.items() if isinstance(entry, PastIncident)}

    @property
    def actions(self) -> dict[int, Action]:
        return {number: entry for number, entry in self.entries.items() if isinstance(entry, Action)}

    def record(self, events: Iterable[Event]) -> None:
        incidents = self.incidents
        numbers = {incident.id: number for number, incident in incidents.items()}
        for event in events:
            number = numbers.setdefault(event.id, self._next_number())
            raised = event.time if event.raised is None else event.raised
            earlier = incidents.get(number) or PastIncident(event.id, event.type, event.onset, raised)
            self.entries[number] = incidents[number] = earlier.after(event)
            self.seq = max(self.seq, event.seq)
        ended_first = sorted(incidents, key=lambda number: incidents[number].open)
        for number in ended_first[:-KEPT]:
            del self.entries[number]

    def add(self, action: Action) -> None:
        self.entries[self._next_number()] = action
        for number in list(self.actions)[:-KEPT]:
            del self.entries[number]

    def newest(
        self, before: float = math.inf, most: float = math.inf, room: float = PART_BYTES
    ) -> dict[str, Any]:
        """Entries, newest first, until they fill `room` bytes. `before` in it asks for the next part."""
        part: list[dict[str, Any]] = []
        size = last = 0
        for number, entry in self._older(before):
            if size > room or len(part) == most:
                return {"entries": part, "before": last}
            part.append(entry.to_json())
            size, last = size + len(encode(part[-1])), number
        return {"entries": part, "before": None}

    def _older(self, before: float) -> Iterator[tuple[int, PastIncident | Action]]:
        return ((number, entry) for number, entry in reversed(self.entries.items()) if number < before)

    def _next_number(self) -> int:
        return next(reversed(self.entries), 0) + 1
