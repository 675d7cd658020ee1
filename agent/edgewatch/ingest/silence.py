"""Finds silences: one incident for sensors that stop together, and one for an outage of the whole site."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from edgewatch.events import Event, incident_id
from edgewatch.ingest.columns import Floats, Mask
from edgewatch.ingest.rhythm import DAY, LONG_WEEKEND, SHORTEST_SILENCE, Rhythm
from edgewatch.ingest.sampler import Sampler
from edgewatch.ingest.silence_incident import SITE, Silence, Site

QUORUM = 4  # sensors that must be unusually quiet at once, with nothing else heard, to show an outage
HABIT = 3.0  # a silence that recurs within a day, or within this many of its own lengths, is a habit
TOLERATED = 0.6  # share of a habit's length that is learned as a gap; the margin on gaps covers the rest
PROMPT = 900.0  # seconds at most for which a sensor must keep reporting, after a single dropout
SOON = 3600.0  # seconds of reporting; a sensor that drops out again sooner has a fault, and not a habit
STEADIER = 3.0  # it must then keep reporting for this many times as long as it last did
FINISHED = 20  # ended incidents that can still be dismissed
FINISHED_SENSORS = 10_000  # that those may list in all, beside the latest
MANY = 20  # silent sensors, beyond which further ones are reported once a tick and not one by one


@dataclass
class Silences:
    open: list[Silence] = field(default_factory=list)  # an accepted one stays until its sensors are back
    raised: int = 0
    next_check: float = math.inf
    # The end and length of each sensor's last silence.
    ended: dict[str, tuple[float, float]] = field(default_factory=dict)
    finished: list[Silence] = field(default_factory=list)  # oldest first

    @property
    def outage(self) -> Silence | None:
        return next((silence for silence in self.open if silence.outage is not None), None)

    def find(self, incident: str) -> Silence | None:
        """An incident that is open, or has ended lately."""
        return next((s for s in (*self.open, *self.finished) if s.event.id == incident), None)

    def describe(self, time: float, site: Site) -> dict[str, str]:
        """How each open incident stands at `time`. Nothing new can be said while no sensor is known."""
        return {s.event.id: s.describe(time, site) for s in self.open if s.event.open and site.names}

    def check(self, time: float, site: Site) -> list[Event]:
        """Report what is overdue at `time` and what has recovered, and set `next_check`."""
        samplers = site.samplers
        self.next_check = min((s.rhythm.all_heard + s.rhythm.shortest for s in samplers), default=math.inf)
        if self.outage or not any(s.names for s in samplers):
            self.next_check = math.inf
            return []
        if self.next_check > time and not self.open:
            return []
        names = site.names
        heard, limit, site_limit, turn, live, promise = np.hstack([_timing(s) for s in samplers])
        live = live.astype(bool) & np.isfinite(heard)
        deadline = np.where(live, heard + limit, math.inf)

        if (deadline <= time).any() and any(s.rhythm.filled for s in samplers):
            for sampler in samplers:  # the latest gaps may speak for it
                sampler.rhythm.learn()
            return self.check(time, site)

        single = [silence for silence in self.open if silence.dropouts == 1]
        touched: list[Silence] = []
        for k in sorted(np.flatnonzero(deadline <= time).tolist(), key=lambda k: -heard[k]):
            silence = self._gather(time, names[k], float(heard[k]), float(heard[k] + turn[k]))
            silence.scores[names[k]] = max(1.0, float((time - heard[k]) / limit[k]))
            touched.append(silence)
        self._mark(samplers)

        # The site is out once one sensor is overdue and most have missed a turn, or several are too quiet.
        last = float(np.nanmax(heard, initial=-math.inf))
        recent = next((s for s in self.open if s.scores and s.until >= last and s.event.open), None)
        outage = last + _smallest(site_limit[live], QUORUM)
        if recent:
            turns = np.where(promise > 0, math.inf, turn)[live]
            outage = min(outage, last + _smallest(turns, len(turns) // 2 + 1))
        if outage <= time and len(names) > 1:
            recent = recent or self._gather(time, SITE, last, last)
            recent.outage = last
            recent.recovering.pop(SITE, None)
            touched.append(recent)

        due = [time + min(s.rhythm.shortest for s in samplers), outage, *deadline.tolist()]
        if any(silence.recovering for silence in self.open):
            # Up to this time a sensor is known to be reporting. One that is never silent always is.
            proven = dict(zip(names, np.where(np.isinf(limit), math.inf, heard + turn).tolist(), strict=True))
            touched += self._recover(time, proven | {SITE: max(proven.values())})
            due += [end for silence in self.open for end in silence.recovering.values()]
        self.next_check = min((moment for moment in due if moment > time), default=math.inf)
        if touched and sum(len(silence.scores) for silence in self.open) > MANY:
            self.next_check = max(self.next_check, time + min(s.rhythm.tick for s in samplers))

        events = []
        for silence in dict.fromkeys(touched):
            # Of a series of dropouts, only the first two are news.
            went_out = silence.outage is not None and silence.dropouts == 1
            events += silence.follow(time, site, went_out or (silence in single and silence.dropouts > 1))
        self._tidy(samplers)
        return events

    def hear(self, time: float, sampler: Sampler, times: Floats, site: Site) -> list[Event]:
        """End the silence of those in `sampler` that were heard at `times`, before their gaps are learned."""
        rhythm, touched = sampler.rhythm, []
        back = np.flatnonzero(rhythm.silent & np.isfinite(times)).tolist()
        if not (back or self.outage):
            return []
        steady, turn = _steady(rhythm).tolist(), rhythm.turn.tolist()
        if (outage := self.outage) and outage.outage is not None:
            length, outage.outage = max(0.0, float(np.nanmin(times)) - outage.outage), None
            wait, habit = self._judge_return(SITE, time, length, min(steady), min(turn))
            outage.note_return(SITE, length, time + _whole(wait, rhythm.tick))
            for other in site.samplers:
                excused = np.where(other.rhythm.silent, 0.0, length)
                other.rhythm.heard = other.rhythm.heard + excused
                other.rhythm.tolerate(np.isfinite(other.rhythm.heard), habit)
            if length <= outage.harmless:
                _allow(site, site.names, length)
            touched.append(outage)
        incidents = defaultdict(list)
        for silence in self.open:
            for name in silence.scores:
                incidents[name].append(silence)
        for k in back:
            name, length = sampler.names[k], float(times[k] - rhythm.heard[k])
            wait, habit = self._judge_return(name, time, length, steady[k], turn[k])
            rhythm.longest[k], rhythm.heard[k] = max(rhythm.longest[k], habit), times[k]
            for silence in incidents[name]:
                silence.note_return(name, length, time + _whole(wait, rhythm.tick))
                if length <= silence.harmless:
                    rhythm.harmless[k] = max(rhythm.harmless[k], length)
                touched.append(silence)
        rhythm.judge()
        self.next_check = time
        events = [event for silence in dict.fromkeys(touched) for event in silence.follow(time, site)]
        self._tidy(site.samplers)
        return events

    def forget(self, time: float, names: Collection[str], site: Site, why: str = "") -> list[Event]:
        """Take sensors that have left out of the incidents."""
        gone = set(names) if site.names else {*names, SITE}
        self.ended = {name: last for name, last in self.ended.items() if name not in gone}
        events = []
        for silence in self.open:
            if SITE in gone or not gone.isdisjoint([*silence.scores, *silence.recovering]):
                silence.longest = silence.gap(time)
                silence.scores = {n: score for n, score in silence.scores.items() if n not in gone}
                silence.recovering = {n: end for n, end in silence.recovering.items() if n not in gone}
                silence.outage = None if SITE in gone else silence.outage
                events += silence.follow(time, site, unwatched=f"no longer watched{why}")
        self._tidy(site.samplers)
        return events

    def rename(self, time: float, names: Mapping[str, str]) -> list[Event]:
        """Follow sensors to their new names."""
        self.ended = {names.get(name, name): last for name, last in self.ended.items()}
        events = []
        for silence in (*self.open, *self.finished):
            silence.scores = {names.get(name, name): score for name, score in silence.scores.items()}
            silence.recovering = {names.get(name, name): end for name, end in silence.recovering.items()}
            if event := silence.event.renamed(time, names):
                silence.event = event
                events += [event] if event.open else []
        return events

    def accept(self, time: float, silence: Silence, site: Site, dismiss: bool = False) -> list[Event]:
        """End an incident. Its sensors stay silent without another, until they have come back.

        Gaps of its length are harmless from now on, if it is dismissed or has had several.
        """
        if dismiss or silence.dropouts > 1:
            gap = silence.gap(time)
            _allow(site, [suspect.name for suspect in silence.event.sensors], gap)
            silence.harmless = max(gap, LONG_WEEKEND)  # a gap that lasts much longer is a dead sensor's
            self.next_check = time
        events = silence.step("dismiss" if dismiss else "accept", time, site)
        self._tidy(site.samplers)
        return events

    def adopt(self, time: float, events: Sequence[Event], samplers: Sequence[Sampler]) -> None:
        """Make the incidents agree with the latest events that were published."""
        latest = {event.id: replace(event, seq=0) for event in events}

        def agrees(saved: Event) -> bool:
            if not (event := latest.get(saved.id)):
                return not saved.open
            same_sensors = [s.name for s in event.sensors] == [s.name for s in saved.sensors]
            return event == saved or (event.open and saved.open and same_sensors)

        self.open = [silence for silence in self.open if agrees(silence.event)]
        kept, members = {s.event.id: s for s in self.open}, {name for s in samplers for name in s.names}
        for event in latest.values():
            scores = {s.name: s.score for s in event.sensors if s.name in members and s.score >= 1}
            if event.id in kept:
                kept[event.id].event = event
            elif event.open or (event.state == "accepted" and scores and event.time > time):
                # Only an outage lists sensors that are not overdue. Any reading ends it.
                saved = event.time if math.isnan(time) else time
                outage = saved if len(scores) < len(event.sensors) or not scores else None
                since = event.onset - max(0.0, event.time - saved)  # `shift` adds the time since the save
                silence = Silence(event, since, event.time, scores, outage, longest=event.time - event.onset)
                silence.stage = "showing" if event.open else "accepted"
                self.open.append(silence)
                self.raised += 1
        for sampler in samplers:
            sampler.rhythm.heard[sampler.rhythm.silent & ~self._silent(sampler)] = time
        self._mark(samplers)

    def shift(self, seconds: float) -> None:
        """Follow the sensors' times when those are moved."""
        self.ended = {name: (end + seconds, length) for name, (end, length) in self.ended.items()}
        for silence in self.open:
            silence.since += seconds
            silence.until += seconds
            silence.outage = None if silence.outage is None else silence.outage + seconds
            silence.recovering = {name: end + seconds for name, end in silence.recovering.items()}

    def _gather(self, time: float, name: str, heard: float, until: float) -> Silence:
        """The incident for a sensor that stopped between `heard` and `until`."""
        for silence in self.open:
            if silence.recovering.pop(name, None) is not None:
                if not silence.silent:
                    silence.since, silence.until, silence.dropouts = heard, until, silence.dropouts + 1
                return silence
        for silence in self.open:
            if heard <= silence.until and silence.since <= until:
                return silence
        self.raised += 1
        label = incident_id(time, f"s{self.raised}")
        event = Event(label, "silence", "raised", time, heard, (), (), "", raised=time)
        self.open.append(Silence(event, heard, until))
        return self.open[-1]

    def _judge_return(
        self, name: str, time: float, length: float, steady: float, turn: float
    ) -> tuple[float, float]:
        """How long a sensor must keep reporting after a silence of `length`, and the gap to learn from it.

        That gap is zero unless the silence is a habit.
        """
        last_end, last_length = self.ended.get(name, (-math.inf, 0.0))
        self.ended[name] = time, length
        reported, shorter = time - length - last_end, min(length, last_length)
        if reported < max(SOON, turn):
            return max(steady, STEADIER * reported), 0.0
        return min(steady, PROMPT), TOLERATED * shorter if reported < max(DAY, HABIT * shorter) else 0.0

    def _recover(self, time: float, proven: Mapping[str, float]) -> list[Silence]:
        """Release the sensors that have kept reporting. Returns the incidents that they leave."""
        left = []
        for silence in self.open:
            waiting = {n: end for n, end in silence.recovering.items() if end > min(time, proven[n])}
            if len(waiting) < len(silence.recovering):
                silence.recovering = waiting
                left.append(silence)
        return left

    def _tidy(self, samplers: Sequence[Sampler]) -> None:
        """Put away the incidents that have ended, unless their sensors are still silent."""
        for silence in self.open:
            if not silence.event.open:
                silence.recovering = {}
        over = [silence for silence in self.open if not (silence.silent or silence.event.open)]
        self.open = [silence for silence in self.open if silence.silent or silence.event.open]
        self.finished = (self.finished + over)[-FINISHED:]
        while sum(len(silence.event.sensors) for silence in self.finished[:-1]) > FINISHED_SENSORS:
            del self.finished[0]
        self._mark(samplers)

    def _silent(self, sampler: Sampler) -> Mask:
        silent = {name for silence in self.open for name in silence.scores}
        return np.array([name in silent for name in sampler.names], bool)

    def _mark(self, samplers: Sequence[Sampler]) -> None:
        for sampler in samplers:
            sampler.rhythm.silent = self._silent(sampler)


