"""Moves the groups through time: ends their ticks, gives the samples to the monitors, and checks silences."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from edgewatch.deadline import Deadline
from edgewatch.detect.monitor import Monitor
from edgewatch.ingest.backlog import TOLERANCE, Lag
from edgewatch.ingest.columns import Floats, Mask, series
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.tick import Metronome
from edgewatch.pipeline.admission import review
from edgewatch.pipeline.group import Group
from edgewatch.pipeline.history import follow_trials
from edgewatch.pipeline.roster import Roster
from edgewatch.pipeline.upkeep import retire, tend

CLOCK_JUMP = 60.0  # seconds; a message from further in the past shows that the clock was set back
HELD_TICKS = 64  # empty ticks in a row that still give a sample; more of the same would teach nothing
SWEEP = 6 * 3600.0  # seconds between looks for members that are gone, while none reports

OnSample = Callable[[float, Monitor, Floats], None]


@dataclass
class Scheduler:
    """It reads no clock, and is told the time in Unix seconds. Events gather in the roster."""

    reader: PayloadReader = field(default_factory=PayloadReader)
    roster: Roster = field(default_factory=Roster)
    samples: int = 0  # given to any monitor, even one that has since been replaced
    now: float = math.nan
    next_tick: float = math.inf  # when `run` next has work
    pause: Deadline | None = None  # stays when a jump of the clock passes it, as the clock may be wrong
    paused_until: float | None = None  # on the present clock; None unless the pause is in force
    births: int = field(default=-1, compare=False)  # the reader's, when they were last applied
    on_sample: OnSample | None = field(default=None, compare=False)

    def skip(self, time: float, jump: float | None = None) -> None:
        """Go on from `time` after a gap that is nobody's silence.

        `jump` is the part of it that was not running time, by default all: the agent was off, or the
        clock was set.
        """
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
                group.metronome.restart(time)
        if abs(gap) > TOLERANCE:
            for sensor in roster.registry.sensors:
                sensor.times = series([moment + gap for moment in sensor.times])
                sensor.seen, sensor.lag = sensor.seen + gap, Lag()
        roster.silences.shift(gap)
        roster.silences.next_check = time
        jump = gap if jump is None else jump
        roster.listening_since += jump
        for dormant in roster.dormant:
            dormant.until += jump
        self.set_pause(time, self.pause and self.pause.shifted(jump))

    def set_pause(self, time: float, pause: Deadline | None) -> None:
        """Neither learn nor raise anything until `pause` has passed. None ends a pause."""
        was_paused = self.paused_until is not None
        self.pause = pause if pause and time < pause.by_running else None
        self.paused_until = pause.end(time) if pause and not pause.passed(time) else None
        if was_paused and self.paused_until is None:
            self.roster.silences.next_check = time
            for sampler in self.roster.samplers:
                sampler.rhythm.filled = 0
        self.schedule()

    def schedule(self) -> None:
        """Set `next_tick`, after anything that may have changed it."""
        due = self.roster.silences.next_check if self.paused_until is None else self.paused_until
        for group in self.roster.groups.values():
            if group.metronome:
                due = min(due, group.metronome.deadline)
        self.next_tick = due

    def run(self, time: float) -> None:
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
                    roster.events += roster.silences.check(due, roster.site)
                else:
                    self.set_pause(due, None)
            self.schedule()
        if not time < self.now:
            self.now = time

    def _close(self, group: Group, metronome: Metronome, until: float) -> None:
        """End the open tick. Empty ticks that would give no sample are passed over up to `until`."""
        if group.review:
            review(self.roster, metronome.deadline, group)
            self.births = -1
            if self.roster.groups.get(group.name) is not group or group.metronome is not metronome:
                return
        if self.births != self.reader.births:
            self._apply_births(metronome.deadline)
        if group.pending:
            self.sample(group, metronome.stamp(), *group.sampler.take())
            group.pending, group.empty = False, 0
            self.tend(group, metronome.deadline)
            metronome.turn()
        elif group.lockstep or group.empty >= HELD_TICKS or self.roster.silences.outage:
            time = metronome.deadline
            group.empty += metronome.jump(min(until, (time // SWEEP + 1) * SWEEP))
            if group.empty > HELD_TICKS and time % SWEEP < group.tick and self.paused_until is None:
                retire(self.roster, time, group)
        else:
            time = metronome.stamp()
            values, held = group.sampler.hold(time)
            if held.any():
                self._update(group, time, values, held)
            group.empty += metronome.jump(metronome.deadline)

    def sample(self, group: Group, time: float, values: Floats, times: Floats | float) -> None:
        roster, sampler = self.roster, group.sampler
        if roster.labels_stale:
            roster.relabel()
        if roster.silences.open:
            heard = times if isinstance(times, np.ndarray) else np.where(np.isfinite(values), times, math.nan)
            roster.events += roster.silences.hear(max(time, self.now), sampler, heard, roster.site)
        self._update(group, time, *sampler.sample(time, values, times))

    def tend(self, group: Group, time: float) -> None:
        rhythm = group.sampler.rhythm
        if not rhythm.due:
            return
        if self.paused_until is None:
            tend(self.roster, time, group)
        rhythm.filled, rhythm.tended = 0, rhythm.ticks
        self.births = -1  # a value can lose its quality without a birth or a death

    def _update(self, group: Group, time: float, values: Floats, held: Mask | None) -> None:
        if self.paused_until is None:
            self.samples += 1
            if group.dormant:
                values, held = group.widen(values, held)
            self.roster.events += group.monitor.take(time, values, held)
            if group.history:
                follow_trials(self.roster, group, group.history, time)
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
