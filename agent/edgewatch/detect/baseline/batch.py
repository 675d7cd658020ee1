"""The latest few samples, which are summed together and then overwritten."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, P, PerSensor, per_sensor
from edgewatch.detect.baseline.features import CLOCK, KINDS
from edgewatch.detect.tuning import BATCH

# What is noted of each regression: its residual, the mean error at its knots, its scale, 1 + leverage, its
# position among the knots, the samples behind those knots, and the factor in its scale for the time of day.
RESIDUAL, USUAL_SCALE, SCALE, INFLATION, POSITION, SUPPORT, HOURLY = range(7)


@dataclass
class Batch(PerSensor):
    count: int = 0  # samples so far; the latest is in row (count - 1) % BATCH
    features: Floats = per_sensor(0.0, BATCH, KINDS, P)
    clock: Floats = field(default_factory=lambda: np.zeros((BATCH, KINDS)))
    measured: Mask = per_sensor(False, BATCH, 2, P)  # whether the value, and the step to it, were read
    fresh: Mask = per_sensor(False, BATCH, 2, P)  # whether the residual of each view means anything
    news: Mask = per_sensor(False, BATCH, P)  # whether the step was read, and not only held
    notes: Floats = per_sensor(1.0, BATCH, 7, 2, P, dtype=np.float32)
    usable: Mask = per_sensor(False, BATCH, P)  # may train

    @property
    def full(self) -> bool:
        return self.count > 0 and not self.count % BATCH

    def row(self, ago: int = 0) -> int:
        return (self.count - 1 - ago) % BATCH

    @property
    def ages(self) -> Indices:
        """Of each row, in samples."""
        return (self.count - 1 - np.arange(BATCH)) % BATCH

    def z(self) -> Floats:
        """The residuals in their scales, or 0 where they mean nothing: rows×2×p."""
        return np.asarray(self.notes[:, RESIDUAL] / self.notes[:, SCALE] * self.fresh)

    def whole(self, rows: int | slice = slice(None)) -> Floats:
        """The features with the clock's column."""
        return np.concatenate((self.features[rows], self.clock[rows, :, None]), CLOCK)
