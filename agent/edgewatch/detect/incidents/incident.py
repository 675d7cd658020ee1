"""One incident: its sensors, its evidence since the onset, and what has been said of it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from edgewatch.detect.arrays import Mask, PerSensor, per_sensor, some
from edgewatch.detect.baseline.features import LEVEL
from edgewatch.detect.checks.pairs import Pairs, Window
from edgewatch.detect.detector import Detector
from edgewatch.detect.incidents import wording
from edgewatch.detect.incidents.blame import blame
from edgewatch.detect.incidents.edges import edges
from edgewatch.detect.incidents.profile import Profile
from edgewatch.detect.tuning import BATCH
from edgewatch.events import ChangedEdge, Event, State, Suspect

LISTED = 10  # sensors in an event


@dataclass
class Incident(PerSensor):
    number: int  # its place among the open ones, counting from the oldest
    event: Event  # the latest one published
    window: Window  # since the onset
    profile: Profile
    took: float  # samples from the onset to the first alarm
    members: Mask = per_sensor(False)  # the sensors that it blames
    order: list[str] = field(default_factory=list)  # their names, likeliest culprit first
    tied: bool = False  # the first two cannot be told apart
    age: int = 0  # samples since the first alarm
    offset: float = 0.0  # the culprit's, once it had settled
    kind: str = ""  # the culprit's at the last diagnosis; a new one is published once it has held twice
    calm: int = 0  # samples since it last had evidence
    lull: int = 0  # the longest calm after which it came back
    grown: int = 0  # its age when a member last joined
    review: int = BATCH  # its age at the next diagnosis
    pause: int = BATCH  # samples from an update to the next diagnosis; doubles, so that updates are few

    def enlist(self, detector: Detector, sensors: list[int], names: list[str]) -> None:
        """Blame more sensors. What they did to their dependants is no evidence against those."""
        new = np.isin(np.arange(len(names)), sensors)
        self.members |= new
        detector.sensors.incident[new] = self.number
        self.order += [names[sensor] for sensor in sensors]
        self.grown, self.calm = self.age, min(self.calm, 0)
        detector.refit()
        victims = detector.baseline.dependants(new) & ~detector.sensors.blamed
        detector.evidence.reset(victims)
        detector.score[victims] = 0

    def absorb(self, detector: Detector) -> None:
        """Take the full batch."""
        batch = detector.baseline.batch
        if latest := detector.check(Pairs).latest:
            self.window.add(latest)
        self.profile.add(batch, batch.ages < self.age)

    def recovered(self, detector: Detector) -> bool:
        """Count one more sample, and say whether the fault has been gone for long enough."""
        tuning, evidence = detector.tuning, detector.evidence
        self.age += 1
        detector.restrain(self.members)
        if detector.score[self.members].max() >= tuning.calm:
            self.lull, self.calm = max(self.lull, self.calm), min(self.calm + 1, 0)
        elif some(evidence.counted[detector.baseline.batch.row(), LEVEL] & self.members):
            self.calm += 1  # neither silence nor rest is recovery
        patience = min(
            max(tuning.patience * (self.age - self.calm), 2 * self.lull, BATCH), tuning.quarantine / 2
        )
        return self.calm >= patience and not any(
            check.is_undecided(self.members) for check in detector.checks
        )

    def tainted(self, detector: Detector, names: list[str]) -> Mask:
        """The sensors whose samples must not train. At first a fault may reach further than the blame."""
        near = detector.baseline.related(self.members) & (self.age < detector.tuning.quarantine)
        return self.touched(names) | near

    def touched(self, names: list[str]) -> Mask:
        """Its members, and the ends of its changed edges."""
        ends = {name for edge in self.event.edges for name in (edge.a, edge.b)}
        return np.asarray(self.members | np.array([name in ends for name in names]))

    def reconsider(self, time: float, detector: Detector, names: list[str]) -> list[Event]:
        """Diagnose again if that is due, and publish an update if the diagnosis has changed."""
        if self.age < self.review or self.calm:
            return []
        self._rank(detector, names)
        event = self.diagnose(time, "updated", detector, names)
        kind, before = event.sensors[0].kind, self.kind
        self.kind = kind
        if _gist(event) == _gist(self.event) or kind not in (before, self.event.sensors[0].kind):
            self.review = self.age + max(BATCH, min(self.age // 16, 4 * BATCH))
            return []
        self.event, self.review, self.pause = event, self.age + self.pause, 2 * self.pause
        return [event]

    def _rank(self, detector: Detector, names: list[str]) -> None:
        """Put another member first if it is clearly likelier. Later on, the worst hit may be a victim."""
        tuning, sensors = detector.tuning, np.array([names.index(name) for name in self.order[:LISTED]])
        if len(sensors) > 1 and (self.age <= tuning.block or detector.score[sensors[0]] < tuning.calm / 2):
            blames = blame(detector, sensors)
            if blames.max() > blames[0] + tuning.tie:
                self.order.insert(0, self.order.pop(int(blames.argmax())))
                self.tied = False

    def diagnose(self, time: float, state: State, detector: Detector, names: list[str]) -> Event:
        """The event that describes the incident as it is now."""
        index = {name: k for k, name in enumerate(names)}
        first = index[self.order[0]]
        partner = next((f.partner for f in detector.findings(first) if f.kind and f.size > 0.5), None)
        if partner is not None and detector.sensors.judged[partner] and not detector.sensors.blamed[partner]:
            self.enlist(detector, [partner], names)
        known = [(index[e.a], index[e.b]) for e in self.event.edges if e.a in index and e.b in index]
        moved = edges(detector, self.window, self.members, known)
        unlinked = {sensor for edge in moved if edge.change in ("lost", "reversed") for sensor in edge[:2]}
        offset = abs(self.profile.offset(first))
        if self.age <= BATCH:
            self.offset = offset
        gradual = self.took > 2 * BATCH or offset > 2 * self.offset
        suspects = (
            Suspect(
                names[k],
                max(float(detector.score[k]), 0),
                self.profile.trouble(k, detector.findings(k), gradual, k in unlinked),
            )
            for k in map(index.__getitem__, self.order[:LISTED])
        )
        changed = (ChangedEdge(names[e.a], names[e.b], e.change, e.before, e.after) for e in moved)
        event = replace(self.event, state=state, time=time, sensors=tuple(suspects), edges=tuple(changed))
        partner = detector.baseline.main_predictor(first) if partner is None else partner
        culprit = wording.Culprit(
            float(detector.baseline.signals.reading[first]),
            float(detector.baseline.expected()[first]),
            None if partner is None else names[partner],
            self.order[1] if self.tied and len(self.order) > 1 else None,
        )
        return replace(event, summary=wording.describe(event, culprit))

    def end(self, time: float, state: State, how: str) -> Event:
        event = replace(self.event, state=state, time=time)
        return replace(event, summary=wording.conclude(event, how))


def _gist(event: Event) -> object:
    """What an update is worth publishing for."""
    culprit = event.sensors[0]
    return culprit.name, culprit.kind, {s.name for s in event.sensors}, {(e.a, e.b) for e in event.edges}
