"""Muted sensors. The monitors go on judging them, and the events of their incidents are withheld."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from edgewatch.deadline import Deadline
from edgewatch.events import Event
from edgewatch.ingest.registry import Sensor
from edgewatch.settings import matches

MOST = 100  # patterns; each is listed in every status


@dataclass
class Mutes:
    # A rule without a deadline lasts until it is removed. One stays when a jump of the clock passes it.
    rules: dict[str, Deadline | None] = field(default_factory=dict)  # by pattern
    withheld: set[str] = field(default_factory=set)  # open incidents that are not open for subscribers

    def shifted(self, seconds: float) -> Mutes:
        """A copy that has followed a jump of the clock."""
        rules = {pattern: end and end.shifted(seconds) for pattern, end in self.rules.items()}
        return Mutes(rules, set(self.withheld))

    def in_force(self, time: float) -> dict[str, float]:
        """When each pattern's mute ends, on a clock that now reads `time`."""
        ends = {pattern: end.end(time) if end else math.inf for pattern, end in self.rules.items()}
        return {pattern: end for pattern, end in ends.items() if not time >= end}

    def expire(self, time: float) -> None:
        """Drop the rules that no correction of the clock can bring back."""
        self.rules = {p: end for p, end in self.rules.items() if not (end and time >= end.by_running)}

    def screen(self, events: Sequence[Event], members: Mapping[str, Sensor]) -> Iterator[Event]:
        """What subscribers hear of these events. Each incident that they hear of has a start and an end."""
        for event in events:
            withheld = event.id in self.withheld
            if event.open and self._withholds(event, event.time, members):
                self.withheld.add(event.id)
                if not withheld and event.state != "raised":
                    yield _ending(event, event.time)
            elif not withheld:
                yield event
            else:
                self.withheld.remove(event.id)
                if event.open:
                    yield replace(event, state="raised")

    def settle(
        self, time: float, incidents: Sequence[Event], members: Mapping[str, Sensor], may_raise: bool
    ) -> Iterator[Event]:
        """End the open `incidents` that are now muted, and raise those that no longer are."""
        self.withheld &= {event.id for event in incidents}
        for event in incidents:
            muted, withheld = self._withholds(event, time, members), event.id in self.withheld
            if muted and not withheld:
                self.withheld.add(event.id)
                yield _ending(event, time)
            elif withheld and not muted and may_raise:
                self.withheld.remove(event.id)
                yield event.repeated(time, "raised")

    def _withholds(self, event: Event, time: float, members: Mapping[str, Sensor]) -> bool:
        """A change has one culprit. Every sensor of a silence is one, so all of them must be muted."""
        patterns = tuple(self.in_force(time))
        culprits = event.sensors[:1] if event.type == "change" else event.sensors
        return bool(culprits) and all(covers(patterns, s.name, members.get(s.name)) for s in culprits)


def covers(patterns: tuple[str, ...], name: str, sensor: Sensor | None) -> bool:
    """Whether a pattern covers a sensor's name, or the one that it has before a rename."""
    renamed = sensor is not None and sensor.source != name and matches(patterns, sensor.source)
    return renamed or matches(patterns, name)


def _ending(event: Event, time: float) -> Event:
    others = len(event.sensors) - 1 if event.type == "silence" else 0
    subject = event.sensors[0].name + (f" and {others} more are" if others else " is")
    summary = (
        f"{subject} muted. The fault is not known to be gone, and is raised again if it outlasts the mute"
    )
    return replace(event, state="cleared", time=time, summary=summary)
