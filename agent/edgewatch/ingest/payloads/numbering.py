"""Tells an `id` that numbers the messages from one that numbers the devices which share a topic."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass, field

from edgewatch.ingest.payloads.limits import MAX_REMEMBERED
from edgewatch.ingest.payloads.values import read_stamp

# Devices that are polled in order also give rising ids, until their round ends. Taking them for one device
# would mix their values, so a run must be longer than a round in both ways.
RISES = 256  # more than a field bus has addresses
SECONDS = 600.0
# Beside a device's own address, a short run will do until an id comes again. Low ids are channels.
RISES_BESIDE_ADDRESS = 2
LAST_CHANNEL = 16

_BASE_32 = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_TIMED = re.compile(
    rf"([0-9a-f]{{8}})[0-9a-f]{{16}}|(0[{_BASE_32}]{{9}})[{_BASE_32}]{{16}}|(?:.*\D)??(\d{{10,19}})(?:\D.*)?"
)
_DIGITS = str.maketrans(_BASE_32, "0123456789abcdefghijklmnopqrstuv")


def time_in_id(text: str) -> float | None:
    """When an id was made, if it is a MongoDB ObjectId or a ULID, or has a Unix time in it.

    >>> time_in_id("pump-1780000000500"), time_in_id("pump-17")
    (1780000000.5, None)
    """
    if not (10 <= len(text) <= 64 and (found := _TIMED.fullmatch(text))):
        return None
    return read_stamp(int(found[1], 16) if found[1] else found[3] or int(found[2].translate(_DIGITS), 32))


@dataclass
class Numbering:
    """`runs` has, for each place that is undecided, its last id, how often it has risen, and since when."""

    runs: dict[str, tuple[int, int, float]] = field(default_factory=dict)
    counting: set[str] = field(default_factory=set)  # for good, since a counter restarts with its device
    presumed: dict[str, bool] = field(default_factory=dict)  # to count, after a short run; False for good

    def is_presumed(self, place: str) -> bool:
        return self.presumed.get(place, False)

    def note(self, place: str, number: int, time: float, addressed: bool = False) -> None:
        """Take in an id. It is `addressed` if a device's own address stands beside it."""
        last, rises, since = self.runs.get(place) or (number, 0, time)
        if (
            addressed
            and place in self.runs
            and (place in self.presumed or len(self.presumed) < MAX_REMEMBERED)
        ):
            if number <= last:
                self.presumed[place] = False
            elif number == last + 1 > LAST_CHANNEL and rises + 1 >= RISES_BESIDE_ADDRESS:
                self.presumed.setdefault(place, True)
        if number <= last:
            rises, since = -1, time
        if rises + 1 >= RISES and time - since >= SECONDS and len(self.counting) < MAX_REMEMBERED:
            self.counting.add(place)
            del self.runs[place]
            return
        if len(self.runs) >= MAX_REMEMBERED and place not in self.runs:
            self.runs.clear()
        self.runs[place] = number, rises + 1, since

    def is_superseded(self, name: str, names: Container[str]) -> bool:
        """Whether a name still has a message's number in it, and `names` has the same one without."""
        levels = name.split("/")
        for k, level in enumerate(levels):
            if level.isdecimal() and (plain := "/".join(levels[:k] + levels[k + 1 :])) in names:
                places = {"/".join(plain.split("/")[:end]) for end in range(k, len(levels))}
                if not places.isdisjoint(self.counting) or any(map(self.is_presumed, places)):
                    return True
        return False
