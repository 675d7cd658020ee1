"""A sensor repeats one value, at which it does not rest, while it should be moving."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, per_sensor, some
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.features import MOTION, STEP, VALUE
from edgewatch.detect.checks.check import Check, Finding
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH

RARE = 0.1  # share of repeats below which each one is evidence by itself


@dataclass
class Stuck(Check):
    name, noise, view, kind, own = "stuck", 1.1, None, "stuck", True

    repeats: Floats = per_sensor(0.0)
    habit: Floats = per_sensor(0.0)  # their share of its readings
    missed: Floats = per_sensor(0.0)  # how unlikely the present ones are

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        news = baseline.batch.news[baseline.batch.row()]
        if some(repeated := seen.step == 0) or np.count_nonzero(self.repeats):
            # The end of its range may be a limit that it has not met before.
            counted = (news & ~baseline.signals.often_rests_at(seen.value)) * (1 - 0.75 * seen.resting)
            # A repeat is unlikely where a step was called for, and in a sensor that hardly ever repeats.
            resolution = math.sqrt(12) * baseline.regressions.sums.rounding
            called = np.minimum(abs(seen.residual[MOTION]) / np.maximum(seen.scale[MOTION], resolution), 2)
            rare = np.maximum(1 - self.habit / RARE, 0.1)
            self.missed = (self.missed + counted * (called + rare)) * repeated
            self.repeats = (self.repeats + (counted > 0)) * repeated
        return np.sqrt(self.missed)

    def absorb(self, baseline: Baseline, sensors: Sensors) -> None:
        batch = baseline.batch
        moving = batch.news & batch.usable & ~baseline.signals.may_rest_at(batch.features[:, VALUE])
        repeats = (batch.features[:, STEP] == 0) - self.habit
        self.habit += (repeats * moving).sum(0) / np.clip(sensors.modelled, BATCH, baseline.tuning.run) + TINY

    def describe(self, finding: Finding) -> Finding:
        repeats = float(self.repeats[finding.sensor])
        return finding._replace(onset=repeats, size=finding.size * (repeats > 1))
