"""Counts what arrives, for `edgewatch scan`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from edgewatch.ingest.message import Kind, Message, Reading
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH
from edgewatch.ingest.registry import Sensor, rolls_over, seems_counter
from edgewatch.settings import Settings

MOST_NAMES = 20_000  # listed, of sensors and of what is set aside; bounds memory under a flood of topics


@dataclass
class Tally:
    """One sensor's values, as they arrived."""

    sensor: Sensor
    count: int = 0
    last: float = math.nan
    previous: float = math.nan
    least: float = math.inf
    most: float = -math.inf
    falls: int = 0
    rises: int = 0


@dataclass
class Census:
    settings: Settings
    explain: bool = False  # whether to find out what the reader sets aside, which reads each message twice
    tallies: dict[str, Tally] = field(default_factory=dict)  # by the name that arrives
    aside: dict[str, str] = field(default_factory=dict)  # reasons, by name
    unlisted: int = 0  # readings beyond MOST_NAMES
    messages: int = 0

    def __post_init__(self) -> None:
        self.reader = PayloadReader(list(self.settings.keep))

    def receive(self, message: Message) -> None:
        self.messages += 1
        if self.explain:
            for name, reason in self.reader.explain(message).items():
                self._set_aside(name, reason)
        for reading in self.reader.read(message):
            self.count(message.time, reading, message.retain)

    def count(self, time: float, reading: Reading, retained: bool = False) -> None:
        source, value, kind, _ = reading
        if not (tally := self.tallies.get(source)):
            if reason := self.settings.left_out(source):
                self._set_aside(source, reason)
                return
            if len(self.tallies) >= max(MOST_NAMES, self.settings.max_sensors):
                self.unlisted += 1
                return
            tally = self.tallies[source] = Tally(Sensor.first_seen(time, source, kind, self.settings))
            self.reader.sensors = min(len(self.tallies), self.settings.max_sensors)
        tally.count += 1
        tally.falls += value < tally.last and not (
            2 * value < tally.last and rolls_over(tally.previous, tally.last, value)
        )
        tally.previous = tally.last
        tally.rises += value > tally.last
        tally.last, tally.least, tally.most = value, min(tally.least, value), max(tally.most, value)
        if not retained:
            tally.sensor.survey(time)

    def kind(self, tally: Tally) -> Kind:
        """The kind that the sensor would have by now."""
        sensor = tally.sensor
        if sensor.context or self.settings.kind_of(sensor.source):
            return sensor.kind
        return (
            "counter" if seems_counter(sensor.kind == "counter", tally.falls, tally.rises) else "measurement"
        )

    def _set_aside(self, name: str, reason: str) -> None:
        if len(self.aside) < MOST_NAMES:
            self.aside[name[:MAX_NAME_LENGTH]] = reason
