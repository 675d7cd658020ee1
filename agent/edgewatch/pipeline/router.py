"""Puts what arrives into the open ticks: messages, readings from a recording, and the rows of a table."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from edgewatch.ingest.columns import Floats
from edgewatch.ingest.message import Message, Reading
from edgewatch.ingest.tick import Metronome
from edgewatch.pipeline.admission import meet
from edgewatch.pipeline.group import Group
from edgewatch.pipeline.roster import BACKLOG, Route
from edgewatch.pipeline.scheduler import Scheduler
from edgewatch.pipeline.tables import columns_of

LATE_TICKS = 8  # empty ticks that late messages may still fill; more are a gap
PACED = 0.8  # ticks; a sensor whose interval is longer is meant to report once in a tick at most
EARLY = 0.3  # ticks between two of its readings; closer ones are parts of one burst
COMPLETE = 0.9  # share of the expected sensors that must have reported for a tick to end early


class Router:
    """It has no state of its own. Events gather in the roster."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._roster = scheduler, scheduler.roster

    def put_retained(self, message: Message) -> None:
        """Its readings may be old, so they only name sensors."""
        self._scheduler.run(message.time)
        readings = self._scheduler.reader.read(message)
        for reading in readings:
            meet(self._roster, message.time, reading, retained=True)
        self._describe(message, readings)

    def put(self, time: float, source: Message | Sequence[Reading]) -> None:
        """Close the ticks that are due, and put readings into the open ones. This is the per-message path."""
        roster, scheduler = self._roster, self._scheduler
        if scheduler.now <= time < scheduler.next_tick:
            scheduler.now = time
        else:
            scheduler.run(time)
        readings = scheduler.reader.read(source) if isinstance(source, Message) else source
        routes, current = roster.routes, None
        for reading in readings:
            name, value, _, stamp = reading
            route = routes.get(name) or self._meet(time, reading)
            if route is None:
                continue
            group, values, times, k, sensor = route
            if group is not current and group.metronome:
                again = (
                    values[k] == values[k] and group.lockstep and (sensor.interval or 0) > PACED * group.tick
                )
                if again and self._differ(readings):
                    self._split(group, group.metronome, time, time - times[k])
                current, group.pending = group, True
                group.metronome.note(time)
            times[k] = time
            if stamp is not None and sensor.lag.is_backlog(time, stamp, sensor.interval or 0):
                roster.refuse(BACKLOG)
            else:
                values[k] = sensor.average(values[k], value) if sensor.averaged else value
        if scheduler.reader.due and isinstance(source, Message):
            self._describe(source, readings)

    def put_row(self, time: float, sources: Sequence[str], values: Floats) -> None:
        """Make a table's row one sample of each group that `open_table` gave its columns."""
        roster, scheduler = self._roster, self._scheduler
        if time < scheduler.now:
            scheduler.skip(time)
        scheduler.run(time)
        for group in roster.groups.values():
            if group.metronome is None:
                own = values.take(columns_of(roster, group, sources))
                if math.isfinite(own[0]) or np.isfinite(own).any():
                    scheduler.sample(group, time, own, time)
                    scheduler.tend(group, time)
        scheduler.schedule()

    def _describe(self, message: Message, readings: Sequence[Reading]) -> None:
        used = [reading for reading in readings if self._roster.sensor_of(reading.name)]
        self._roster.describe(self._scheduler.reader.describe(message, used))

    def _meet(self, time: float, reading: Reading) -> Route | None:
        groups, members = len(self._roster.groups), len(self._roster.registry.members)
        route = meet(self._roster, time, reading)
        self._scheduler.reader.sensors = self._roster.registry.size(time)
        if len(self._roster.groups) != groups or len(self._roster.registry.members) != members:
            self._scheduler.schedule()
        if (sensor := self._roster.sensor_of(reading.name)) and sensor.description.topic is None:
            self._scheduler.reader.due = True
        return route

    def _differ(self, readings: Sequence[Reading]) -> bool:
        """Whether readings would overwrite other values in the open tick, and are not just an echo."""
        routes = ((self._roster.route_of(r.name), r.value) for r in readings)
        return any(route and abs(route[1][route[3]] - value) > 0 for route, value in routes)

    def _split(self, group: Group, metronome: Metronome, time: float, since: float) -> None:
        """A sensor of one reading a tick reports again after `since` seconds. Give each its own sample.

        After a stall the first belongs to a tick that stayed empty. Otherwise this one ends a little early.
        """
        sampler = group.sampler
        late = group.empty if group.empty <= LATE_TICKS else 0
        early = since > EARLY * group.tick and time >= metronome.deadline - group.tick
        expected = (sampler.rhythm.hold == 0) & ~sampler.rhythm.silent
        reported = np.count_nonzero(np.isfinite(sampler.values) & expected)
        if not (late or early) or reported < COMPLETE * np.count_nonzero(expected):
            return
        values, times = sampler.take()
        stamp = metronome.stamp(late)
        self._scheduler.sample(group, stamp, values, np.minimum(times, stamp) if late else times)
        group.empty = max(0, late - 1)
        if not late:
            metronome.hurry()
            self._scheduler.schedule()