def _allow(site: Site, names: Collection[str], gap: float) -> None:
    """Make a gap of this length harmless for these sensors."""
    wanted = set(names)
    for sampler in site.samplers:
        chosen, rhythm = np.array([name in wanted for name in sampler.names], bool), sampler.rhythm
        rhythm.harmless[chosen] = np.maximum(rhythm.harmless[chosen], gap)
        rhythm.judge()


def _steady(rhythm: Rhythm) -> Floats:
    """Seconds of reporting that show a sensor to be back: as many as would have shown it to be silent."""
    return np.where(np.isfinite(rhythm.limit), rhythm.limit, SHORTEST_SILENCE)


def _whole(seconds: float, tick: float) -> float:
    """In whole ticks, so that sensors which return together also recover together."""
    return max(1, round(seconds / tick)) * tick


def _timing(sampler: Sampler) -> Floats:
    """Rows, with a column a sensor."""
    rhythm = sampler.rhythm
    # Light, power and flow come to rest at zero. A sensor that reports regardless would say so again.
    limit = np.where((sampler.reading == 0) & (sampler.previous != 0), rhythm.limit_at_zero, rhythm.limit)
    return np.array([sampler.heard(), limit, rhythm.site_limit, rhythm.turn, ~rhythm.silent, rhythm.promise])


def _smallest(values: Floats, rank: int) -> float:
    """The `rank`-th smallest, counting from 1."""
    return float(np.partition(values, rank - 1)[rank - 1]) if len(values) >= rank else math.inf
