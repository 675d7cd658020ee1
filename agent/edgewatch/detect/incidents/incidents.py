"""The open incidents of one monitor: one fault is one incident, and a second fault is another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Indices, Mask
from edgewatch.detect.checks.pairs import Pairs
from edgewatch.detect.detector import Detector
from edgewatch.detect.incidents.blame import accuse
from edgewatch.detect.incidents.incident import Incident
from edgewatch.detect.incidents.profile import Profile
from edgewatch.detect.tuning import BATCH
from edgewatch.events import Event, State, incident_id

SPREADING = 3  # members from which an incident takes in any related alarm
MOST = 8  # open incidents; each keeps a p×p sum


@dataclass
class Incidents:
    group: str = ""
    open: list[Incident] = field(default_factory=list)
    raised: int = 0

    def step(self, time: float, detector: Detector, names: list[str]) -> list[Event]:
        """Follow the open incidents through the latest sample, and answer its strongest new alarm."""
        events = []
        for incident in list(self.open):
            if incident.recovered(detector):
                detector.evidence.relapses += incident.members
                events.append(self.end(incident, time, "cleared", "is back to normal", detector))
            else:
                events += incident.reconsider(time, detector, names)
        score = detector.score * ~detector.sensors.blamed
        if score.max() >= 1:
            events += self._answer(int(score.argmax()), time, detector, names)
        if events or detector.baseline.batch.full:
            self._taint(detector, names)
        return events

    def absorb(self, detector: Detector) -> None:
        """Take the full batch."""
        for incident in self.open:
            incident.absorb(detector)

    def _answer(self, alarmed: int, time: float, detector: Detector, names: list[str]) -> list[Event]:
        finding = detector.findings(alarmed)[0]
        members, tied = accuse(detector, finding)
        near = detector.baseline.related(np.arange(len(names)) == members[0])
        last_resort = self.open[-1] if len(self.open) >= MOST else None
        if host := next((i for i in self.open if _same_fault(i, near, finding.onset)), last_resort):
            host.enlist(detector, members, names)
            self._taint(detector, names)
            return []
        self.raised += 1
        label = incident_id(time, f"{self.group}-{self.raised}" if self.group else str(self.raised))
        onset = time - finding.onset * detector.baseline.tick
        event = Event(label, "change", "raised", time, onset, (), (), "", self.group)
        incident = self._open(event, detector, finding.onset)
        incident.tied = tied
        incident.enlist(detector, members, names)
        incident.event = incident.diagnose(time, "raised", detector, names)
        return [incident.event]

    def _open(self, event: Event, detector: Detector, took: float) -> Incident:
        batch, members = detector.baseline.batch, np.zeros(len(detector.score), bool)
        profile = Profile(np.zeros((6, len(members))))
        profile.add(batch, batch.ages <= took)
        number = 1 + max((incident.number for incident in self.open), default=0)
        self.open.append(Incident(number, event, detector.check(Pairs).since(took), profile, took, members))
        return self.open[-1]

    def _taint(self, detector: Detector, names: list[str]) -> None:
        """Keep the samples that the open incidents touch from training."""
        tainted = np.zeros(len(names), bool)
        for incident in self.open:
            tainted |= incident.tainted(detector, names)
        since = max((incident.took + incident.age for incident in self.open), default=0)
        detector.discard(tainted & ~detector.sensors.tainted, since + BATCH)
        detector.sensors.tainted = tainted

    def end(self, incident: Incident, time: float, state: State, how: str, detector: Detector) -> Event:
        self._drop(incident, detector)
        return incident.end(time, state, how)

    def _drop(self, incident: Incident, detector: Detector) -> None:
        self.open = [other for other in self.open if other is not incident]
        sensors = detector.sensors
        sensors.incident[incident.members] = 0
        sensors.tainted &= bool(self.open)
        detector.refit()
        detector.reset(incident.members | (detector.baseline.related(incident.members) & ~sensors.blamed))

    def adopt(self, events: Sequence[Event], detector: Detector, names: list[str]) -> None:
        """Make the open incidents agree with the latest event of each, which may be newer than this state."""
        wait = 2 * detector.tuning.block  # samples for evidence, which this state has yet to gather
        for event in events:
            count = event.id.rpartition("-")[2]
            self.raised = max(self.raised, int(count) if count.isdecimal() else 0)
            incident = next((i for i in self.open if i.event.id == event.id), None)
            if incident and not event.open:
                self._drop(incident, detector)
            elif event.open:
                incident = incident or self._open(event, detector, 0)
                incident.event, incident.calm = event, -wait
                incident.review, incident.pause = incident.age + wait, max(incident.pause, wait)
                listed = [names.index(suspect.name) for suspect in event.sensors if suspect.name in names]
                incident.enlist(detector, [k for k in listed if not detector.sensors.blamed[k]], names)
                if not incident.order:
                    self._drop(incident, detector)
        self._taint(detector, names)

    def regroup(self, source: Indices, names: list[str]) -> None:
        for incident in self.open:
            incident.regroup(source)
            incident.order = [name for name in incident.order if name in names]


def _same_fault(incident: Incident, near: Mask, took: float) -> bool:
    """Whether an alarm that `took` so many samples to gather, on a sensor with these relatives, is its."""
    size = len(incident.order)
    if size >= max(2 * SPREADING, len(near) / 10):  # the whole plant is upset
        return True
    spreading = size >= SPREADING or incident.age - incident.grown < 4 * BATCH
    return took >= incident.age - BATCH / 2 or (spreading and bool(near[incident.members].any()))
