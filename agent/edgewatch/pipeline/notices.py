"""What the log and `status` say about the settings' effect on what was learned."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from edgewatch.ingest.rhythm import DAY
from edgewatch.pipeline.dormant import Dormant
from edgewatch.pipeline.roster import Roster

NAMED = 3  # items that a notice spells out
GRACE = 3, 2.0  # ticks and seconds of listening before a name that has not come is warned of


def listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - NAMED:,} more" if len(items) > NAMED else ""
    return ", ".join(items[:NAMED]) + more


def describe(dormant: Dormant, time: float) -> str:
    days = max(1, math.ceil((dormant.until - time) / DAY - 1e-6))
    return f"{dormant.reason}; what was learned is kept for {days} more day{'s' * (days > 1)}"


def notices(roster: Roster, time: float) -> Iterator[str]:
    """A change is told for a day, and the rest for as long as it is true."""
    listening = time - roster.listening_since  # NaN until the first reading
    if not listening > DAY:
        yield from roster.changes
    if abs(time - roster.displaced_at) < DAY:
        yield "Dormant sensors were forgotten, to make room for new ones within max_sensors"
    names = defaultdict(list)
    for dormant in roster.dormant:
        names[describe(dormant, time)].append(dormant.name)
    for description, alike in names.items():
        yield f"Dormant: {listed(alike)} ({description})"
    if widened := [name for name, since in roster.widened.items() if abs(time - since) < DAY]:
        yield f"Noisier than in the recordings, and so watched with wider limits for now: {listed(widened)}"
    tick = max((group.tick for group in roster.groups.values()), default=math.inf)
    if not listening > max(GRACE[0] * tick, GRACE[1]):
        return
    if roster.renames.unheard:
        yield from roster.renames.warnings(roster.registry.sensors)
    members = roster.registry.members
    if unheard := [name for name, sensor in members.items() if sensor.trial and not sensor.times]:
        yield (
            f"Learned from recordings, and not heard yet: {listed(unheard)}."
            " If one has another name on the broker, add it under [rename] in the settings"
        )
