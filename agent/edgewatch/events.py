"""Events: what edgewatch tells its subscribers about an incident."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

SCHEMA = 1
DIGITS = 4, 9  # significant ones of a published value, at least and at most
CURRENT = 30.0  # seconds for which a summary can be repeated without saying when it was written
DATED = "As of "
LISTED = 500  # sensors in a published event; some brokers take no message above 128 KiB

Trouble = Literal["decoupled", "offset", "drifting", "stuck", "noisy", "crossed", "wearing", "silent"]
Change = Literal["lost", "gained", "stronger", "weaker", "reversed"]
State = Literal["raised", "updated", "cleared", "accepted"]


@dataclass(frozen=True)
class Suspect:
    """A sensor that an incident blames. A score of 1 is just enough evidence for an alert."""

    name: str
    score: float
    kind: Trouble
    value: float | None = None
    expected: float | None = None
    unit: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "score": round(self.score, 2),
            "value": _rounded(self.value, self.expected),
            "expected": _rounded(self.expected, self.value),
        }


@dataclass(frozen=True)
class Label:
    """How a sensor is shown to people. Its values, times `factor`, are in `unit`."""

    title: str | None = None  # for sentences, in place of its name
    unit: str | None = None
    factor: float = 1.0


@dataclass(frozen=True)
class ChangedEdge:
    """A relationship that differs from the baseline. `before` and `after` are partial correlations."""

    a: str
    b: str
    change: Change
    before: float
    after: float


@dataclass(frozen=True)
class Event:
    """One step in the life of the incident `id`. Times are Unix seconds; the pipeline assigns `seq`."""

    id: str
    type: Literal["change", "silence"]
    state: State
    time: float
    onset: float
    sensors: tuple[Suspect, ...]
    edges: tuple[ChangedEdge, ...]
    summary: str
    group: str = ""
    seq: int = 0
    raised: float | None = None  # the time of the incident's first event; None only if a migration lacks it
    size: float | None = None  # of a change, in standard deviations of the culprit's healthy readings

    @property
    def open(self) -> bool:
        """Whether the incident goes on after this event."""
        return self.state in ("raised", "updated")

    def summary_at(self, time: float) -> str:
        """The summary for a reader at `time`. It is true of the event's own time, so later it names that."""
        if abs(time - self.time) < CURRENT or self.summary.startswith(DATED):
            return self.summary
        return f"{DATED}{utc(self.time):%Y-%m-%d %H:%M} UTC: {self.summary}"

    def repeated(self, time: float, state: State) -> Event:
        """The same diagnosis, published again at a later `time`."""
        return replace(self, state=state, time=time, summary=self.summary_at(time))

    def renamed(self, time: float, names: Mapping[str, str]) -> Event | None:
        """The update that gives its sensors their new `names`, or None if it mentions none of them."""
        mentioned = [*(s.name for s in self.sensors), *(end for e in self.edges for end in (e.a, e.b))]
        if not (first := next((name for name in mentioned if name in names), None)):
            return None
        return replace(
            self,
            state="updated" if self.open else self.state,
            time=time,
            sensors=tuple(replace(s, name=names.get(s.name, s.name)) for s in self.sensors),
            edges=tuple(replace(e, a=names.get(e.a, e.a), b=names.get(e.b, e.b)) for e in self.edges),
            summary=f"{self.summary_at(time)} ({first} is now called {names[first]})",
        )

    def to_json(self) -> dict[str, Any]:
        """The event as it is published."""
        return {
            "schema": SCHEMA,
            "seq": self.seq,
            "id": self.id,
            "type": self.type,
            "state": self.state,
            "time": iso(self.time),
            "onset": iso(self.onset),
            "raised": iso(self.time if self.raised is None else self.raised),
            "size": round(self.size, 2) if self.size is not None and math.isfinite(self.size) else None,
            "group": self.group,
            "sensors": [suspect.to_json() for suspect in self.sensors[:LISTED]],
            **({"more_sensors": len(self.sensors) - LISTED} if len(self.sensors) > LISTED else {}),
            "edges": [
                {**vars(e), "before": round(e.before, 2), "after": round(e.after, 2)} for e in self.edges
            ],
            "summary": self.summary,
        }


def _rounded(value: float | None, other: float | None) -> float | None:
    """`value` with its whole part, and with digits enough to show two of its difference from `other`."""
    if value is None or not math.isfinite(value):
        return None

    def decimals(number: float, digits: int) -> int:
        return digits - 1 - math.floor(math.log10(abs(number))) if 0 < abs(number) < math.inf else 0

    fewest, most = (decimals(value, digits) for digits in DIGITS)
    wanted = 0 if other is None else decimals(value - other, 2)
    return round(float(value), max(0, fewest, min(wanted, most)))


def utc(time: float) -> datetime:
    """Unix seconds as a datetime. `datetime.fromtimestamp` ends in 2038 on 32-bit systems."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=time)


def iso(time: float) -> str:
    """Unix seconds as ISO 8601 in UTC, with milliseconds only where there are any."""
    moment = utc(round(time, 3)).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds") + "Z"


def incident_id(time: float, label: str) -> str:
    """Name an incident by when it was raised. `label` tells apart those of the same second."""
    return f"{utc(time):%Y%m%dT%H%M%S}-{label}"


def duration(seconds: float) -> str:
    """A length of time as a person would say it: '35 minutes'."""
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds >= 2 * size), ("second", 1))
    count = max(1, round(seconds / size))
    return f"{count} {unit}{'' if count == 1 else 's'}"
