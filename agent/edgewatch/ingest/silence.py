"""Finds silences: one incident for sensors that stop together, and one for an outage of the whole site."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from edgewatch.events import Event, incident_id
from edgewatch.ingest.columns import Floats, Mask
from edgewatch.ingest.rhythm import DAY, HOLD
from edgewatch.ingest.sampler import Sampler
from edgewatch.ingest.silence_incident import Silence

QUORUM = 4  # sensors that must be unusually quiet at once, with nothing else heard, to show an outage
HABIT = 3.0  # a silence that recurs within a day, or within this many of its own lengths, is a habit
TOLERATED = 0.6  # share of a habit's length that is learned as a gap; the margin on gaps covers the rest
SITE = ""  # stands for the whole site among sensors' names


@dataclass
class Silences:
    open: list[Silence] = field(default_factory=list)
    raised: int = 0
    next_check: float = math.inf
    # The end and length of each sensor's last silence.
    ended: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def outage(self) -> Silence | None:
        return next((silence for silence in self.open if silence.outage is not None), None)

    def check(self, time: float, samplers: Sequence[Sampler]) -> list[Event]:
        """Report what is overdue at `time`, and set `next_check`."""
        self.next_check = min((s.rhythm.all_heard + s.rhythm.shortest for s in samplers), default=math.inf)
        if self.outage or not any(s.names for s in samplers):
            self.next_check = math.inf
        if self.next_check == math.inf or (self.next_check > time and not self.open):
            return []
        names = [name for s in samplers for name in s.names]
        heard, limit, site_limit, turn, live, promise = np.hstack([_timing(s) for s in samplers])
        live = live.astype(bool) & np.isfinite(heard)
        deadline = np.where(live, heard + limit, math.inf)

        if (deadline <= time).any() and any(s.rhythm.filled for s in samplers):
            for sampler in samplers:  # the latest gaps may speak for it
                sampler.rhythm.learn()
            return self.check(time, samplers)

        changed: list[Silence] = []
        for k in sorted(np.flatnonzero(deadline <= time).tolist(), key=lambda k: -heard[k]):
            silence = self._gather(time, float(heard[k]), float(heard[k] + turn[k]))
            silence.scores[names[k]] = max(1.0, float((time - heard[k]) / limit[k]))
            changed.append(silence)
        self._mark(samplers)

        # The site is out once one sensor is overdue and most have missed a turn, or several are too quiet.
        last = float(np.nanmax(heard, initial=-math.inf))
        recent = next((s for s in self.open if s.until >= last and s.event.open), None)
        outage = last + _smallest(site_limit[live], QUORUM)
        if recent:
            turns = np.where(promise > 0, math.inf, turn)[live]
            outage = min(outage, last + _smallest(turns, len(turns) // 2 + 1))
        if outage <= time and len(names) > 1:
            recent = recent or self._gather(time, last, last)
            recent.outage = last
            changed.append(recent)

        shortest = min(s.rhythm.shortest for s in samplers)
        self.next_check = min(t for t in (time + shortest, outage, *deadline.tolist(), math.inf) if t > time)
        return [event for silence in dict.fromkeys(changed) for event in silence.report(time, samplers)]

    def hear(self, time: float, sampler: Sampler, times: Floats, samplers: Sequence[Sampler]) -> list[Event]:
        """End the silence of those in `sampler` that were heard at `times`, before their gaps are learned."""
        rhythm, changed = sampler.rhythm, []
        back = rhythm.silent & np.isfinite(times)
        if (outage := self.outage) and outage.outage is not None:
            length, outage.outage = max(0.0, float(np.nanmin(times)) - outage.outage), None
            habit = self._habit(SITE, time, length)
            for other in samplers:
                excused = np.where(other.rhythm.silent, 0.0, length)
                other.rhythm.heard = other.rhythm.heard + excused
                other.rhythm.tolerate(np.isfinite(other.rhythm.heard), habit)
            changed.append(outage)
        elif not back.any():
            return []
        for k in np.flatnonzero(back).tolist():
            habit = self._habit(sampler.names[k], time, float(times[k] - rhythm.heard[k]))
            rhythm.longest[k], rhythm.heard[k] = max(rhythm.longest[k], habit), times[k]
        rhythm.judge()
        self.next_check = time
        return self._release(time, set(compress(sampler.names, back)), samplers, changed)

    def forget(self, time: float, names: Collection[str], samplers: Sequence[Sampler]) -> list[Event]:
        """Take sensors that have left out of the incidents."""
        self.ended = {name: last for name, last in self.ended.items() if name not in names}
        changed = []
        if (outage := self.outage) and not any(s.names for s in samplers):
            outage.outage = None
            changed.append(outage)
        return self._release(time, set(names), samplers, changed, "no longer watched")

    def rename(self, time: float, names: Mapping[str, str]) -> list[Event]:
        """Follow sensors to their new names."""
        self.ended = {names.get(name, name): last for name, last in self.ended.items()}
        events = []
        for silence in self.open:
            silence.scores = {names.get(name, name): score for name, score in silence.scores.items()}
            if event := silence.event.renamed(time, names):
                silence.event = event
                events += [event] if event.open else []
        return events

    def accept(self, time: float, incident: str | None) -> list[Event]:
        """Close incidents. Their sensors stay silent without another, until they have come back."""
        chosen = [s for s in self.open if s.event.open and incident in (None, s.event.id)]
        for silence in chosen:
            silence.event = replace(silence.event, state="accepted", time=time)
        return [silence.event for silence in chosen]

    def adopt(self, time: float, events: Sequence[Event], samplers: Sequence[Sampler]) -> None:
        """Make the incidents agree with the latest events that were published."""
        latest = {event.id: replace(event, seq=0) for event in events}
        same = [
            silence
            for silence in self.open
            if latest.get(silence.event.id, None if silence.event.open else silence.event) == silence.event
        ]
        members = {name for s in samplers for name in s.names}
        self.open = same
        for event in events:
            scores = {s.name: s.score for s in event.sensors if s.name in members and s.score >= 1}
            if event.state != "cleared" and all(event.id != s.event.id for s in same):
                # Only an outage lists sensors that are not overdue. Any reading ends it.
                outage = time if len(scores) < len(event.sensors) or not scores else None
                if event.open or (scores and event.time > time):
                    self.open.append(Silence(latest[event.id], event.time, scores, outage))
                    self.raised += 1
        for sampler in samplers:
            sampler.rhythm.heard[sampler.rhythm.silent & ~self._silent(sampler)] = time
        self._mark(samplers)

    def shift(self, seconds: float) -> None:
        """Follow the sensors' times when those are moved."""
        for silence in self.open:
            silence.until += seconds
            silence.outage = None if silence.outage is None else silence.outage + seconds

    def _gather(self, time: float, heard: float, until: float) -> Silence:
        """The incident for a sensor that stopped between `heard` and `until`."""
        for silence in self.open:
            if heard <= silence.until and silence.event.onset <= until:
                return silence
        self.raised += 1
        event = Event(incident_id(time, f"s{self.raised}"), "silence", "raised", time, heard, (), (), "")
        self.open.append(Silence(event, until))
        return self.open[-1]

    def _release(
        self, time: float, names: set[str], samplers: Sequence[Sampler], changed: list[Silence], end: str = ""
    ) -> list[Event]:
        events = []
        for silence in self.open:
            gone = [name for name in silence.scores if name in names]
            if gone or silence in changed:
                silence.scores = {name: score for name, score in silence.scores.items() if name not in names}
                events += silence.report(time, samplers, end)
        self.open = [silence for silence in self.open if silence.scores or silence.outage is not None]
        self._mark(samplers)
        return events

    def _habit(self, name: str, end: float, length: float) -> float:
        """The gap to learn from a silence that has ended: none, unless it keeps happening."""
        last_end, last_length = self.ended.get(name, (-math.inf, 0.0))
        self.ended[name] = end, length
        shorter = min(length, last_length)
        return TOLERATED * shorter if end - length - last_end < max(DAY, HABIT * shorter) else 0.0

    def _silent(self, sampler: Sampler) -> Mask:
        silent = {name for silence in self.open for name in silence.scores}
        return np.array([name in silent for name in sampler.names], bool)

    def _mark(self, samplers: Sequence[Sampler]) -> None:
        for sampler in samplers:
            sampler.rhythm.silent = self._silent(sampler)


def _timing(sampler: Sampler) -> Floats:
    """Rows, with a column a sensor. A sensor's turn is the time within which it was expected."""
    rhythm = sampler.rhythm
    # Light, power and flow come to rest at zero. A sensor that reports regardless would say so again.
    limit = np.where((sampler.reading == 0) & (sampler.previous != 0), rhythm.limit_at_zero, rhythm.limit)
    turn = HOLD * rhythm.longest + rhythm.tick
    return np.array([sampler.heard(), limit, rhythm.site_limit, turn, ~rhythm.silent, rhythm.promise])


def _smallest(values: Floats, rank: int) -> float:
    """The `rank`-th smallest, counting from 1."""
    return float(np.partition(values, rank - 1)[rank - 1]) if len(values) >= rank else math.inf
