"""A sensor moves less, over some dozens of samples, than its expected value does."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, Mask, P, bounded, per_sensor
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.batch import RESIDUAL
from edgewatch.detect.baseline.features import LEVEL, VALUE
from edgewatch.detect.checks.check import Check
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH


@dataclass
class Sluggish(Check):
    """The symptom is the log of the movement that is called for, over the sensor's own.

    The call is scaled by how the two have moved together, so it stays the same when predictors change.
    """

    name, noise, own = "sluggish", 1.0, True

    count: Floats = per_sensor(0.0)  # batches
    trend: Floats = per_sensor(0.0, 2, P)  # of the value and of the expected value
    habit: Floats = per_sensor(0.0, 3, P)  # the mean products of their distances from it
    steady: Mask = per_sensor(False)  # the trend holds
    symptom: Floats = per_sensor(0.0)

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        return self.symptom

    def absorb(self, baseline: Baseline, sensors: Sensors) -> None:
        batch, tuning = baseline.batch, baseline.tuning
        fresh, values = batch.fresh[:, LEVEL], batch.features[:, VALUE]
        shares, seen = fresh / np.maximum(fresh.sum(0), 1), fresh.any(0)
        moved = np.array((values, values - batch.notes[:, RESIDUAL, LEVEL])) - self.trend[:, None]
        self.count += seen
        most = np.sqrt(self.habit[[0, 2]].max(0)) * tuning.robust + baseline.local_sums.rounding
        moved = bounded(moved, np.where((self.count > BATCH / 2) & self.steady, most, np.inf))
        self.trend += (TINY + (moved * shares).sum(1)) * np.where(
            self.steady, 1 - np.exp(-BATCH / tuning.trend), 1
        )
        moved *= self.steady
        products = moved[[0, 0, 1]] * moved[[0, 1, 1]]
        own, together, called = self.habit
        rest = own / 10 + baseline.local_sums.rounding**2 + TINY
        gain = together / (called + rest / 1000)
        expected = np.maximum(gain * (gain * products[2] - together) + own, 0)
        self.symptom = (
            (np.log((expected + rest) / (products[0] + rest)) * shares).sum(0)
            * (self.count > 2)
            * self.steady
        )
        rate = (seen & self.steady & ~sensors.tainted) / np.clip(self.count - 1, 1, tuning.block)
        self.habit += ((products * shares).sum(1) + TINY - self.habit) * rate
        self.steady |= seen

    def reset(self, sensors: Mask) -> None:
        self.steady &= ~sensors
        self.symptom[sensors] = 0
