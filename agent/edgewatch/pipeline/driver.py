"""Drives the groups through time, and carries out the operator's requests."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from edgewatch.detect.monitor import Monitor
from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.ingest.backlog import TOLERANCE, Lag
from edgewatch.ingest.columns import Floats, Mask
from edgewatch.ingest.message import Message, Reading
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.tick import Metronome
from edgewatch.pipeline.group import Group
from edgewatch.pipeline.roster import BACKLOG, SHOWN, Roster, Route
from edgewatch.settings import Settings, suggest
from edgewatch.snapshot import Phase, Snapshot

CLOCK_JUMP = 60.0  # seconds; a message from further in the past shows that the clock was set back
EXPLAINED = 500  # topics whose first message is read twice, to show what it holds besides readings
LATE_TICKS = 8  # empty ticks that late messages may still fill; more are a gap
PACED = 0.8  # ticks; a sensor whose interval is longer is meant to report once in a tick at most
EARLY = 0.3  # ticks between two of its readings; closer ones are parts of one burst
COMPLETE = 0.9  # share of the expected sensors that must have reported for a tick to end early
HELD_TICKS = 64  # empty ticks in a row that still give a sample; more of the same would teach nothing

OnSample = Callable[[float, Monitor, Floats], None]


@dataclass(init=False)
class Pipeline:
    """Messages in, events out. It reads no clock: every method is told the time, in Unix seconds."""

    reader: PayloadReader
    roster: Roster
    seq: int = 0  # the last one given out
    messages: int = 0
    now: float = math.nan
    next_tick: float = math.inf  # when `advance` next has work
    paused_until: float | None = None
    acknowledged: list[str] = field(default_factory=list)
    seqs: dict[str, int] = field(default_factory=dict)  # of each open incident's latest event
    births: int = field(default=-1, metadata={"saved": False})  # the reader's, when they were last applied
    explained: set[str] = field(default_factory=set, metadata={"saved": False})
    on_sample: OnSample | None = field(default=None, metadata={"saved": False})

    def __init__(self, settings: Settings) -> None:
        self.reader, self.roster = PayloadReader(), Roster(settings)
        self.acknowledged, self.seqs, self.explained = [], {}, set()
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Settings are not saved, so this follows loading. Events that it causes come with the next call."""
        self.reader.keep = list(settings.keep)
        self.roster.configure(self.now, settings)
        self._schedule()

    def receive(self, message: Message) -> list[Event]:
        """Close the ticks that are due, and put the message's readings into the open ones."""
        time = message.time
        self.messages += 1
        if message.topic not in self.explained and len(self.explained) < EXPLAINED:
            self.explained.add(message.topic)
            if len(self.roster.unread) < SHOWN:
                self.roster.unread |= islice(self.reader.explain(message).items(), SHOWN)
        if not message.retain:
            return self.receive_readings(time, message)
        events = self.advance(time)
        for reading in self.reader.read(message):
            self.roster.meet(time, reading, retained=True)
        return events

    def receive_readings(self, time: float, source: Message | Sequence[Reading]) -> list[Event]:
        """The same for a live message or for readings from a recording. This is the per-message path."""
        roster = self.roster
        if self.now <= time < self.next_tick:
            self.now = time
        else:
            self._run(time)
        readings = self.reader.read(source) if isinstance(source, Message) else source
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
                values[k] = value
        return self._hand_out() if roster.events else []

    def receive_row(self, time: float, sources: Sequence[str], values: Floats) -> list[Event]:
        """Make a table's row one sample of each group that `roster.open_table` gave its columns."""
        roster = self.roster
        if time < self.now:
            self.skip(time)
        self._run(time)
        for group in roster.groups.values():
            if group.metronome is None:
                own = values.take(roster.columns_of(group, sources))
                if math.isfinite(own[0]) or np.isfinite(own).any():
                    self._sample(group, time, own, time)
                    self._tend(group, time)
        self._schedule()
        return self._hand_out() if roster.events else []

    def advance(self, time: float) -> list[Event]:
        """Close the ticks, and report the silences, that are due by `time`."""
        self._run(time)
        return self._hand_out()

    def finish(self) -> list[Event]:
        """Close the open ticks at the end of a recording."""
        for group in list(self.roster.groups.values()):
            if group.metronome and (group.pending or group.review):
                self._close(group, group.metronome, self.now)
        return self._hand_out()

    def skip(self, time: float) -> None:
        """Go on from `time` after the agent was deaf or the clock jumped. The gap is nobody's silence."""
        gap, self.now = time - self.now, time
        if not abs(gap) > 0:
            return
        roster = self.roster
        for group in roster.groups.values():
            group.sampler.excuse(gap)
            group.founded += gap
            if group.metronome and not 0 < gap < 2 * group.tick:
                group.sampler.take()
                group.pending, group.empty = False, 0
                group.metronome.jump(time)
                group.metronome.latest = group.metronome.stamped = -math.inf
        if abs(gap) > TOLERANCE:
            for sensor in (roster.registry.members | roster.registry.candidates).values():
                sensor.times, sensor.seen, sensor.lag = (
                    [t + gap for t in sensor.times],
                    sensor.seen + gap,
                    Lag(),
                )
        if self.paused_until is not None:
            self.paused_until += min(gap, 0)
        roster.silences.shift(gap)
        roster.silences.next_check = time
        self._schedule()

    def ack(self, incident: str | None = None) -> list[Event]:
        """Mark one open incident, or all, as seen."""
        self.acknowledged = [event.id for event in self.incidents if event.id in self.acknowledged]
        self.acknowledged += [name for name in self._choose(incident) if name not in self.acknowledged]
        return []

    def accept(self, time: float, incident: str | None = None) -> list[Event]:
        """Take one open incident, or all, as the new normal."""
        if not (chosen := self._choose(incident)):
            raise InputError("no incident is open, so there is nothing to accept")
        for group in self.roster.groups.values():
            if any(event.id in chosen for event in group.monitor.incidents):
                self.roster.events += group.monitor.accept(time, incident)
        self.roster.events += self.roster.silences.accept(time, incident)
        return self._hand_out()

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

    def relearn(self, time: float, group: str | None = None) -> list[Event]:
        """Forget the model, the tick and the rhythms of one group, or of all."""
        known = ["", *self.roster.settings.groups]
        if group is not None and group not in known:
            advice = suggest(group, known, f"the settings have {', '.join(known[1:]) or 'none'}")
            raise InputError(f"there is no group {group!r:.80}; {advice}")
        for each in list(self.roster.groups.values()):
            if group in (None, each.name):
                self.roster.dissolve(time, each, anew=True)
        self._schedule()
        return self._hand_out()

    def forget(self, time: float, sensor: str) -> list[Event]:
        """Drop a sensor and what was learned of it. If it reports again, it joins as a new one."""
        registry = self.roster.registry
        if sensor in registry.members:
            self.roster.leave(time, [sensor])
        elif not registry.candidates.pop(sensor, None):
            advice = suggest(sensor[:256], registry.members, "the status page lists them")
            raise InputError(f"there is no sensor {sensor!r:.300}; {advice}")
        self._schedule()
        return self._hand_out()

    def adopt(self, events: Sequence[Event]) -> None:
        """Make the open incidents agree with the latest events, which may be newer than the saved model."""
        roster = self.roster
        changes = [event for event in events if event.type == "change"]
        for group in roster.groups.values():
            group.monitor.adopt([event for event in changes if event.group == group.name])
        roster.silences.adopt(
            self.now, [event for event in events if event.type == "silence"], roster.samplers
        )
        self.seqs = {event.id: event.seq for event in events if event.open}
        taken = {event.id for event in self.incidents + roster.events}
        for event in changes:
            if event.open and event.id not in taken:
                summary = "The model that raised this incident is gone, and a new one is learning"
                roster.events.append(replace(event, state="cleared", summary=summary))

    @property
    def phase(self) -> Phase:
        """It is watching as soon as one group is."""
        if self.paused_until is not None:
            return "paused"
        return (
            "watching"
            if any(g.monitor.phase == "watching" for g in self.roster.groups.values())
            else "learning"
        )

    @property
    def incidents(self) -> list[Event]:
        """The latest event of each open incident, oldest first."""
        events = [event for group in self.roster.groups.values() for event in group.monitor.incidents]
        events += [silence.event for silence in self.roster.silences.open if silence.event.open]
        return sorted(
            (replace(e, seq=self.seqs.get(e.id, e.seq)) for e in events), key=lambda event: event.id
        )

    def snapshot(self, time: float) -> Snapshot:
        roster, incidents = self.roster, self.incidents
        groups = tuple(group.view(self.paused_until is not None) for group in roster.groups.values())
        members, outage = roster.registry.members, roster.silences.outage is not None
        sensors = [
            view for group in roster.groups.values() for view in group.sensor_views(time, members, outage)
        ]
        return Snapshot(
            time=time,
            phase=self.phase,
            progress=max((group.progress for group in groups), default=0.0),
            samples=sum(group.samples for group in groups),
            messages=self.messages,
            groups=groups,
            sensors=(*sensors, *roster.set_aside()),
            incidents=tuple(incidents),
            acknowledged=frozenset(event.id for event in incidents if event.id in self.acknowledged),
            refused=self.reader.refused | roster.refused,
            paused_until=self.paused_until,
        )

    def _choose(self, incident: str | None) -> list[str]:
        ids = [event.id for event in self.incidents]
        if incident is not None and incident not in ids:
            advice = suggest(incident[:100], ids, "`edgewatch status` lists the open ones")
            raise InputError(f"no incident {incident!r:.100} is open; {advice}")
        return ids if incident is None else [incident]

    def _hand_out(self) -> list[Event]:
        events = [replace(event, seq=seq) for seq, event in enumerate(self.roster.events, self.seq + 1)]
        self.seq += len(events)
        self.roster.events = []
        for event in events:
            self.seqs[event.id] = event.seq
            if not event.open:
                del self.seqs[event.id]
        return events

    def _meet(self, time: float, reading: Reading) -> Route | None:
        founded = len(self.roster.groups)
        route = self.roster.meet(time, reading)
        if len(self.roster.groups) != founded:
            self._schedule()
        return route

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

    def _differ(self, readings: Sequence[Reading]) -> bool:
        """Whether readings would overwrite other values in the open tick, and are not just an echo."""
        routes = ((self.roster.route_of(r.name), r.value) for r in readings)
        return any(route and abs(route[1][route[3]] - value) > 0 for route, value in routes)

    def _split(self, group: Group, metronome: Metronome, time: float, since: float) -> None:
        """A sensor of one reading a tick reports again after `since` seconds. Give each its own sample.

        After a stall the first belongs to a tick that stayed empty. Otherwise this one ends a little early.
        """
        sampler = group.sampler
        late = group.empty if group.empty <= LATE_TICKS else 0
        early = since > EARLY * group.tick and time >= metronome.deadline - group.tick
        expected = (sampler.rhythm.hold == 0) & ~sampler.rhythm.silent
        if not (late or early) or np.isfinite(sampler.values)[expected].sum() < COMPLETE * expected.sum():
            return
        values, times = sampler.take()
        stamp = metronome.stamp(late)
        self._sample(group, stamp, values, np.minimum(times, stamp) if late else times)
        group.empty = max(0, late - 1)
        if not late:
            metronome.hurry()
            self._schedule()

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
