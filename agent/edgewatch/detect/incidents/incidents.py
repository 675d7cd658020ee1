"""Takes one monitor's incidents through their transitions, and says what those publish."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from edgewatch.detect.arrays import NEW, Indices, Mask, PerSensor, some
from edgewatch.detect.checks.check import Finding
from edgewatch.detect.detector import Detector
from edgewatch.detect.incidents import stand_ins, wording
from edgewatch.detect.incidents.context import Context
from edgewatch.detect.incidents.harmless import Pattern
from edgewatch.detect.incidents.incident import Incident
from edgewatch.detect.incidents.sudden import Sudden
from edgewatch.detect.incidents.wear import Wear, Wearing
from edgewatch.events import Event, incident_id
from edgewatch.lifecycle import Cause, advance

REMEMBERED = 100  # ended incidents that can still be dismissed


class Ended(NamedTuple):
    event: Event  # the last
    patterns: dict[str, Pattern]


@dataclass
class Incidents(PerSensor):
    group: str = ""
    sudden: Sudden = field(default_factory=Sudden)
    wear: Wear = field(default_factory=Wear)
    ended: list[Ended] = field(default_factory=list)
    raised: int = 0

    @property
    def published(self) -> list[Incident | Wearing]:
        return [*(each for each in self.sudden.open if each.voice == "published"), *self.wear.open]

    def step(self, context: Context) -> list[Event]:
        """Follow the open incidents through the latest sample, and answer its strongest new alarm."""
        detector, sudden, events = context.detector, self.sudden, []
        if sudden.open:
            detector.restrain()
            detector.evidence.follow_peaks(detector.baseline.batch.row())
        for incident in list(sudden.open):
            if incident.members:
                events += self._follow(incident, context)
        score = detector.score * ~detector.sensors.blamed
        if score.max() >= 1:
            events += self._answer(detector.findings(int(score.argmax()))[0], context)
        if events or detector.baseline.batch.full:
            sudden.taint(context)
        return events

    def absorb(self, context: Context) -> list[Event]:
        """Take the full batch, and look for wear."""
        detector, events, wear = context.detector, [], self.wear
        self.sudden.absorb(detector)
        wear.absorb(detector)
        for wearing in list(wear.open):
            events += self.advance(wearing, wear.follow(wearing, context), context)
        if some(wear.reference.score >= 1):
            growing = [each.number for each in self.sudden.open if each.is_growing(detector)]
            drifting = detector.baseline.regressions.related(np.isin(detector.sensors.incident, growing))
            if (culprit := wear.culprit(detector, drifting)) is not None:
                wear.open.append(Wearing(self._first_event(wear.onset(culprit, context), context), [culprit]))
                events += self.advance(wear.open[-1], "shows", context)
        return events

    def advance(self, incident: Incident | Wearing, cause: Cause, context: Context) -> list[Event]:
        """Take an incident through one transition, and return what that publishes."""
        incident.stage, state = advance(incident.stage, cause)
        if state is None:
            return []
        event, published = incident.event, isinstance(incident, Wearing) or incident.voice == "published"
        if state in ("cleared", "accepted"):
            event = replace(event, state=state, time=context.time)
            event = incident.event = replace(event, summary=wording.conclude(event, cause, context))
            return [event] * published + self._end(incident, cause, context)
        if state == "raised" and published:
            self.raised += 1
            number = f"{self.group}-{self.raised}" if self.group else str(self.raised)
            event = incident.event = replace(event, id=incident_id(context.time, number), raised=context.time)
        if isinstance(incident, Wearing):
            event = self.wear.describe(incident, context)
        elif state == "raised":
            event = incident.diagnosis.describe(event, incident.members, self.sudden.profile, context)
        incident.event = replace(event, state=state)
        return [incident.event] * published

    def dismiss(self, incident: str, context: Context) -> list[Event]:
        """Learn that what an incident showed is harmless, whether it is open or has ended."""
        found = next((each for each in self.published if each.event.id == incident), None)
        events = self.advance(found, "dismiss", context) if found else []
        for ended in self.ended:
            if ended.event.id == incident:
                self.sudden.harmless.learn(ended.patterns)
        return events

    def adopt(self, events: Sequence[Event], context: Context) -> None:
        """Make the open incidents agree with the latest event of each, which may be newer than this state."""
        for event in events:
            count = event.id.rpartition("-")[2]
            self.raised = max(self.raised, int(count) if count.isdecimal() else 0)
            incident = next((each for each in self.published if each.event.id == event.id), None)
            listed = [context.names.index(s.name) for s in event.sensors if s.name in context.names]
            if not event.open:
                if incident:
                    self.advance(incident, "unwatched", context)
            elif isinstance(incident, Wearing):
                incident.event = event
            elif event.sensors[0].kind != "wearing":
                self.sudden.adopt(incident, event, listed, context)
            elif listed:
                self.wear.open.append(Wearing(event, listed, "showing"))
        self.sudden.taint(context)

    def sweep(self, cause: Cause, context: Context) -> list[Event]:
        """End the incidents whose sensors have all gone."""
        events = []
        both: list[Incident | Wearing] = [*self.sudden.open, *self.wear.open]
        for incident in both:
            if not incident.members:
                events += self.advance(incident, "calm", context) + self.advance(incident, cause, context)
        return events

    def change_columns(self, source: Indices, detector: Detector, beside: Indices | None = None) -> None:
        """Regroup the detector and the incidents together. See `Detector.change_columns`."""
        if not np.array_equal(source, np.arange(len(detector.score))):
            detector.change_columns(source, beside)
            self.regroup(source)

    def rename(self, names: Mapping[str, str]) -> None:
        for patterns in (self.sudden.harmless.patterns, *(ended.patterns for ended in self.ended)):
            patterns.update({names[old]: patterns.pop(old) for old in names if old in patterns})

    def restart(self, sensors: Mask, detector: Detector) -> None:
        """Let these columns learn afresh, with new references, unless an incident blames them."""
        if some(sensors := sensors & ~detector.sensors.blamed):
            detector.restart(sensors)
            self.wear.reference.regroup(np.where(sensors, NEW, np.arange(len(sensors), dtype=np.intp)))

    def _follow(self, incident: Incident, context: Context) -> list[Event]:
        detector, sudden, members = context.detector, self.sudden, incident.members
        cause = incident.follow(detector)
        if incident.voice == "dismissed":
            sudden.harmless.learn(sudden.patterns(incident, context))
            if cause != "shows" or incident.is_standing(detector):
                incident.voice = "quiet"
        elif incident.voice == "quiet" and not sudden.is_harmless(incident, context):
            incident.voice, incident.stage, cause = "published", "new", "shows"
        if (events := self.advance(incident, cause, context)) or incident.stage != "showing":
            return events
        if incident.age - incident.grown >= detector.tuning.quarantine and detector.baseline.batch.full:
            self._add_stand_ins(stand_ins.lacking(detector, members), detector)
            learned = detector.sensors.ready[np.isin(detector.sensors.original, members)]
            if incident.voice == "quiet" and learned.any():
                return self.advance(incident, "accept", context)
        if incident.age < incident.diagnosis.review or incident.age < incident.shown:
            return []
        sudden.enlist_partner(incident, context)
        event = incident.diagnosis.reconsider(incident.event, members, incident.age, sudden.profile, context)
        incident.event = event or incident.event
        return self.advance(incident, "changed", context) if event else []

    def _answer(self, alarm: Finding, context: Context) -> list[Event]:
        detector = context.detector
        if some(outdated := stand_ins.outdated(detector, alarm, self.sudden.open)):
            for each in self.sudden.open:
                if np.isin(detector.sensors.original[outdated], each.members).any():
                    each.grown = each.age
            detector.reset(detector.baseline.regressions.related(outdated) & ~detector.sensors.blamed)
            self.change_columns(np.flatnonzero(~outdated), detector)
            return []
        if wearing := self.wear.host(alarm.sensor, detector):
            if self.wear.is_repaired(wearing, alarm, detector):
                return self.advance(wearing, "calm", context) + self.advance(wearing, "stayed calm", context)
            if stand_ins.is_gradual(alarm):
                detector.reset(np.arange(len(detector.score)) == alarm.sensor)
                return []
        event = self._first_event(context.time - alarm.onset * detector.baseline.tick, context)
        incident = self.sudden.answer(alarm, event, context)
        return self.advance(incident, "shows", context) if incident else []

    def _first_event(self, onset: float, context: Context) -> Event:
        return Event("", "change", "raised", context.time, onset, (), (), "", self.group)

    def _add_stand_ins(self, members: list[int], detector: Detector) -> None:
        if members:
            columns = len(detector.score)
            source = np.array([*range(columns), *[NEW] * len(members)], np.intp)
            self.change_columns(source, detector, np.array([*range(columns), *members], np.intp))
            quantity = detector.baseline.signals.quantity
            detector.sensors.original[columns:], quantity[columns:] = members, quantity[members]

    def _end(self, incident: Incident | Wearing, cause: Cause, context: Context) -> list[Event]:
        """Draw the consequences of an incident's last event. Returns the events of those that end with it."""
        detector = context.detector
        if isinstance(incident, Wearing):
            self._remember(Ended(incident.event, {}))
            self.wear.end(incident, cause, detector)
            return []
        if incident.voice == "published":
            self._remember(Ended(incident.event, self.sudden.patterns(incident, context)))
            if cause == "stayed calm":
                self.sudden.note_passed(incident, detector)
        if cause == "dismiss":
            incident.stage, incident.voice = "showing", "dismissed"
            return []
        members = incident.mask(detector)
        self.sudden.release(incident, detector)
        if cause == "accept":
            alone = np.isin(np.arange(len(members)), stand_ins.lacking(detector, incident.members))
            self.restart(alone | (incident.edge_ends(context) & ~members & some(alone)), detector)
            self.change_columns(stand_ins.promoted(detector, incident.members), detector)
        else:
            self.change_columns(np.flatnonzero(~detector.sensors.stand_ins(members)), detector)
        return self.sweep(cause, context)

    def _remember(self, ended: Ended) -> None:
        self.ended = [*self.ended, ended][-REMEMBERED:]
