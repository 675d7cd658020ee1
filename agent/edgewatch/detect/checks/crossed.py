"""Two sensors of a kind each jump to the other's reading, and go on to fit better exchanged.

Like sensors in like places differ too little for either to look wrong alone. The coincidence tells. The two
must share a section.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, P, new_places, per_sensor, some, strips
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.features import LEVEL, STEP, VALUE
from edgewatch.detect.checks.check import Check, Finding
from edgewatch.detect.tuning import BATCH

TOGETHER = 4  # samples within which both must leap, since each reports in its own time
MOST = 8  # pairs that are followed


@dataclass
class Crossing:
    a: int
    b: int
    nats: float
    age: int = 0  # samples since the later leap
    straight: float = 0.0  # the recent sum of the two squared residuals
    exchanged: float = 0.0  # the same, had each the other's reading

    def holds(self, baseline: Baseline) -> bool:
        """Take one more sample, and say whether the two still look crossed."""
        pair, features = [self.a, self.b], np.array([baseline.batch.whole(baseline.batch.row())] * 2)
        values = baseline.signals.last[pair]
        features[:, :, pair] = np.array((values, values[::-1]))[:, None]  # as if each had long been there
        features[:, STEP, pair] = 0
        straight, exchanged = (baseline.fit.overall_residuals(features, LEVEL, pair) ** 2).sum(1).tolist()
        self.age += 1
        span = min(self.age, baseline.tuning.lag)
        self.straight += (straight - self.straight) / span
        self.exchanged += (exchanged - self.exchanged) / span
        if (
            self.age >= baseline.tuning.trial
        ):  # for a while the two may read alike, so only a reversal ends it
            return _better(self.straight, self.exchanged) is False
        return _better(self.exchanged, self.straight) and not some(baseline.signals.missed[pair] >= BATCH)


def _better(misfit: float, other: float) -> bool:
    return other > 2 * misfit + 0.2


@dataclass
class Crossed(Check):
    name, noise, view, kind, own = "crossed", 4.0, None, "crossed", True

    followed: list[Crossing] = field(default_factory=list)
    # Each sensor's latest leap: the sample, the values before and after it, and 1 over a usual step.
    leaps: Floats = per_sensor(-np.inf, 4, P)
    strength: Floats = per_sensor(0.0)

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        scale, tuning = baseline.site.scale, baseline.tuning
        if some(leapt := abs(seen.step) * scale[STEP] > tuning.leap):
            self._note_leaps(np.flatnonzero(leapt), seen, baseline)
        if self.followed:
            self.followed = [crossing for crossing in self.followed if crossing.holds(baseline)]
            self.strength[:] = 0
            for crossing in sorted(self.followed, key=lambda crossing: crossing.nats):
                if crossing.age >= tuning.trial:
                    self.strength[[crossing.a, crossing.b]] = crossing.nats / tuning.crossing
        return self.strength

    def _note_leaps(self, own: Indices, seen: Comparison, baseline: Baseline) -> None:
        """Of sensors whose steps are large, unless a hole or a habit explains that."""
        signals, site, count = baseline.signals, baseline.site, baseline.batch.count
        step, value, scale = seen.step[own], seen.value[own], site.scale[:, own]
        pace = np.maximum(scale[STEP] / np.sqrt(signals.skipped[own] + 1), scale[VALUE])
        leaps = np.array((np.full(len(own), count), value - step, value, pace))
        # One machine that stops while another starts is a changeover.
        leapt = (abs(step) * pace > baseline.tuning.leap) & ~signals.often_rests_at(leaps[1:3], own).any(0)
        own = own[leapt]
        self.leaps[:, own] = leaps[:, leapt]
        recent = (self.leaps[0] > count - TOGETHER).nonzero()[0]
        for strip in strips(len(own) if len(recent) > 1 else 0):
            a, b = (site.home[own[strip], None] == site.home[recent]).nonzero()
            if len(a) > len(own[strip]):  # each is paired with itself too
                self._match(np.sort((own[strip][a], recent[b]), 0), baseline)

    def _match(self, pairs: Indices, baseline: Baseline) -> None:
        """Follow those of some pairs (2×n) whose leaps are far likelier to be one exchange than two."""
        before, after, pace = self.leaps[1:, pairs]
        # Minus the log-density of Student's t with two degrees of freedom, for a step from either's value.
        own, other = 1.5 * np.log1p(1.4 * ((after - (before, before[::-1])) * (pace, pace[::-1])) ** 2)
        nats = (own - other).sum(0)
        if not some(likely := nats > baseline.tuning.crossing * 2 / 3):
            return
        found = np.flatnonzero(likely & self._alike(pairs, baseline))
        known = {(crossing.a, crossing.b) for crossing in self.followed}
        for k in found[np.argsort(-nats[found], kind="stable")[: 2 * MOST]]:
            if (pair := tuple(pairs[:, k].tolist())) not in known and len(self.followed) < MOST:
                known.add(pair)
                self.followed.append(Crossing(pair[0], pair[1], float(nats[k])))

    def _alike(self, pairs: Indices, baseline: Baseline) -> Mask:
        """The pairs that are of one kind: by their names or, where neither name tells, by their spreads."""
        one, other = baseline.signals.quantity[pairs]
        spread = baseline.site.spread[:, pairs][[VALUE, STEP]]
        within = (spread < baseline.tuning.alike * spread[:, ::-1]).all((0, 1))
        return np.asarray((one == other) & ((one > 0) | within))

    def describe(self, finding: Finding) -> Finding:
        own = [c for c in self.followed if finding.sensor in (c.a, c.b)]
        if not (own and self.strength[finding.sensor]):
            return finding._replace(size=0)
        crossing = max(own, key=lambda crossing: crossing.nats)
        return finding._replace(onset=crossing.age, partner=crossing.a + crossing.b - finding.sensor)

    def is_undecided(self, sensors: Mask) -> bool:
        return any((sensors[c.a] or sensors[c.b]) and not self.strength[c.a] for c in self.followed)

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        for crossing in self.followed:
            crossing.a, crossing.b = new_places(source, np.array([crossing.a, crossing.b])).tolist()
        self.followed = [crossing for crossing in self.followed if NEW not in (crossing.a, crossing.b)]
        self.strength[:] = 0
