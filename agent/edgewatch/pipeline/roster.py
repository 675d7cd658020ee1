"""Who is in which group: the members, the candidates, and where each one's readings go."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edgewatch.detect.quantities import ANGLE, quantity
from edgewatch.events import Event, Label
from edgewatch.ingest.columns import Series, series
from edgewatch.ingest.message import Description
from edgewatch.ingest.registry import Registry, Sensor
from edgewatch.ingest.sampler import Sampler
from edgewatch.ingest.silence import Silences
from edgewatch.ingest.silence_incident import Site
from edgewatch.pipeline.dormant import KEPT, Dormant
from edgewatch.pipeline.group import Group
from edgewatch.pipeline.labels import labels
from edgewatch.pipeline.renames import Renames
from edgewatch.pipeline.unwatched import Unwatched
from edgewatch.settings import GroupSettings, Settings

RETAINED, BACKLOG, TOO_MANY = "retained", "backlog", "too many sensors"

Route = tuple[Group, Series, Series, int, Sensor]  # with the open tick's values and times


@dataclass
class Roster:
    settings: Settings = field(default_factory=Settings, compare=False)
    registry: Registry = field(default_factory=Registry)
    groups: dict[str, Group] = field(default_factory=dict)
    dormant_groups: list[Group] = field(default_factory=list)  # those whose sensors are all dormant
    silences: Silences = field(default_factory=Silences)
    refused: dict[str, int] = field(default_factory=dict)  # readings
    events: list[Event] = field(default_factory=list)  # not yet handed out
    routes: dict[str, Route] = field(default_factory=dict, compare=False)
    columns: dict[str, NDArray[np.intp]] = field(default_factory=dict, compare=False)
    labels: dict[str, Label] = field(default_factory=dict, compare=False)  # of members, by name
    labels_stale: bool = field(default=False, compare=False)  # a description has changed since they were made
    recorded: Mapping[str, Description] = field(
        default_factory=dict, compare=False
    )  # a recording's, by source
    unwatched: Unwatched = field(default_factory=Unwatched, compare=False)
    renames: Renames = field(default_factory=Renames, compare=False)
    changes: list[str] = field(default_factory=list, compare=False)  # that the settings have made in this run
    listening_since: float = field(default=math.nan, compare=False)  # the first reading of this run
    averaging: bool = field(default=False, compare=False)  # whether sensors that join are `averaged`
    widened: dict[str, float] = field(default_factory=dict, compare=False)  # when a trial widened its limits
    room_sought: float = field(default=math.nan, compare=False)  # when dead members were last looked for
    displaced_at: float = field(default=math.nan, compare=False)  # when dormant sensors last made room

    @property
    def all_groups(self) -> list[Group]:
        return [*self.groups.values(), *self.dormant_groups]

    @property
    def dormant(self) -> list[Dormant]:
        return [dormant for group in self.all_groups for dormant in group.dormant.values()]

    @property
    def samplers(self) -> list[Sampler]:
        return [group.sampler for group in self.groups.values()]

    @property
    def site(self) -> Site:
        return Site(self.samplers, self.labels)

    @property
    def incidents(self) -> list[Event]:
        """The latest event of each open incident."""
        changes = [event for group in self.groups.values() for event in group.monitor.incidents]
        return changes + [silence.event for silence in self.silences.open if silence.event.open]

    @property
    def learned(self) -> frozenset[str]:
        """The groups that have a learned model."""
        return frozenset(name for name, group in self.groups.items() if group.monitor.phase == "watching")

    @property
    def learning(self) -> set[str]:
        """The groups that have sensors or candidates, and no learned model."""
        return {*self.groups, *(sensor.group for sensor in self.registry.candidates.values())} - self.learned

    def has_learned_of(self, names: set[str]) -> bool:
        """Whether some model has one of the sensors, as a member or dormant."""
        return not names.isdisjoint([*self.registry.members, *(dormant.name for dormant in self.dormant)])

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

    def leave(self, time: float, names: Collection[str], why: str = "") -> None:
        """Take members out of their groups and incidents, and forget them. `why` is for their silences."""
        if not (names := set(names)):
            return
        for group in list(self.groups.values()):
            if names.issuperset(group.sampler.names):
                self.events += self.groups.pop(group.name).monitor.close(time)
                if group.dormant:
                    group.leave(time, set(group.sampler.names))
                    group.pending = False
                    self.dormant_groups.append(group)
            elif leaving := names.intersection(group.sampler.names):
                self.events += group.leave(time, leaving)
        self._remove_members(time, names, why)

    def suspend(self, time: float, group: Group, reasons: Mapping[str, str]) -> None:
        """Make members of a group dormant, each for its reason."""
        if reasons:
            members = self.registry.members
            dormant = {name: Dormant(name, members[name], why, time + KEPT) for name, why in reasons.items()}
            self.events += group.suspend(time, dormant)
            self._remove_members(time, reasons)

    def wake(self, time: float, group: Group, names: Mapping[str, str]) -> None:
        """Make dormant sensors of a group members. `names` leads from the monitor's names to the new ones."""
        if names:
            self.registry.members |= group.wake(time, names)
            self.silences.next_check = time
            self.reroute()

    def drop_dormant(self, time: float, unwanted: Callable[[Dormant], bool]) -> None:
        """Forget some dormant sensors."""
        self.dormant_groups = [g for g in self.dormant_groups if not all(map(unwanted, g.dormant.values()))]
        for group in self.all_groups:
            if names := {name for name, dormant in group.dormant.items() if unwanted(dormant)}:
                self.events += group.leave(time, names)
                self.reroute()

    def rename(self, time: float, names: Mapping[str, str]) -> None:
        """Give members new names, and tell subscribers of the open incidents that mention them."""
        if not names:
            return
        self.registry.members = {names.get(name, name): each for name, each in self.registry.members.items()}
        for group in self.groups.values():
            group.rename(names)
            updates = [new for event in group.monitor.incidents if (new := event.renamed(time, names))]
            group.monitor.adopt(updates)
            self.events += updates
        self.events += self.silences.rename(time, names)
        self.reroute()

    def dissolve(self, time: float, group: Group, anew: bool = False) -> None:
        """End a group, and make its live sensors candidates again. `anew` forgets their intervals too."""
        sampler, members = group.sampler, self.registry.members
        for name, heard, silent in zip(
            sampler.names, sampler.heard().tolist(), sampler.rhythm.silent, strict=True
        ):
            if not silent and math.isfinite(heard):
                sensor = self.registry.candidates[name] = members[name]
                sensor.seen, sensor.value, sensor.trial, sensor.averaged = heard, math.nan, None, False
        for sensor in self.registry.of_group(group.name) if anew else ():
            sensor.times, sensor.interval = series(), None
        group.dormant = {}
        self.leave(time, sampler.names)
        self.groups.pop(group.name, None)

    def reroute(self) -> None:
        """Drop the cached routes and make the labels anew, after members have moved."""
        self.relabel()
        self.routes.clear()
        self.columns.clear()
        for group in self.groups.values():
            group.index = {}

    def sensor_of(self, source: str) -> Sensor | None:
        """The member or candidate that takes these readings."""
        name = self.settings.rename.get(source, source)
        sensor = self.registry.members.get(name) or self.registry.candidates.get(name)
        return sensor if sensor and sensor.source == source else None

    def describe(self, descriptions: Mapping[str, Description]) -> None:
        """Note what a message says of its sensors. Many may come at once, so the labels wait for a sample."""
        for source, description in descriptions.items():
            if (sensor := self.sensor_of(source)) and sensor.describe(description):
                self.labels_stale |= self.settings.rename.get(source, source) in self.registry.members

    def relabel(self) -> None:
        self.labels, self.labels_stale = labels(self.registry.members, self.recorded), False
        for group in self.groups.values():
            group.monitor.labels = self.labels

    def given(self, group: str) -> GroupSettings:
        """A group's settings, with the general ones filled in."""
        own, general = self.settings.groups.get(group, GroupSettings()), self.settings
        return GroupSettings(
            own.sensors, own.tick or general.tick, own.learn_samples or general.learn_samples
        )

    def join(self, group: Group, sensors: dict[str, Sensor]) -> None:
        self.registry.members |= sensors
        group.join(sensors)
        if self.averaging:
            for name, sensor in sensors.items():
                sensor.averaged = quantity(name) != ANGLE
        self.reroute()

    def _remove_members(self, time: float, names: Collection[str], why: str = "") -> None:
        for name in names:
            del self.registry.members[name]
        self.events += self.silences.forget(time, names, self.site, why)
        self.reroute()
