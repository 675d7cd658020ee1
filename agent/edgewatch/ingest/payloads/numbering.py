"""Tells an `id` that numbers the messages from one that numbers the devices which share a topic."""

from __future__ import annotations

from dataclasses import dataclass, field

# Devices that are polled in order also give rising ids, until their round ends. Taking them for one device
# would mix their values, so a run must be longer than a round in both ways.
RISES = 256  # more than a field bus has addresses
SECONDS = 600.0
MAX_PLACES = 4096


@dataclass
class Numbering:
    """`runs` has, for each place that is undecided, its last id, how often it has risen, and since when."""

    runs: dict[str, tuple[int, int, float]] = field(default_factory=dict)
    counting: set[str] = field(default_factory=set)  # for good, since a counter restarts with its device

    def note(self, place: str, number: int, time: float) -> None:
        last, rises, since = self.runs.get(place) or (number, 0, time)
        if number <= last:
            rises, since = -1, time
        if rises + 1 >= RISES and time - since >= SECONDS and len(self.counting) < MAX_PLACES:
            self.counting.add(place)
            del self.runs[place]
            return
        if len(self.runs) >= MAX_PLACES and place not in self.runs:
            self.runs.clear()
        self.runs[place] = number, rises + 1, since
