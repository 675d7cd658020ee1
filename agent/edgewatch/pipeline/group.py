"""A group: sensors that share a tick, a sampler and a model, in the same order in each."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.monitor import Monitor
from edgewatch.events import Event
from edgewatch.ingest.registry import Sensor
from edgewatch.ingest.sampler import Sampler
from edgewatch.ingest.tick import Metronome
from edgewatch.snapshot import GroupView, Phase, SensorView


@dataclass
class Group:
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
    index: dict[str, int] = field(default_factory=dict, compare=False)  # of each name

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

    def join(self, sensors: Mapping[str, Sensor]) -> None:
        """Add sensors, with what they reported as candidates."""
        sampler, first = self.sampler, len(self.sampler.names)
        sampler.change(list(range(first)), list(sensors))
        self.monitor.add(list(sensors))
        for k, sensor in enumerate(sensors.values(), first):
            self._set_kind(k, sensor)
            if self.metronome:
                sampler.rhythm.seed(k, sensor.times)
                sampler.rhythm.heard[k] = sensor.seen
                if sensor.seen >= self.metronome.deadline - self.tick:
                    sampler.values[k], sampler.times[k], self.pending = sensor.value, sensor.seen, True
        self.refresh()

    def leave(self, time: float, names: Collection[str]) -> list[Event]:
        self.sampler.change([k for k, name in enumerate(self.sampler.names) if name not in names], [])
        self.refresh()
        return self.monitor.remove(time, list(names))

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
            sampler.change([k for k, _ in columns if k not in anew] + anew, [])
            events = self.monitor.remove(time, names)
            self.monitor.add(names)
        for k, name in enumerate(sampler.names):
            if name in sensors:
                self._set_kind(k, sensors[name])
        self.refresh()
        return events

    def refresh(self) -> None:
        """Derive what depends on all the sensors."""
        self.sampler.rhythm.judge()
        self.sampler.counters = bool(self.sampler.counter.any())
        self.lockstep = 2 * int(np.count_nonzero(self.sampler.rhythm.hold)) <= len(self.sampler.names)

    def _set_kind(self, k: int, sensor: Sensor) -> None:
        was_context = self.sampler.rhythm.context[k]
        self.sampler.counter[k], self.sampler.rhythm.context[k] = sensor.kind == "counter", sensor.context
        if sensor.context or was_context:
            self.monitor.set_context(self.sampler.names[k], sensor.context)

    def view(self, paused: bool) -> GroupView:
        m = self.monitor
        phase: Phase = "paused" if paused else m.phase
        return GroupView(m.group, phase, m.progress, m.samples, m.tick, m.expected_false_alerts, m.graph())

    def sensor_views(self, time: float, members: Mapping[str, Sensor], outage: bool) -> Iterator[SensorView]:
        sampler, monitor = self.sampler, self.monitor
        suspects = self.blamed
        silent = sampler.rhythm.silent | outage
        age = np.maximum(time - np.fmax(sampler.read_at, sampler.times), 0)
        numbers = np.array([sampler.value, monitor.expected(), monitor.scores(), age], float)
        numbers[:3, silent] = math.nan
        rows = zip(sampler.names, silent.tolist(), monitor.watched.tolist(), numbers.T.tolist(), strict=True)
        for name, quiet, watched, row in rows:
            sensor = members[name]
            yield SensorView(
                name,
                self.name,
                sensor.kind,
                "silent" if quiet
                else "context" if sensor.context
                else "suspect" if name in suspects
                else "watching" if watched
                else "learning",
                f"a {sensor.kind} explains other sensors and is never blamed" if sensor.context else "",
                *(number if math.isfinite(number) else None for number in row),
            )  # fmt: skip
