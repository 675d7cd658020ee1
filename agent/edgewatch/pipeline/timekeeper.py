"""Moves the groups through time: finished ticks into the monitors, and their events out."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from edgewatch.detect.monitor import Monitor
from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.ingest.backlog import TOLERANCE, Lag
from edgewatch.ingest.columns import Floats, Mask
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.tick import Metronome
from edgewatch.pipeline.group import Group
from edgewatch.pipeline.reconfigure import reconfigure
from edgewatch.pipeline.roster import Roster
from edgewatch.settings import Settings

CLOCK_JUMP = 60.0  # seconds; a message from further in the past shows that the clock was set back
HELD_TICKS = 64  # empty ticks in a row that still give a sample; more of the same would teach nothing

OnSample = Callable[[float, Monitor, Floats], None]


@dataclass(init=False)
class Timekeeper:
    """The part of the Pipeline that keeps time. It reads no clock, and is told the time in Unix seconds."""

    reader: PayloadReader
    roster: Roster
    seq: int = 0  # the last one given out
    samples: int = 0  # given to any monitor, even one that has since been replaced
    now: float = math.nan
    next_tick: float = math.inf  # when `advance` next has work
    paused_until: float | None = None
    seqs: dict[str, int] = field(default_factory=dict)  # of each open incident's latest event
    births: int = field(default=-1, metadata={"saved": False})  # the reader's, when they were last applied
    on_sample: OnSample | None = field(default=None, metadata={"saved": False})

    def __init__(self, settings: Settings) -> None:
        self.reader, self.roster = PayloadReader(), Roster(settings)
        self.seqs = {}
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Settings are not saved, so this follows loading. Events that it causes come with the next call."""
        self.reader.keep = list(settings.keep)
        reconfigure(self.roster, self.now, settings)
        self._schedule()

    def advance(self, time: float) -> list[Event]:
        """Close the ticks, and report the silences, that are due by `time`."""
        self._run(time)
        return self._hand_out()

    def skip(self, time: float) -> None:
        """Go on from `time` after the agent was deaf or the clock jumped. The gap is nobody's silence."""
        gap, roster = time - self.now, self.roster
        if not abs(gap) > 0:
            self.now = time
            return
        for group in list(roster.groups.values()):
            if group.metronome and group.pending and not 0 < gap < 2 * group.tick:
                self._close(group, group.metronome, self.now)
        self.now = time
        for group in roster.groups.values():
            group.sampler.excuse(gap)
            group.founded += gap
            if group.metronome and not 0 < gap < 2 * group.tick:
                group.empty = 0
                group.metronome.jump(time)
                group.metronome.latest = group.metronome.stamped = -math.inf
        if abs(gap) > TOLERANCE:
            for sensor in (roster.registry.members | roster.registry.candidates).values():
                sensor.times = [moment + gap for moment in sensor.times]
                sensor.seen, sensor.lag = sensor.seen + gap, Lag()
        if self.paused_until is not None:
            self.paused_until += min(gap, 0)
        roster.silences.shift(gap)
        roster.silences.next_check = time
        self._schedule()

    def pause(self, time: float, seconds: float) -> list[Event]:
        """Neither learn nor raise anything for a while."""
        if not 0 < seconds < math.inf:
            raise InputError(f"cannot pause for {seconds} seconds; give a length of time above zero")
        self.paused_until = time + seconds
        self._schedule()
        return []

    def resume(self, time: float) -> list[Event]:
        """End a pause."""
        if self.paused_until is not None:
            self.paused_until, self.roster.silences.next_check = None, time
            for sampler in self.roster.samplers:
                sampler.rhythm.filled = 0
        self._schedule()
        return []

    def _hand_out(self) -> list[Event]:
        events = [replace(event, seq=seq) for seq, event in enumerate(self.roster.events, self.seq + 1)]
        self.seq += len(events)
        self.roster.events = []
        for event in events:
            self.seqs[event.id] = event.seq
            if not event.open:
                del self.seqs[event.id]
        return events

    def _schedule(self) -> None:
        due = self.roster.silences.next_check if self.paused_until is None else self.paused_until
        for group in self.roster.groups.values():
            if group.metronome:
                due = min(due, group.metronome.deadline)
        self.next_tick = due

    def _run(self, time: float) -> None:
        """Do all that is due by `time` in order, so that the result is the same however often this runs."""
        roster = self.roster
        if time < self.now - CLOCK_JUMP:
            self.skip(time)
        while (due := self.next_tick) <= time:
            for group in roster.groups.values():
                if group.metronome and group.metronome.deadline == due:
                    self._close(group, group.metronome, time)
                    break
            else:
                if self.paused_until is None:
                    roster.events += roster.silences.check(due, roster.samplers)
                else:
                    self.resume(due)
            self._schedule()
        if not time < self.now:
            self.now = time

    def _close(self, group: Group, metronome: Metronome, until: float) -> None:
        """End the open tick. Empty ticks that would give no sample are passed over up to `until`."""
        if group.review:
            self.roster.review(metronome.deadline, group)
            self.births = -1
            if self.roster.groups.get(group.name) is not group:
                return
        if self.births != self.reader.births:
            self._apply_births(metronome.deadline)
        if group.pending:
            self._sample(group, metronome.stamp(), *group.sampler.take())
            group.pending, group.empty = False, 0
            self._tend(group, metronome.deadline)
            metronome.turn()
        elif group.lockstep or group.empty >= HELD_TICKS or self.roster.silences.outage:
            group.empty += metronome.jump(until)
        else:
            time = metronome.stamp()
            values, held = group.sampler.hold(time)
            if held.any():
                self._update(group, time, values, held)
            group.empty += metronome.jump(metronome.deadline)

    def _sample(self, group: Group, time: float, values: Floats, times: Floats | float) -> None:
        roster, sampler = self.roster, group.sampler
        if roster.silences.open:
            heard = times if isinstance(times, np.ndarray) else np.where(np.isfinite(values), times, math.nan)
            roster.events += roster.silences.hear(max(time, self.now), sampler, heard, roster.samplers)
        self._update(group, time, *sampler.sample(time, values, times))

    def _tend(self, group: Group, time: float) -> None:
        rhythm = group.sampler.rhythm
        if not rhythm.due:
            return
        if self.paused_until is None:
            self.roster.tend(time, group)
        rhythm.filled, rhythm.tended = 0, rhythm.ticks
        self.births = -1  # a value can lose its quality without a birth or a death

    def _update(self, group: Group, time: float, values: Floats, held: Mask | None) -> None:
        if self.paused_until is None:
            self.samples += 1
            self.roster.events += group.monitor.update(time, values, held)
            if self.on_sample:
                self.on_sample(time, group.monitor, values)

    def _apply_births(self, time: float) -> None:
        """Let a format that announces births and deaths overrule what the rhythms suggest."""
        self.births, members = self.reader.births, self.roster.registry.members
        for group in self.roster.groups.values() if self.births else ():
            rhythm = group.sampler.rhythm
            alive = (self.reader.alive(members[name].source) for name in group.sampler.names)
            promise = np.array([{True: 1.0, False: -1.0, None: 0.0}[answer] for answer in alive])
            if (changed := promise != rhythm.promise).any():
                rhythm.heard[changed & (promise < 0) & ~rhythm.silent] = time
                rhythm.promise, self.roster.silences.next_check = promise, time
                group.refresh()
