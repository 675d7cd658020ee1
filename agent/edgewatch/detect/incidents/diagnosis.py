"""What is said of an incident, and when it is worth saying again."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from edgewatch.detect.arrays import PerSensor
from edgewatch.detect.baseline.features import VALUE
from edgewatch.detect.checks.window import Window
from edgewatch.detect.incidents import wording
from edgewatch.detect.incidents.blame import blame
from edgewatch.detect.incidents.context import Context
from edgewatch.detect.incidents.edges import sudden_edges
from edgewatch.detect.incidents.profile import DEPARTURE, DEPARTURE_SQUARES, READING, STEPS, TOTAL, Profile
from edgewatch.detect.tuning import BATCH
from edgewatch.events import ChangedEdge, Event, Suspect

LISTED = 10  # sensors in an event
GAUSSIAN = math.pi / 2  # the mean square of a healthy residual, in scales


@dataclass
class Diagnosis(PerSensor):
    window: Window | None  # since the onset; None once the edges are settled
    gradual: bool  # the first alarm was long in coming
    tied: bool = False  # the first two members cannot be told apart
    offset: float = 0.0  # the culprit's, in scales, once it had settled
    kind: str = ""  # the culprit's at the last review; a new one is published once it has held twice
    review: int = BATCH  # the incident's age at the next one
    pause: int = BATCH  # samples from an update to the next review; doubles, so that updates are few

    def reconsider(
        self, event: Event, members: list[int], age: int, profile: Profile, context: Context
    ) -> Event | None:
        """The event to publish, if a review finds something new. It may reorder the `members`."""
        detector, sensors = context.detector, np.array(members, np.intp)
        showing = detector.witnesses(sensors) * detector.exposure.remaining[sensors] > detector.tuning.witness
        if not (showing & (detector.score[sensors] >= detector.tuning.calm)).any():
            return None
        self.review = age + max(BATCH, min(age // 16, 4 * BATCH))
        self._rank(members, age, context)
        if age <= BATCH:
            self.offset = abs(profile.mean(TOTAL, members[0]))
        new = self.describe(event, members, profile, context)
        kind, published = new.sensors[0].kind, event.sensors[0].kind
        before, self.kind = self.kind, kind
        grown = (new.size or 0) > 2 * (event.size or math.inf)
        if (_gist(new) == _gist(event) and not grown) or kind not in (before, published):
            return None
        self.review, self.pause = age + self.pause, 2 * self.pause
        return new

    def _rank(self, members: list[int], age: int, context: Context) -> None:
        """Put another member first if it is clearly likelier. Later on, the worst hit may be a victim."""
        detector, tuning = context.detector, context.detector.tuning
        if len(members) > 1 and (age <= tuning.block or detector.score[members[0]] < tuning.calm / 2):
            blames = blame(detector, np.array(members[:LISTED]))
            if blames.max() > blames[0] + tuning.tie:
                members.insert(0, members.pop(int(blames.argmax())))
                self.tied = False

    def describe(self, event: Event, members: list[int], profile: Profile, context: Context) -> Event:
        """The `event`, brought up to date."""
        detector, first = context.detector, members[0]
        edges = self._edges(event, members, context)
        unlinked = {
            name for edge in edges if edge.change in ("lost", "reversed") for name in (edge.a, edge.b)
        }
        gradual = self.gradual or abs(profile.mean(TOTAL, first)) > 2 * self.offset > 0
        expected = detector.baseline.expected().tolist()
        suspects: dict[str, Suspect] = {}
        for k in members[:LISTED]:
            kind = profile.trouble(k, detector.findings(k), gradual, context.name(k) in unlinked)
            suspects.setdefault(
                context.name(k), context.suspect(k, float(detector.score[k]), kind, expected[k])
            )

        reading, departure = profile.mean(READING, first), profile.mean(DEPARTURE, first)
        distance = math.sqrt(profile.mean(DEPARTURE_SQUARES, first))
        if detector.baseline.signals.implausible[first] or math.isnan(departure):
            reading = float(detector.baseline.signals.reading[first])
            departure, distance = reading - expected[first], abs(reading - expected[first])
        size = distance * float(detector.baseline.site.scale[VALUE, first])
        event = replace(event, time=context.time, sensors=tuple(suspects.values()), edges=edges)
        event = replace(event, size=size if math.isfinite(size) else None)
        partner = detector.partner(first)
        culprit = wording.Culprit(
            first,
            reading,
            departure,
            distance,
            math.sqrt(profile.mean(STEPS, first) / GAUSSIAN),
            detector.baseline.regressions.main_predictor(first) if partner is None else partner,
            members[1] if self.tied and len(members) > 1 else None,
        )
        return replace(event, summary=wording.describe(event, culprit, context))

    def _edges(self, event: Event, members: list[int], context: Context) -> tuple[ChangedEdge, ...]:
        if self.window is None:
            return event.edges
        index = {name: k for k, name in enumerate(context.names)} | {context.name(k): k for k in members}
        known = [(index[e.a], index[e.b]) for e in event.edges if e.a in index and e.b in index]
        return tuple(
            edge.named(context) for edge in sudden_edges(context.detector, self.window, members, known)
        )


def _gist(event: Event) -> object:
    """What an update is worth publishing for."""
    culprit = event.sensors[0]
    return culprit.name, culprit.kind, {s.name for s in event.sensors}, {(e.a, e.b) for e in event.edges}
