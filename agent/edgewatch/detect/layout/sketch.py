"""A few hundred sums of each feature with random signs, whose products estimate every covariance.

This is a count sketch: sample t is added to sum t mod SUMS.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, P, PerSensor, per_sensor
from edgewatch.detect.baseline.features import CLOCK, ONE, STEP, SUMMED
from edgewatch.detect.tuning import BATCH
from edgewatch.graph.covariance import RunningCovariance

SUMS = 16 * BATCH  # an estimate is as good as one from so many independent samples


@dataclass
class Sketch(PerSensor):
    count: int = 0  # samples
    sums: Floats = per_sensor(0.0, SUMS, SUMMED, P, dtype=np.float32)  # of the features less their origin
    clock: Floats = field(default_factory=lambda: np.zeros((SUMS, SUMMED)))  # the same, with no origin
    origin: Floats = per_sensor(0.0, SUMMED, P)
    total: Floats = per_sensor(0.0, SUMMED, P)
    clock_total: Floats = field(default_factory=lambda: np.zeros(SUMMED))
    powers: Floats = per_sensor(0.0, 2, P)  # the sums of the steps' squares and of their fourth powers
    present: Mask = per_sensor(False)  # in all its samples

    def clear(self) -> None:
        self.count = self.sums[:] = self.clock[:] = self.total[:] = self.clock_total[:] = self.powers[:] = 0

    def add(self, features: Floats, present: Mask) -> None:
        """Take a batch of features, with the clock's column."""
        rows, clock = features[:, :SUMMED, :CLOCK], features[:, :SUMMED, CLOCK]
        if not self.count:
            self.origin, self.present = rows[0].copy(), present.copy()
        self.present &= present
        squares, rows = rows[:, STEP] ** 2, rows - self.origin
        signs = np.array(Random(self.count + clock.sum()).choices((-1, 1), k=BATCH))[:, None]
        places = slice(self.count % SUMS, self.count % SUMS + BATCH)
        self.sums[places] += rows * signs[..., None]
        self.clock[places] += clock * signs
        self.total += rows.sum(0)
        self.clock_total += clock.sum(0)
        self.powers += squares.sum(0), (squares * squares).sum(0)
        self.count += BATCH

    def moments(self, sensors: Indices) -> RunningCovariance:
        """Of these sensors' features and the clock's, in the columns of a section's moments."""
        mean = np.column_stack((self.total[:, sensors], self.clock_total)) / self.count
        sums = np.concatenate((self.sums[..., sensors], self.clock[..., None]), 2)
        centred = (sums - self.clock[:, ONE, None, None] * mean).reshape(SUMS, -1)
        covariance = (centred.T @ centred / self.count).astype(np.float32)
        mean[:, :CLOCK] += self.origin[:, sensors]
        return RunningCovariance(mean.ravel(), covariance, np.full((1, 1), min(self.count, SUMS), np.float32))
