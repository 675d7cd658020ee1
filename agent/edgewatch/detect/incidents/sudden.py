"""The open incidents of sudden faults: one fault is one incident, and a second fault is another."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats, P, PerSensor, per_sensor, some
from edgewatch.detect.checks.check import Finding
from edgewatch.detect.checks.pairs import Pairs
from edgewatch.detect.checks.window import Window
from edgewatch.detect.detector import Detector
from edgewatch.detect.evidence import SLOWEST
from edgewatch.detect.incidents import stand_ins
from edgewatch.detect.incidents.blame import accuse
from edgewatch.detect.incidents.context import Context
from edgewatch.detect.incidents.diagnosis import Diagnosis
from edgewatch.detect.incidents.harmless import Harmless, Pattern
from edgewatch.detect.incidents.incident import Incident
from edgewatch.detect.incidents.profile import Profile
from edgewatch.detect.tuning import BATCH, DAY
from edgewatch.events import Event
from edgewatch.graph.forest import chance

SPREADING = (
    3  # members from which an incident takes in any related alarm, and sections from which it is site-wide
)
MOST = 8  # incidents whose edges are still sought, beyond which a new alarm joins the latest
ADOPTED = 256  # samples for which an incident from a newer state waits for evidence


@dataclass
class Sudden(PerSensor):
    open: list[Incident] = field(default_factory=list)
    profile: Profile = field(default_factory=Profile)
    harmless: Harmless = field(default_factory=Harmless)
    # Of each sensor's last incident that cleared: the sample at which it last showed, and its length.
    passed: Floats = per_sensor(-np.inf, 2, P)

    def absorb(self, detector: Detector) -> None:
        """Add the full batch to what is known of each incident."""
        if not self.open:
            return
        batch, exposure = detector.baseline.batch, detector.exposure
        weights = np.zeros_like(exposure.rows)
        for incident in self.open:
            diagnosis, shown = incident.diagnosis, batch.ages < incident.age - incident.grown
            weights[:, incident.members] = shown[:, None] * (incident.stage == "showing")
            if (
                peak := float(detector.evidence.peaks[:, SLOWEST, incident.members].max(initial=0))
            ) > 1.1 * incident.peak:
                incident.peak, incident.worsened = peak, incident.age
            if incident.age > detector.tuning.settled:
                diagnosis.window = None
            elif diagnosis.window:
                _follow_edges(diagnosis.window, incident.members, detector)
        self.profile.add(batch, weights * exposure.rows * (exposure.remaining > 1 / 2))

    def answer(self, alarm: Finding, event: Event, context: Context) -> Incident | None:
        """Blame the sensors behind an alarm. Returns their incident if it is new, and begins with `event`."""
        detector = context.detector
        members, tied = accuse(detector, alarm)
        members += _free_partner(members, detector)
        young = [incident for incident in self.open if incident.diagnosis.window]
        last_resort = young[-1] if len(young) >= MOST else None
        if host := next((i for i in self.open if _same_fault(i, members[0], alarm, detector)), last_resort):
            self._enlist(host, members, alarm.onset, context)
            return None
        incident = self._begin(event, alarm.onset, members, detector)
        incident.diagnosis.tied = tied
        self._enlist(incident, members, alarm.onset, context)
        incident.lull = self._lull(members[0], detector)
        incident.voice = "quiet" if self.is_harmless(incident, context) else "published"
        return incident

    def _lull(self, sensor: int, detector: Detector) -> float:
        """The samples since its last fault, if that is back. A brief one must be back on the next day."""
        shown, length = self.passed[:, sensor].tolist()
        gap, tick = detector.baseline.batch.count - shown, detector.baseline.tick
        back = length > 2 * detector.tuning.brief or gap * tick > DAY / 2
        return gap if back and gap * tick < detector.tuning.return_time else 0

    def adopt(self, incident: Incident | None, event: Event, listed: list[int], context: Context) -> None:
        """Make an incident, or a new one, agree with an event that names the sensors `listed`."""
        detector = context.detector
        incident = incident or self._begin(event, 0, listed, detector)
        incident.event, incident.stage, incident.shown = event, "showing", incident.age + ADOPTED
        incident.diagnosis.pause = max(incident.diagnosis.pause, ADOPTED)
        self._enlist(incident, [k for k in listed if not detector.sensors.blamed[k]], 0, context)
        if not incident.members:
            self.release(incident, detector)

    def _begin(self, event: Event, took: float, members: list[int], detector: Detector) -> Incident:
        site = detector.baseline.site
        section = np.flatnonzero(np.isin(site.home, site.home[members[:1]]))
        diagnosis = Diagnosis(detector.check(Pairs).since(took, section), took > 2 * BATCH)
        number = 1 + max((incident.number for incident in self.open), default=0)
        self.open.append(Incident(number, event, diagnosis, took, np.zeros(len(detector.score), bool)))
        return self.open[-1]

    def _enlist(self, incident: Incident, sensors: list[int], took: float, context: Context) -> None:
        """Blame more sensors. What they did to their dependants is no evidence against those."""
        detector = context.detector
        if not some(new := np.isin(np.arange(len(detector.score)), sensors)):
            return
        detector.sensors.incident[new] = incident.number
        incident.members += sensors
        incident.near |= detector.baseline.regressions.related(new)
        incident.grown = incident.age
        self.profile.start(new, detector.baseline.batch, took)
        detector.evidence.start_peaks(new)
        detector.exposure.start(new, took, detector.baseline)
        detector.refit()
        victims = detector.baseline.regressions.dependants(new) & ~detector.sensors.blamed
        detector.evidence.reset(victims)
        detector.score[victims] = 0
        self.taint(context)

    def enlist_partner(self, incident: Incident, context: Context) -> None:
        partner = _free_partner(incident.members, context.detector)
        self._enlist(incident, partner, incident.took + incident.age, context)

    def taint(self, context: Context) -> None:
        """Keep the samples that the open incidents touch from training."""
        detector = context.detector
        tainted = np.zeros_like(detector.sensors.tainted)
        for incident in self.open:
            tainted |= incident.tainted(context)
        since = max((i.took + i.age for i in self.open if not i.is_standing(detector)), default=np.inf)
        detector.discard(tainted & ~detector.sensors.tainted, since + BATCH)
        detector.sensors.tainted = tainted

    def patterns(self, incident: Incident, context: Context) -> dict[str, Pattern]:
        """What dismissing an incident would teach."""
        return self.harmless.seen(incident.members, incident.took + incident.shown, context)

    def is_harmless(self, incident: Incident, context: Context) -> bool:
        """One that was dismissed while it stood may last for ever, and the others only for about as long."""
        samples = min(incident.took + incident.shown, context.detector.tuning.quarantine)
        return self.harmless.covers(incident.members, samples, context)

    def note_passed(self, incident: Incident, detector: Detector) -> None:
        """Remember that an incident has ended by itself."""
        members = incident.mask(detector)
        detector.evidence.habituate(members)
        self.passed[0, members] = detector.baseline.batch.count - (incident.age - incident.shown)
        self.passed[1, members] = incident.took + incident.shown

    def release(self, incident: Incident, detector: Detector) -> None:
        """Close an incident, and believe its sensors again."""
        self.open = [other for other in self.open if other is not incident]
        sensors, members = detector.sensors, incident.mask(detector)
        sensors.incident[members] = 0
        sensors.tainted &= bool(self.open)
        detector.refit()
        detector.reset(detector.baseline.regressions.related(members) & ~sensors.blamed)


def _follow_edges(window: Window, members: list[int], detector: Detector) -> None:
    """Add the batch. A culprit that had no link to another section may have gained one."""
    rows, site = detector.check(Pairs).rows, detector.baseline.site
    window.add(rows)
    if members and len(site.members) > 1 and not detector.layout.links.lead_outside(members[0], site.home):
        window.look_outside(rows, members[0], chance(len(site.home)))


def _free_partner(members: list[int], detector: Detector) -> list[int]:
    """The other sensor of a kind of trouble that takes two, unless it is blamed already."""
    sensors, partner = detector.sensors, detector.partner(members[0])
    if partner is None or partner in members or sensors.blamed[partner] or not sensors.judged[partner]:
        return []
    return [partner]


def _same_fault(incident: Incident, culprit: int, alarm: Finding, detector: Detector) -> bool:
    """Whether an alarm that points to this culprit belongs to an incident."""
    site, older = detector.baseline.site, alarm.onset >= incident.age - BATCH / 2
    homes = set(site.home[incident.members].tolist())
    if site.home[culprit] not in homes and len(homes) < SPREADING:  # only a common onset ties them
        return older and alarm.onset <= incident.age + incident.took + BATCH / 2
    if older:
        return True
    size, related = len(incident.members), bool(incident.near[culprit])
    if related and incident.is_growing(detector) and stand_ins.is_gradual(alarm):
        return True
    since = incident.age - incident.grown
    upset = size >= max(2 * SPREADING, site.pairing.sizes[site.home[culprit]] / 10)
    spreading = related and (size >= SPREADING or since < 4 * BATCH)
    return since < detector.tuning.quarantine and (upset or spreading)
