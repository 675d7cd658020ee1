"""What kind of trouble each blamed sensor has, and how large it is, by its residuals since the onset."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, Mask, P, PerSensor, bounded, per_sensor
from edgewatch.detect.baseline.batch import RESIDUAL, SCALE, Batch
from edgewatch.detect.baseline.features import LEVEL, MOTION, STEP, VALUE
from edgewatch.detect.checks.check import Finding
from edgewatch.events import Trouble

FADING = 0.85  # of the sums, with each batch that shows the fault
LONE_STEP = 12.0  # scales for which one step can count, so that the start or end of an offset is not noise
# The rows of the sums. Those up to CALLED are in scales, and the others in the sensor's units.
COUNT, TOTAL, SQUARES, STEPS, SHORTFALL, CALLED, DEPARTURE, DEPARTURE_SQUARES, READING = ROWS = range(9)


@dataclass
class Profile(PerSensor):
    sums: Floats = per_sensor(0.0, len(ROWS), P)

    def start(self, sensors: Mask, batch: Batch, took: float) -> None:
        """Begin with the samples of the batch that lie within the `took` since the onset."""
        self.sums[:, sensors] = 0
        self.add(batch, np.outer(batch.ages <= took, sensors))

    def add(self, batch: Batch, weights: Floats | Mask) -> None:
        """Take the batch, with a weight for each row and sensor."""
        z, residual = bounded(batch.z(), 1e3), batch.notes[:, RESIDUAL, LEVEL]
        level, motion = z[:, LEVEL], bounded(z[:, MOTION], LONE_STEP)
        step = batch.features[:, STEP] / batch.notes[:, SCALE, MOTION]
        called = bounded(step, 1e3) * batch.fresh[:, MOTION] - z[:, MOTION]
        terms = 1 + 0 * level, level, level**2, motion**2, motion * called, called**2
        weights = weights * batch.fresh[:, LEVEL]
        added = (np.array((*terms, residual, residual**2, batch.features[:, VALUE])) * weights).sum(1)
        self.sums = self.sums * FADING ** weights.mean(0) + added

    def mean(self, row: int, sensor: int) -> float:
        """NaN for a sensor without a reading since the onset."""
        count = float(self.sums[COUNT, sensor])
        return float(self.sums[row, sensor]) / count if count > TINY else math.nan

    def trouble(self, sensor: int, findings: list[Finding], gradual: bool, unlinked: bool) -> Trouble:
        """`gradual` says that the trouble crept up on the sensor, and `unlinked` that it has lost an edge."""
        if told := next((finding.kind for finding in findings if finding.kind and finding.size > 0.5), None):
            return told
        count, total, squares, steps, shortfall, called = self.sums[:DEPARTURE, sensor].tolist()
        if total**2 > 0.6 * squares * count and not unlinked:
            return "drifting" if gradual else "offset"
        # Noise comes on top of the steps that are called for. A decoupled sensor's residual takes them back.
        return "noisy" if steps > 4 * count and shortfall > -0.35 * np.sqrt(called * steps) else "decoupled"
