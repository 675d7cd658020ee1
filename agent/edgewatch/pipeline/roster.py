"""Who is in which group: founds groups, learns their ticks, and lets sensors join and leave."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from edgewatch.detect.monitor import Monitor
from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.ingest.message import Reading
from edgewatch.ingest.registry import Registry, Sensor, seems_counter
from edgewatch.ingest.rhythm import DAY, MATURE, Rhythm
from edgewatch.ingest.sampler import Sampler
from edgewatch.ingest.silence import Silences
from edgewatch.ingest.tick import Metronome, choose_tick
from edgewatch.pipeline.aside import Aside
from edgewatch.pipeline.group import Group
from edgewatch.settings import GroupSettings, Settings

FOUNDING = 11  # readings of one sensor before a tick is chosen: ten gaps even out jitter
SETTLING = 7200.0  # seconds in which slower sensors that were there from the start can still change the tick
SETTLING_TICKS = 100  # the same for a slow site; so young a model is cheap to start again
REVISION = 1.8  # factor by which the tick must be off to be worth starting again
RETIREMENT = 30 * DAY  # of silence, after which a sensor is taken to be gone for good
RETIREMENT_ON_CHANGE = 400 * DAY  # for one that is never silent: some switches move once a year
BRIEF = 30  # longest gaps of quiet, after which a name that reported only a few times is dropped
JOIN_SPACING = 20.0  # seconds between joins at 1,000 sensors; like a join's cost, it goes by their square
SAME_TICK = 0.1  # relative difference within which a given tick is a table's own

RETAINED, BACKLOG, TOO_MANY = "retained", "backlog", "too many sensors"
UNSAVED = {"saved": False}

Route = tuple[Group, list[float], list[float], int, Sensor]  # with the open tick's values and times


@dataclass
class Roster:
    settings: Settings = field(default_factory=Settings, metadata=UNSAVED)
    registry: Registry = field(default_factory=Registry)
    groups: dict[str, Group] = field(default_factory=dict)
    silences: Silences = field(default_factory=Silences)
    refused: dict[str, int] = field(default_factory=dict)  # readings
    events: list[Event] = field(default_factory=list)  # not yet handed out
    routes: dict[str, Route] = field(default_factory=dict, metadata=UNSAVED)
    columns: dict[str, NDArray[np.intp]] = field(default_factory=dict, metadata=UNSAVED)
    aside: Aside = field(default_factory=Aside, metadata=UNSAVED)

    @property
    def samplers(self) -> list[Sampler]:
        return [group.sampler for group in self.groups.values()]

    def refuse(self, reason: str) -> None:
        self.refused[reason] = self.refused.get(reason, 0) + 1

    def route_of(self, source: str) -> Route | None:
        """Where a member's readings go."""
        name = self.settings.rename.get(source, source)
        if not (sensor := self.registry.members.get(name)):
            return None
        group = self.groups[sensor.group]
        if not group.index:
            group.index = {member: k for k, member in enumerate(group.sampler.names)}
        return group, group.sampler.values, group.sampler.times, group.index[name], sensor

    def meet(self, time: float, reading: Reading, retained: bool = False) -> Route | None:
        """Where a reading without a route goes, if it is a member's. Any other is dealt with here."""
        source, registry = reading.name, self.registry
        name = self.settings.rename.get(source, source)
        if self.aside.leaves_out(source, self.settings):
            return None
        if retained:
            self.refuse(RETAINED)
        if route := self.route_of(source):
            if retained:
                return None
            member = route[-1]
            route[0].review |= member.survey(time)
            if member.surveyed:  # from now on its readings need no more than the route
                self.routes[source] = route
            return route
        sensor = registry.candidates.pop(name, None)
        if not sensor and not registry.make_room(name, time, self.settings.max_sensors):
            self.refuse(TOO_MANY)
            return None
        sensor = registry.candidates[name] = sensor or Sensor.first_seen(
            time, source, reading.kind, self.settings
        )
        if retained:
            return None
        if reading.stamp is not None and sensor.lag.is_backlog(time, reading.stamp, sensor.interval or 0):
            self.refuse(BACKLOG)
            return None
        sensor.seen, sensor.value = time, reading.value
        estimated = sensor.survey(time)
        if len(registry.members) >= self.settings.max_sensors:
            self.refuse(TOO_MANY)
        elif group := self.groups.get(sensor.group):
            group.review |= estimated or registry.is_ready(sensor, group.tick)
        elif tick := self.given(sensor.group).tick:
            if registry.is_ready(sensor, tick):
                self._found(time, sensor.group, tick)
        elif estimated and (sensor.surveyed if sensor.context else len(sensor.times) >= FOUNDING):
            self._found(time, sensor.group, self._vote(sensor.group, math.inf))
        return None

    def review(self, time: float, group: Group) -> None:
        """Before a tick ends: correct a tick that was learned too early, and admit who is ready."""
        group.review = False
        fixed = group.given_tick or (group.monitor.learn_samples and group.monitor.phase == "watching")
        if not fixed and time - group.founded < max(SETTLING, SETTLING_TICKS * group.tick):
            tick = self._vote(group.name, group.founded)
            if tick and not 1 / REVISION < tick / group.tick < REVISION:
                self.dissolve(time, group)
                self._found(time, group.name, tick).founded = group.founded
                return
        wait = JOIN_SPACING * (len(group.sampler.names) / 1000) ** 2
        if group.monitor.phase == "watching" and 0 <= time - group.joined < wait:
            group.review = True
            return
        registry = self.registry
        ready = (
            n
            for n, s in registry.candidates.items()
            if s.group == group.name and registry.is_ready(s, group.tick)
        )
        if names := list(islice(ready, max(0, self.settings.max_sensors - len(registry.members)))):
            self._join(group, {name: registry.candidates.pop(name) for name in names})
            group.joined = time

    def tend(self, time: float, group: Group) -> None:
        """After a block of ticks: learn the rhythms, find the counters, and retire who is gone."""
        sampler, rhythm, members = group.sampler, group.sampler.rhythm, self.registry.members
        rhythm.learn()
        group.refresh()
        self.silences.next_check = time

        blamed = group.blamed
        doubted = seems_counter(sampler.counter, rhythm.steps[0], rhythm.steps[2]) != sampler.counter
        retyped = {}
        for name in (sampler.names[k] for k in np.flatnonzero(doubted & ~rhythm.context)):
            if name not in blamed and not self.settings.kind_of(members[name].source):
                sensor = retyped[name] = members[name]
                sensor.kind = sensor.implied = "measurement" if sensor.kind == "counter" else "counter"
        if retyped:
            self.events += group.retype(time, retyped)
            self.reroute()

        if group.metronome:
            patience = np.where(rhythm.silent, RETIREMENT + rhythm.limit, RETIREMENT_ON_CHANGE)
            patience = np.minimum(patience, RETIREMENT_ON_CHANGE)
            expendable = ~rhythm.context | (len(members) >= self.settings.max_sensors)
            brief = (rhythm.count < MATURE) & expendable & (rhythm.promise == 0)
            gone = time - rhythm.heard > np.where(brief, BRIEF * rhythm.longest, patience)
            self.leave(time, [sampler.names[k] for k in np.flatnonzero(gone)])

    def leave(self, time: float, names: Collection[str]) -> None:
        """Take members out of their groups and incidents, and forget them."""
        if not (names := set(names)):
            return
        for group in list(self.groups.values()):
            if names.issuperset(group.sampler.names):
                self.events += self.groups.pop(group.name).monitor.close(time)
            elif leaving := [name for name in group.sampler.names if name in names]:
                self.events += group.leave(time, leaving)
        for name in names:
            del self.registry.members[name]
        self.events += self.silences.forget(time, names, self.samplers)
        self.reroute()

    def dissolve(self, time: float, group: Group, anew: bool = False) -> None:
        """End a group, and make its live sensors candidates again. `anew` forgets their intervals too."""
        sampler, members = group.sampler, self.registry.members
        for name, heard, silent in zip(
            sampler.names, sampler.heard().tolist(), sampler.rhythm.silent, strict=True
        ):
            if not silent and math.isfinite(heard):
                sensor = self.registry.candidates[name] = members[name]
                sensor.seen, sensor.value = heard, math.nan
        for sensor in self.registry.of_group(group.name) if anew else ():
            sensor.times, sensor.interval = [], None
        self.leave(time, sampler.names)
        self.groups.pop(group.name, None)

    def open_table(self, time: float, sources: Sequence[str], period: float | None) -> list[int]:
        """Give each group whose tick is the table's `period` its columns at once, so that a row is a sample.

        Returns the places of the columns that must be sampled like messages instead.
        """
        used = {
            source: Sensor.first_seen(time, source, None, self.settings)
            for source in sources
            if not self.aside.leaves_out(source, self.settings)
        }
        if len(used) > self.settings.max_sensors:
            raise InputError(
                f"the table has {len(used):,} sensors, and the limit is {self.settings.max_sensors:,}; "
                "leave some out with --exclude, or raise max_sensors in the settings"
            )
        for name in dict.fromkeys(sensor.group for sensor in used.values()):
            if period and abs((self.given(name).tick or period) / period - 1) <= SAME_TICK:
                own = [source for source, sensor in used.items() if sensor.group == name]
                group = self._found(time, name, period)
                group.metronome = None
                self._join(
                    group, {self.settings.rename.get(source, source): used.pop(source) for source in own}
                )
        return [k for k, source in enumerate(sources) if source in used]

    def columns_of(self, group: Group, sources: Sequence[str]) -> NDArray[np.intp]:
        """Where a group's sensors are among a table's columns."""
        if group.name not in self.columns:
            places, members = {source: k for k, source in enumerate(sources)}, self.registry.members
            self.columns[group.name] = np.array(
                [places[members[name].source] for name in group.sampler.names]
            )
        return self.columns[group.name]

    def reroute(self) -> None:
        """Drop the cached routes, after members have moved."""
        self.routes.clear()
        self.columns.clear()
        for group in self.groups.values():
            group.index = {}

    def given(self, group: str) -> GroupSettings:
        """A group's settings, with the general ones filled in."""
        own, general = self.settings.groups.get(group, GroupSettings()), self.settings
        return GroupSettings(
            own.sensors, own.tick or general.tick, own.learn_samples or general.learn_samples
        )

    def _vote(self, group: str, founded: float) -> float:
        """The tick for the sensors that were there when the group was `founded`, or 0 if none has a rate."""
        voters = [
            (sensor.context, sensor.interval)
            for sensor in self.registry.of_group(group)
            if sensor.interval and sensor.times[0] <= founded + sensor.interval
        ]
        only_context = all(context for context, _ in voters)
        return choose_tick(gap for context, gap in voters if only_context or not context) if voters else 0.0

    def _found(self, time: float, name: str, tick: float) -> Group:
        given = self.given(name)
        arrivals = (t for sensor in self.registry.of_group(name) for t in sensor.times)
        monitor = Monitor([], tick, given.learn_samples, self.settings.false_alerts_per_month, name)
        metronome = Metronome.start(tick, time, arrivals)
        self.groups[name] = Group(Sampler(Rhythm(tick), name), monitor, metronome, given.tick, time)
        return self.groups[name]

    def _join(self, group: Group, sensors: dict[str, Sensor]) -> None:
        self.registry.members |= sensors
        group.join(sensors)
        self.reroute()
