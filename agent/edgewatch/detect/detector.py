"""The numerical half of the monitor: from a sample to a score for each sensor, and when to learn from it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, PerSensor, new_places, per_sensor, some
from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.baseline.features import LEVEL, STEP
from edgewatch.detect.baseline.local_sums import FILLING, WAITING
from edgewatch.detect.baseline.section_sums import WARM_UP, SectionSums
from edgewatch.detect.checks.activity import Activity
from edgewatch.detect.checks.catalogue import CHECKS
from edgewatch.detect.checks.check import Check, Finding
from edgewatch.detect.checks.pairs import Pairs
from edgewatch.detect.checks.stuck import Stuck
from edgewatch.detect.evidence import CHANNELS, CHECK, FIRST, OWN, Evidence
from edgewatch.detect.exposure import PLAIN, Exposure
from edgewatch.detect.layout.layout import Layout
from edgewatch.detect.layout.placement import with_newcomers
from edgewatch.detect.learning import FEWEST, Learning
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH, LARGEST, Tuning
from edgewatch.detect.vertices import Vertices

PAIRS = CHANNELS.index((Pairs, 1))
DOUBTED = 100.0  # the dispersion of a sensor's pairs that keeps their test quiet
# The channels whose symptoms are not in units of a residual's scale.
HABITUAL = np.flatnonzero([check in (Activity, Stuck) for check, _ in CHANNELS])

C = TypeVar("C", bound=Check)


@dataclass
class Detector(PerSensor):
    baseline: Baseline
    evidence: Evidence
    sensors: Sensors = field(default_factory=Sensors)
    checks: list[Check] = field(default_factory=lambda: [check() for check in CHECKS])
    exposure: Exposure = field(default_factory=Exposure)
    vertices: Vertices = field(default_factory=Vertices)
    layout: Layout = field(default_factory=Layout)
    learning: Learning = field(default_factory=Learning)
    maturity: int = FEWEST  # samples that a sensor must have been modelled for before it is judged
    run: float = 1.0  # samples between false alerts that the limits aim for
    score: Floats = per_sensor(0.0)  # 1 is an alarm; 0 if not judged

    def __post_init__(self) -> None:
        pairs, pairing = self.check(Pairs), self.baseline.site.pairing
        if not len(pairs.scatter):
            pairs.follow(np.full(len(self.score), NEW, np.intp), pairing)
        if len(pairs.scatter) != len(pairing) or len(pairing.home) != len(self.score):
            raise ValueError("the sections do not match the sensors")
        pairs.pairing = pairing
        pairs.disperse()
        self.baseline.regressions.refit(self.sensors)

    @property
    def tuning(self) -> Tuning:
        return self.baseline.tuning

    @property
    def chances(self) -> Floats:
        """Of a false alert within the run, by channel, over those that the thresholds are set for."""
        known, tuning = self.baseline.site.known, self.tuning
        sensors = np.full(
            (len(CHANNELS), 1), max(min(known.sum(), LARGEST), self.evidence.risk()[known].sum())
        )
        sensors[PAIRS] = known.sum()  # whatever its own tails, each brings many pairs
        return np.asarray(self.run / tuning.run * np.maximum(sensors / tuning.sensors, 1))

    def check(self, kind: type[C]) -> C:
        return next(check for check in self.checks if isinstance(check, kind))

    def observe(self, time: float, values: Floats, held: Mask | None) -> None:
        """Score a sample."""
        baseline = self.baseline
        seen = baseline.compare(time, values, held, self.sensors)
        symptoms = np.array([check.measure(seen, baseline) for check in self.checks], np.float32)
        weight = self.exposure.measure(baseline, self.sensors.blamed)
        self.score[:] = (
            self.evidence.add(symptoms, seen.fresh, baseline.batch.row(), weight) * self.sensors.judged
        )

    def absorb(self) -> Mask:
        """Work on the full batch. Returns the sensors that must start afresh."""
        baseline, sensors = self.baseline, self.sensors
        afresh = baseline.signals.learn(baseline.batch)
        for check in self.checks:
            check.absorb(baseline, sensors)
        self.vertices.absorb(self.check(Pairs), baseline, sensors)
        self.evidence.absorb(
            baseline.batch.usable & ~baseline.regressions.impaired & (baseline.fit.unit[0] > 0)
        )
        baseline.absorb()
        self.layout.absorb(baseline, sensors)
        if some((away := baseline.signals.missed >= BATCH) != sensors.away):
            sensors.away = away
            self.refit()
        return afresh

    def train(self, due: Mask) -> None:
        """Let the `due` sensors learn from their waiting block, and begin a new one.

        Their sections are brought up to date now or, on a large site, in the next few calls.
        """
        site, sensors, tuning = self.baseline.site, self.sensors, self.tuning
        if some(due):
            self.baseline.commit(sensors, due)
            memory = 5 * tuning.memory * np.maximum(site.blocks, tuning.block)
            self.evidence.commit(due, np.clip(sensors.modelled * 2 / 3, WARM_UP, memory))
        self.baseline.catch_up(sensors)
        self.calibrate()
        site.begin_blocks(due, site.known & ~sensors.tainted & ~sensors.away, tuning)

    def refit(self) -> None:
        """Follow a change in which sensors are believed."""
        self.baseline.regressions.refit(self.sensors)
        self.calibrate()

    def calibrate(self) -> None:
        """Set the limits."""
        unexplained = np.sqrt(np.minimum(self.baseline.fit.variance[LEVEL, :, -1], 1))
        self.evidence.calibrate(self.chances, self.baseline.regressions.unfamiliar, unexplained)
        self.check(Pairs).bar = self.evidence.usual[PAIRS] + self.evidence.limit[PAIRS]
        self.settle()

    def settle(self) -> None:
        """Decide which sensors are judged."""
        sensors, known = self.sensors, self.baseline.site.known
        sensors.ready = known & (sensors.modelled >= self.maturity) & np.isfinite(self.evidence.limit[0])
        sensors.judged = sensors.ready & ~sensors.context & ~self.baseline.signals.switches

    def findings(self, sensor: int) -> list[Finding]:
        """What each channel has against a sensor, the largest first."""
        found = []
        for channel, size in enumerate(self.evidence.ratio[:, sensor].tolist()):
            if size > 0:
                check = self.checks[CHECK[channel]]
                onset = self.evidence.onset(channel, sensor, self.baseline.batch)
                found.append(check.describe(Finding(sensor, size, onset, check.kind, check.own, None)))
        return sorted(found, key=lambda finding: -finding.size)

    def witnesses(self, sensors: Indices) -> Floats:
        """How much the latest sample of each says about a fault that they share, from 0 to 1.

        That is its exposure, and less for one that shows the fault less plainly than another.
        """
        strength = np.clip(self.exposure.strength[sensors], 1, 2 * PLAIN)
        weights = self.exposure.rows[self.baseline.batch.row(), sensors] * strength / strength.max()
        return np.where(self.evidence.ratio[OWN][:, sensors].max(0) >= 1, 1, weights)

    def partner(self, sensor: int) -> int | None:
        """The other sensor, if a check is sure of a kind of trouble that takes two."""
        return next((f.partner for f in self.findings(sensor) if f.kind and f.size > 0.5), None)

    def discard(self, sensors: Mask, samples: float) -> None:
        """Keep at least the latest `samples` of these sensors from training, if they have not yet."""
        recent = samples < self.baseline.site.blocks - self.baseline.site.due
        for stage, own in (FILLING, sensors & recent), (WAITING, sensors & ~recent):
            if some(own):
                self.baseline.discard(own, stage)
                self.evidence.discard(own, stage)

    def restrain(self) -> None:
        """Keep the evidence against blamed sensors from growing so large that it outlasts their fault."""
        blamed = self.sensors.blamed
        ceilings = self.evidence.restrain(blamed, self.exposure.remaining)
        for check, ceiling in zip(self.checks, ceilings[FIRST], strict=True):
            check.restrain(blamed, ceiling)

    def reset(self, sensors: Mask) -> None:
        """Drop the evidence against these sensors."""
        self.evidence.reset(sensors)
        for check in self.checks:
            check.reset(sensors)
        self.score[sensors] = 0

    def widen(self, sensors: Indices, factors: Floats, unfamiliar: Floats, habits: Mask) -> None:
        """See `Monitor.widen`."""
        regressions = self.baseline.regressions
        regressions.sums.errors[..., 1][:, :, sensors] *= factors[..., None]
        regressions.dropped[LEVEL, sensors] = np.maximum(regressions.dropped[LEVEL, sensors], unfamiliar)
        regressions.solved[sensors] = False
        self.evidence.history[:, :, HABITUAL[:, None], sensors[habits]] = 0
        self.check(Pairs).doubt(sensors[habits], DOUBTED)
        self.refit()
        self.reset(np.isin(np.arange(len(self.score)), sensors))

    def restart(self, sensors: Mask) -> None:
        """Forget what was learned of these sensors. They stay in their sections."""
        context, original, quantity = (
            self.sensors.context,
            self.sensors.original,
            self.baseline.signals.quantity,
        )
        same = np.arange(len(sensors), dtype=np.intp)
        self.change_columns(np.where(sensors, NEW, same), same)
        self.sensors.context, self.sensors.original, self.baseline.signals.quantity = (
            context,
            original,
            quantity,
        )

    def change_columns(self, source: Indices, beside: Indices | None = None) -> None:
        """Sensor k was `source[k]`, or is NEW. It joins the section of `beside[k]`, by default its own."""
        site = self.baseline.site
        home = np.append(site.home, NEW)[source if beside is None else beside]
        self.arrange(source, with_newcomers(home, len(site.members)))

    def rearrange(self) -> None:
        """Take one step towards a section for each machine. A sensor that moves keeps all but its moments."""
        site, regressions = self.baseline.site, self.baseline.regressions
        if moves := self.layout.step(self.baseline, self.sensors):
            scale, trained, moved = site.scale[STEP], site.trained, moves.sketched | moves.hosts
            self.arrange(np.arange(len(trained), dtype=np.intp), moves.home, moves.founded)
            site.adopt(moves.sketched, moves.hosts, self.layout.sketch.moments, trained)
            self.check(Activity).rescale(scale, site.scale[STEP])
            regressions.choice_due[moved] = np.minimum(regressions.choice_due[moved], self.tuning.quarantine)
            self.calibrate()

    def arrange(self, source: Indices, home: Indices, founded: Iterable[SectionSums] = ()) -> None:
        """Follow a change of the sensors, or of their sections. See `Site.arrange`."""
        baseline, same = self.baseline, np.arange(len(self.score), dtype=np.intp)
        baseline.regressions.separate(np.append(home, NEW)[new_places(source, same)])
        if not np.array_equal(source, same):
            self.regroup(source)
        baseline.site.arrange(source, home, founded)
        self.check(Pairs).follow(source, baseline.site.pairing)
        self.refit()
