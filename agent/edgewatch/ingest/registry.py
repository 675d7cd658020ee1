"""Which sensors exist. A name is a candidate until it has reported often enough to join a model."""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgewatch.ingest.backlog import Lag
from edgewatch.ingest.columns import Series, series
from edgewatch.ingest.message import Description, Kind
from edgewatch.ingest.payloads.vocabulary import kind_of
from edgewatch.ingest.tick import interval
from edgewatch.settings import Settings

SPARE_CANDIDATES = 1000  # beyond max_sensors, so that a full site can start at once among other names
DOOR_BITS = 17  # the door remembers half of the last 90,000 names, in 256 KiB
FLOOD_MEMORY = 3600.0  # seconds for which a flood makes joining harder
STALE = 86400.0  # seconds after which an unheard candidate gives way to any new name
JOIN, JOIN_IN_FLOOD = 3, 10  # ticks in which a candidate must have reported
SURVEY = (4, 6, 8, 11, 16, 24, 32, 48)  # after this many readings, a sensor's interval is estimated anew
RISES = 100  # steps up, nearly without a fall, that no measurement makes
SHORTEST_COUNT = 8  # rises between two rollovers, at least
FALLS = 5  # steps down that it takes at least to doubt a counter


def rolls_over(previous: ArrayLike, latest: ArrayLike, value: ArrayLike) -> NDArray[np.bool_]:
    """Whether `value` starts a count again, after a small rise from `previous` to `latest`."""
    rise = np.subtract(latest, previous)
    return np.asarray((rise > 0) & (rise * SHORTEST_COUNT < latest) & (np.multiply(value, 2) < latest))


def seems_counter(counter: ArrayLike, falls: ArrayLike, rises: ArrayLike) -> NDArray[np.bool_]:
    """Whether sensors' steps show them to be counters, given whether they were taken for one so far.

    A counter seldom falls, if rollovers are not counted, and a measurement about as often as it rises.
    """
    stays = np.less(falls, np.maximum(FALLS, np.divide(rises, 2)))
    return np.where(counter, stays, np.greater_equal(rises, RISES * np.maximum(1, np.multiply(falls, 2))))


@dataclass
class Move:
    """A rename has given a sensor another source: the device has moved, or the rule is a mistake."""

    former: str  # its source before
    heard: set[str] = field(default_factory=set)  # which of the two have reported since


@dataclass
class Trial:
    """A sensor was learned from recordings, and its live readings have yet to be compared with those."""

    blamed: bool  # for an incident that lasted to the end of the recordings
    gap: float  # seconds between its readings there
    residuals: list[float] = field(default_factory=list)  # of its value and of its step, in turn


@dataclass(slots=True)
class Sensor:
    source: str  # its name as it arrives
    group: str
    kind: Kind
    implied: Kind  # by its payload or name, before any setting or learning
    seen: float  # when it last arrived as a candidate
    value: float = math.nan  # its last reading as a candidate
    times: Series = field(default_factory=series)  # of its first readings
    interval: float | None = None  # between those
    lag: Lag = field(default_factory=Lag)
    move: Move | None = None
    description: Description = field(default_factory=Description)
    trial: Trial | None = None
    averaged: bool = False  # its model may have learned averages, so a tick's readings of it are averaged too
    in_tick: int = field(default=1, compare=False)  # readings in that average

    @classmethod
    def first_seen(cls, time: float, source: str, kind: Kind | None, settings: Settings) -> Sensor:
        implied = kind or kind_of(source) or "measurement"
        return cls(source, settings.group_of(source), settings.kind_of(source) or implied, implied, time)

    @property
    def own_source(self) -> str:
        """Its source without the rename that moved it: the new one only if the device has really moved."""
        return self.move.former if self.move and self.move.heard != {self.source} else self.source

    def read_from(self, source: str) -> None:
        if source != self.source:
            own = self.own_source
            self.source, self.move = source, None if source == own else Move(own)
            self.description = replace(self.description, topic=None, kept=False)

    def describe(self, news: Description) -> bool:
        """Take in what a message says. True if its title or unit has changed.

        Neither is ever removed, since a sensor may come on two topics of which only one describes it.
        """
        old = self.description
        new = self.description = replace(news, title=news.title or old.title, unit=news.unit or old.unit)
        return (new.title, new.unit) != (old.title, old.unit)

    def average(self, mean: float, value: float) -> float:
        """The open tick's value, given its `mean` so far (NaN if it is empty) and one more reading."""
        if mean != mean or self.kind != "measurement":
            self.in_tick = 1
            return value
        self.in_tick += 1
        return mean + (value - mean) / self.in_tick

    @property
    def context(self) -> bool:
        """People move switches and setpoints, so these explain other sensors and are never blamed."""
        return self.kind in ("state", "setpoint")

    @property
    def surveyed(self) -> bool:
        return len(self.times) >= SURVEY[-1]

    def survey(self, time: float) -> bool:
        """Note a reading's time, until there are enough. True if that gave a new estimate of its interval."""
        if self.surveyed or (self.times and self.times[-1] == time):
            return False
        self.times.append(time)
        if len(self.times) not in SURVEY:
            return False
        self.interval = interval(self.times)
        return True


@dataclass
class Registry:
    """Members are never displaced. Candidates are, but only by a name that has come twice."""

    members: dict[str, Sensor] = field(default_factory=dict)
    candidates: dict[str, Sensor] = field(default_factory=dict)  # the longest unheard first
    door: NDArray[np.uint16] | None = None  # fingerprints of names that found no room
    flooded: float = -math.inf  # when that last happened

    @property
    def sensors(self) -> list[Sensor]:
        return [*self.members.values(), *self.candidates.values()]

    def size(self, time: float) -> int:
        """How many sensors the site seems to have. In a flood of names, the candidates do not count."""
        return len(self.members) + (0 if self._in_flood(time) else len(self.candidates))

    def _in_flood(self, time: float) -> bool:
        return abs(time - self.flooded) < FLOOD_MEMORY

    def make_room(self, name: str, time: float, max_sensors: int) -> bool:
        """Whether a new name may become a candidate."""
        if len(self.candidates) < max_sensors + SPARE_CANDIDATES:
            return True
        oldest = next(iter(self.candidates))
        if abs(time - self.candidates[oldest].seen) < STALE and not self._knock(name, time):
            return False
        del self.candidates[oldest]
        return True

    def _knock(self, name: str, time: float) -> bool:
        """Whether the name has found no room before."""
        if self.door is None:
            self.door = np.zeros(1 << DOOR_BITS, np.uint16)
        self.flooded = time
        fingerprint, slot = divmod(zlib.crc32(name.encode(errors="replace")), 1 << DOOR_BITS)
        known = bool(self.door[slot] == fingerprint + 1)
        self.door[slot] = fingerprint + 1
        return known

    def is_ready(self, sensor: Sensor, tick: float) -> bool:
        """Whether a candidate has reported for long enough to be taken for a sensor."""
        needed = JOIN_IN_FLOOD if self._in_flood(sensor.seen) else JOIN
        return len(sensor.times) >= needed and sensor.seen - sensor.times[0] >= (needed - 1.5) * tick

    def of_group(self, group: str) -> list[Sensor]:
        return [sensor for sensor in self.sensors if sensor.group == group]
