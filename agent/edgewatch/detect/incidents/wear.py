"""Wear: a lasting move away from the reference. The baseline follows it, so sudden faults still show."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from edgewatch.detect.arrays import NEW, Indices, Mask, PerSensor, new_places, some
from edgewatch.detect.baseline.features import CLOCK, LEVEL, VALUE
from edgewatch.detect.checks.check import Finding
from edgewatch.detect.detector import Detector
from edgewatch.detect.incidents import wording
from edgewatch.detect.incidents.context import Context
from edgewatch.detect.incidents.diagnosis import LISTED
from edgewatch.detect.incidents.edges import lasting_edges
from edgewatch.detect.reference import DEPARTURE, READING, Reference, Z
from edgewatch.events import Event
from edgewatch.lifecycle import Cause, Stage

GROWTH = 1.5  # of the departure, that is worth an update


@dataclass
class Wearing(PerSensor):
    """An incident of wear."""

    event: Event
    members: list[int]  # the culprit, and the sensors that have left their references with it
    stage: Stage = "new"

    def regroup(self, source: Indices) -> None:
        places = new_places(source, np.array(self.members, np.intp)).tolist()
        self.members = [] if NEW in places[:1] else [k for k in places if k != NEW]


@dataclass
class Wear(PerSensor):
    reference: Reference = field(default_factory=Reference)
    open: list[Wearing] = field(default_factory=list)

    def absorb(self, detector: Detector) -> None:
        """Take the full batch, and give a reference to each sensor that is old enough."""
        reference, baseline, sensors = self.reference, detector.baseline, detector.sensors
        if some(reference.taken):
            reference.absorb(baseline, sensors)
            gone = baseline.signals.missed * baseline.tick > detector.tuning.reference_age
            gone[sensors.original[sensors.original != NEW]] = True
            reference.drop(reference.rests_on(gone) & ~gone)
        due = sensors.judged & ~reference.taken & ~sensors.tainted
        due &= baseline.site.trained * baseline.tick >= detector.tuning.reference_age
        if some(due) and some(
            due := due & ~baseline.regressions.impaired & (baseline.regressions.unfamiliar[LEVEL] < 1 / 2)
        ):
            reference.take(due, baseline, detector.evidence.wander())
            detector.vertices.take(due, baseline.site, sensors.ready & ~sensors.blamed)

    def follow(self, incident: Wearing, context: Context) -> Cause:
        """What the latest batch means for an incident."""
        first, reference = incident.members[0], self.reference
        if (
            abs(reference.means[Z, :, first]) < context.detector.tuning.calm / 2 * reference.limit[first]
        ).all():
            return "stayed calm" if incident.stage == "recovering" else "calm"
        listed = {suspect.name for suspect in incident.event.sensors}
        joined = any(context.name(k) not in listed for k in incident.members[:LISTED])
        grown = self._size(first, context) > GROWTH * (incident.event.size or 0)
        return "changed" if incident.stage == "showing" and (joined or grown) else "shows"

    def culprit(self, detector: Detector, drifting: Mask) -> int | None:
        """The sensor behind a new alarm, unless an open incident or a `drifting` sensor explains it."""
        reference, sensors = self.reference, detector.sensors
        score = reference.score * (sensors.judged & ~sensors.blamed & ~drifting)
        for incident in self.open:
            score[incident.members] = 0
        if score[alarmed := int(score.argmax())] < 1:
            return None
        if host := self.host(alarmed, detector):
            host.members.append(alarmed)
            return None
        terms = reference.parents[alarmed][reference.parents[alarmed] != CLOCK]
        suspects = terms[score[terms] > detector.tuning.calm]
        return int(suspects[abs(reference.means[Z, 0, suspects]).argmax()])

    def host(self, sensor: int, detector: Detector) -> Wearing | None:
        """The open incident that a slow change of this sensor belongs to."""
        alone = np.arange(len(detector.score)) == sensor
        near = detector.baseline.regressions.related(alone) | self.reference.rests_on(alone)
        near[self.reference.parents[sensor][self.reference.parents[sensor] != CLOCK]] = True
        return next((incident for incident in self.open if near[incident.members].any()), None)

    def is_repaired(self, incident: Wearing, alarm: Finding, detector: Detector) -> bool:
        """Whether the culprit has been back at its reference since the onset of an alarm."""
        sensor, batch = incident.members[0], detector.baseline.batch
        _, z, counted = self.reference.compare(detector.baseline, detector.sensors)
        z = z[counted[:, sensor] & (batch.ages <= max(alarm.onset, 2)), sensor]
        stirred = detector.score[sensor] >= detector.tuning.calm
        return bool(stirred and len(z) and abs(z.mean()) < abs(self.reference.means[Z, 0, sensor]) / 2)

    def end(self, incident: Wearing, cause: Cause, detector: Detector) -> None:
        """Close an incident, and draw the consequences of why it has ended."""
        self.open = [other for other in self.open if other is not incident]
        reference, tuning = self.reference, detector.tuning
        members = np.isin(np.arange(len(detector.score)), incident.members)
        if cause == "dismiss":
            reference.limit[members] *= np.maximum(tuning.harmless_length * reference.score[members], 1)
        elif cause == "accept":
            reference.renew(reference.rests_on(members))
        elif cause == "stayed calm" and reference.score[incident.members[0]] >= tuning.calm:
            # The repair was sudden, and the baseline has learned the worn machine.
            reference.reset(reference.rests_on(members))
            detector.reset(detector.baseline.regressions.related(members) & ~detector.sensors.blamed)
            detector.restart(members & ~detector.sensors.blamed)

    def onset(self, sensor: int, context: Context) -> float:
        """When the departure began, had it always grown at its present rate."""
        reference = self.reference
        rate, age = reference.rate(sensor), float(reference.age[sensor])
        seconds = reference.means[DEPARTURE, 0, sensor] / rate if rate else 0
        return context.time - (min(float(seconds), age) if seconds > 0 else age)

    def describe(self, incident: Wearing, context: Context) -> Event:
        """Its event, brought up to date."""
        reference, detector, first = self.reference, context.detector, incident.members[0]
        expected = detector.baseline.expected() - reference.departure
        suspects = {
            context.name(k): context.suspect(k, float(reference.score[k]), "wearing", float(expected[k]))
            for k in incident.members[:LISTED]
        }
        edges = tuple(edge.named(context) for edge in lasting_edges(detector, first))
        event = replace(incident.event, time=context.time, sensors=tuple(suspects.values()), edges=edges)
        departure, reading = reference.means[[DEPARTURE, READING], 0, first].tolist()
        summary = wording.describe_wear(
            event, first, reading, departure, reference.rate(first), reference.main_predictors(first), context
        )
        return replace(event, size=self._size(first, context), summary=summary)

    def _size(self, sensor: int, context: Context) -> float:
        departure = self.reference.means[DEPARTURE, 0, sensor]
        return float(abs(departure) * context.detector.baseline.site.scale[VALUE, sensor])
