"""What kind of trouble a sensor has, going by its residuals since the onset."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import Floats, Mask, P, PerSensor, bounded, per_sensor
from edgewatch.detect.baseline.batch import RESIDUAL, SCALE, Batch
from edgewatch.detect.baseline.features import LEVEL, MOTION, STEP
from edgewatch.detect.checks.check import Finding
from edgewatch.events import Trouble

FADING = 0.85  # of the sums, with each batch


@dataclass
class Profile(PerSensor):
    sums: Floats = per_sensor(0.0, 6, P)

    def add(self, batch: Batch, rows: Mask) -> None:
        """Take these rows of a batch."""
        scale, fresh = batch.notes[rows, SCALE], batch.fresh[rows]
        z = bounded(batch.notes[rows, RESIDUAL] / scale, 1e3) * fresh
        level, motion = z[:, LEVEL], z[:, MOTION]
        called = bounded(batch.features[rows, STEP] / scale[:, MOTION], 1e3) * fresh[:, MOTION] - motion
        terms = fresh[:, LEVEL], level, level**2, motion**2, motion * called, called**2
        self.sums = FADING * self.sums + np.sum(terms, axis=1)

    def offset(self, sensor: int) -> float:
        """The mean residual, in scales."""
        return float(self.sums[1, sensor] / max(self.sums[0, sensor], 1))

    def trouble(self, sensor: int, findings: list[Finding], gradual: bool, unlinked: bool) -> Trouble:
        """`gradual` says that the trouble crept up on the sensor, and `unlinked` that it has lost an edge."""
        if told := next((finding.kind for finding in findings if finding.kind and finding.size > 0.5), None):
            return told
        count, total, squares, steps, shortfall, called = self.sums[:, sensor].tolist()
        if total**2 > 0.6 * squares * count and not unlinked:
            return "drifting" if gradual else "offset"
        # Noise comes on top of the steps that are called for. A decoupled sensor's residual takes them back.
        return "noisy" if steps > 4 * count and shortfall > -0.35 * np.sqrt(called * steps) else "decoupled"
