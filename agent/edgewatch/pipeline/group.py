"""A group: sensors that share a tick, a sampler and a model."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, pairwise

import numpy as np

from edgewatch.detect.monitor import Monitor
from edgewatch.events import Event, Label
from edgewatch.ingest.columns import Floats, Mask
from edgewatch.ingest.registry import Sensor
from edgewatch.ingest.rhythm import Rhythm
from edgewatch.ingest.sampler import Sampler
from edgewatch.ingest.silence_incident import NO_LABEL
from edgewatch.ingest.tick import Metronome
from edgewatch.pipeline.dormant import Dormant
from edgewatch.snapshot import GroupView, Phase, SensorView

SAME_TICK = 0.1  # relative difference within which two ticks are the same


@dataclass
class History:
    """What a group knows of the recordings that it was learned from, while any sensor is on trial."""

    ended: float
    pace: float  # seconds between most sensors' readings
    live: float = math.nan  # the time of the first live sample
    reticked: bool = False


@dataclass(eq=False)
class Group:
    """The monitor has the members, in the sampler's order, and among them any dormant sensors."""

    sampler: Sampler
    monitor: Monitor
    metronome: Metronome | None  # None if the rows of a table are its ticks
    given_tick: float | None  # by the settings
    founded: float
    joined: float = -math.inf  # when candidates last did
    review: bool = True  # candidates or intervals have changed since the last tick
    pending: bool = False  # the open tick has readings
    empty: int = 0  # ticks in a row before it that had none
    lockstep: bool = True  # most sensors report in every tick, so an empty one means that they are late
    dormant: dict[str, Dormant] = field(default_factory=dict)  # by their names in the monitor
    dormant_sampler: Sampler | None = None  # their rhythms, under the same names
    history: History | None = None
    index: dict[str, int] = field(default_factory=dict, compare=False)  # of each member's name
    awake: Mask = field(init=False, compare=False)  # which of the monitor's sensors are members

    def __post_init__(self) -> None:
        self._mark_awake()
        if [name for name in self.monitor.names if name not in self.dormant] != self.sampler.names:
            raise ValueError("the monitor and the sampler have different sensors")

    @property
    def name(self) -> str:
        return self.monitor.group

    @property
    def tick(self) -> float:
        return self.monitor.tick

    @property
    def blamed(self) -> set[str]:
        """The sensors that an open incident names."""
        return {suspect.name for event in self.monitor.incidents for suspect in event.sensors}

    @property
    def watched(self) -> Mask:
        """Which members have learned enough to be judged."""
        return self.monitor.watched[self.awake]

    def widen(self, values: Floats, held: Mask | None) -> tuple[Floats, Mask | None]:
        """The members' sample as the monitor takes it, with the dormant sensors missing."""
        all_values, all_held = np.full(len(self.awake), math.nan), np.zeros(len(self.awake), bool)
        all_values[self.awake], all_held[self.awake] = values, False if held is None else held
        return all_values, all_held

    def join(self, sensors: Mapping[str, Sensor]) -> None:
        """Add sensors, with what they reported as candidates."""
        sampler, first = self.sampler, len(self.sampler.names)
        self.rename({}, reserved=sensors)
        sampler.change(list(range(first)), list(sensors))
        self.monitor.add(list(sensors))
        self._set_kinds(sensors)
        for k, sensor in enumerate(sensors.values(), first):
            if self.metronome:
                sampler.rhythm.seed(k, sensor.times)
                sampler.rhythm.heard[k] = sensor.seen
                sampler.rhythm.passing[k] = self._came_late(sensor)
                if sensor.seen >= self.metronome.deadline - self.tick:
                    sampler.values[k], sampler.times[k], self.pending = sensor.value, sensor.seen, True
        self.refresh()

    def leave(self, time: float, names: Collection[str]) -> list[Event]:
        """Forget members or dormant sensors, given their names in the monitor."""
        self.sampler.drop(names)
        if self.dormant_sampler:
            self.dormant_sampler.drop(names)
            self.dormant = {name: each for name, each in self.dormant.items() if name not in names}
        events = self.monitor.remove(time, list(names))
        self.refresh()
        return events

    def suspend(self, time: float, sensors: Mapping[str, Dormant]) -> list[Event]:
        """Make members dormant. An incident that names one ends; if it lasts, it is raised without it."""
        self.dormant_sampler = self.dormant_sampler or Sampler(Rhythm(self.tick), self.name)
        self.sampler.move_to(self.dormant_sampler, sensors)
        self.dormant |= sensors
        self.pending &= any(map(math.isfinite, self.sampler.times))
        self.refresh()
        ended = []
        for event in self.monitor.incidents:
            if name := next((s.name for s in event.sensors if s.name in sensors), None):
                summary = f"{name} is no longer watched as it was: {sensors[name].reason}"
                ended.append(replace(event, state="cleared", time=time, summary=summary))
        self.monitor.adopt(ended)
        return ended

    def wake(self, time: float, names: Mapping[str, str]) -> dict[str, Sensor]:
        """Make dormant sensors members under these new names. The time between is nobody's silence."""
        assert self.dormant_sampler
        sampler, first = self.sampler, len(self.sampler.names)
        woken = {new: self.dormant.pop(old).sensor for old, new in names.items()}
        self.dormant_sampler.move_to(sampler, names)
        self.rename(names)
        rhythm = sampler.rhythm
        rhythm.heard[first:], rhythm.silent[first:], sampler.rising[first:] = time, False, False
        rhythm.all_heard, sampler.read_at = min(rhythm.all_heard, time), np.minimum(sampler.read_at, time)
        places = {name: k for k, name in enumerate(sampler.names)}
        sampler.change([places[name] for name in self.monitor.names if name in places], [])
        if self.metronome and not first:
            self.empty = 0
            self.metronome.restart(time)
        self.refresh()
        return woken

    def rename(self, names: Mapping[str, str], reserved: Collection[str] = ()) -> None:
        """Rename members. A dormant sensor gives up a name that is now a member's, or is `reserved`."""
        self.sampler.names = [names.get(name, name) for name in self.sampler.names]
        renamed = {
            name: names[name] for name in self.monitor.names if name in names and name not in self.dormant
        }
        needed = {*self.sampler.names, *reserved}
        taken = needed | self.dormant.keys()
        for name in [name for name in self.dormant if name in needed]:
            free = next(n for k in count(1) if (n := f"{name} (dormant {k})") not in taken)
            renamed[name] = free
            taken.add(free)
        if self.dormant_sampler:
            self.dormant_sampler.names = [renamed.get(name, name) for name in self.dormant_sampler.names]
            self.dormant = {renamed.get(name, name): each for name, each in self.dormant.items()}
        self.monitor.rename(renamed)

    def retype(self, time: float, sensors: Mapping[str, Sensor]) -> list[Event]:
        """Follow a change of these sensors' kinds. One that becomes or stops being a rate is learned anew."""
        sampler, events = self.sampler, []
        columns = list(enumerate(sampler.names))
        anew = [
            k
            for k, name in columns
            if name in sensors and sampler.counter[k] != (sensors[name].kind == "counter")
        ]
        if names := [sampler.names[k] for k in anew]:
            sampler.value = sampler.value.copy()
            sampler.value[anew] = math.nan
            sampler.change(np.delete(np.arange(len(columns)), anew).tolist() + anew, [])
            events = self.monitor.remove(time, names)
            self.monitor.add(names)
        self._set_kinds(sensors)
        self.refresh()
        return events

    def restart(self, time: float, tick: float, members: Mapping[str, Sensor]) -> None:
        """Go on at `tick` with the model. Of when the readings come, only their lulls are remembered."""
        names, old = self.sampler.names, self.sampler.rhythm
        self.sampler = Sampler(new := Rhythm(tick), self.name)
        self.sampler.change([], names)
        new.longest, new.span, new.lulls, new.age = old.longest, old.span, old.lulls, old.age
        self.metronome = Metronome.start(tick, time, (t for name in names for t in members[name].times))
        self.pending, self.empty = False, 0
        if self.history and abs(tick / self.tick - 1) > SAME_TICK:
            self.history.pace, self.history.reticked = tick, True
        self.monitor.set_tick(tick)
        for name in names:
            if trial := members[name].trial:
                trial.residuals = []
        self._set_kinds(members)
        self.refresh()

    def refresh(self) -> None:
        """Derive what depends on all the sensors."""
        self._mark_awake()
        self.sampler.rhythm.judge()
        self.sampler.counters = bool(self.sampler.counter.any())
        self.lockstep = 2 * int(np.count_nonzero(self.sampler.rhythm.hold)) <= len(self.sampler.names)

    def _came_late(self, sensor: Sensor) -> bool:
        """Whether a sensor missed a turn, or more, after the group was founded."""
        turn = max(self.tick, sensor.interval or 0, *(b - a for a, b in pairwise(sensor.times)))
        return bool(sensor.times) and sensor.times[0] > self.founded + turn

    def _mark_awake(self) -> None:
        self.awake = np.array([name not in self.dormant for name in self.monitor.names], bool)

    def _set_kinds(self, sensors: Mapping[str, Sensor]) -> None:
        """Of the members that are among these."""
        sampler, contexts = self.sampler, {}
        for k, name in enumerate(sampler.names):
            if sensor := sensors.get(name):
                if sensor.context or sampler.rhythm.context[k] or sensor.trial:
                    contexts[name] = sensor.context or sensor.trial is not None
                sampler.counter[k], sampler.rhythm.context[k] = sensor.kind == "counter", sensor.context
        self.monitor.set_contexts(contexts)

    def view(self, paused: bool) -> GroupView:
        m = self.monitor
        phase: Phase = "paused" if paused else m.phase
        graph = m.graph()
        if self.dormant:
            edges = (
                edge for edge in graph.edges if edge.a not in self.dormant and edge.b not in self.dormant
            )
            graph = replace(graph, edges=tuple(edges))
        return GroupView(
            m.group, phase, m.progress, m.samples, m.tick, m.expected_false_alerts, graph, m.time_left
        )

    def sensor_views(
        self, time: float, members: Mapping[str, Sensor], labels: Mapping[str, Label], outage: bool
    ) -> Iterator[SensorView]:
        sampler, monitor, awake = self.sampler, self.monitor, self.awake
        suspects = self.blamed
        silent = sampler.rhythm.silent | outage
        age = np.maximum(time - np.fmax(sampler.read_at, sampler.times), 0)
        modelled = np.array([monitor.expected(), monitor.scores(), monitor.departures()])[:, awake]
        numbers = np.array([sampler.value, *modelled, age], float)
        numbers[:3, silent] = math.nan
        rows = zip(sampler.names, silent.tolist(), self.watched.tolist(), numbers.T.tolist(), strict=True)
        for (name, quiet, watched, row), constant in zip(rows, monitor.constant[awake].tolist(), strict=True):
            sensor, label, reason = members[name], labels.get(name, NO_LABEL), ""
            if sensor.context:
                reason = f"a {sensor.kind} explains other sensors and is never blamed"
            elif constant:
                reason = "it has never changed, so only its silence is watched"
            value, expected, score, departure, since = (x if math.isfinite(x) else None for x in row)
            yield SensorView(
                name,
                self.name,
                sensor.kind,
                "silent" if quiet
                else "context" if reason
                else "suspect" if name in suspects
                else "watching" if watched
                else "learning",
                reason,
                value, expected, score, since, label.title, label.unit, departure,
            )  # fmt: skip
