"""How well the present conditions would show the fault of a blamed sensor, if it were still there.

A soiled panel looks healthy at night, and a worn pump while it is stopped. So a sample counts towards
recovery only by its *exposure*: near 1 at the knots where the fault has shown, and near 0 at the others.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, Indices, Mask, P, PerSensor, per_sensor, some
from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.baseline.batch import POSITION, RESIDUAL, SCALE, USUAL_SCALE
from edgewatch.detect.baseline.features import LEVEL, VALUE
from edgewatch.detect.tuning import BATCH, KNOTS

CONDITIONS = KNOTS + 1  # the last is that the sensor should be at rest
SAMPLES, ERRORS, SCALES = range(3)
PLAIN = 3.0  # scales of error, beyond the healthy one, at which a fault is plain to see
LARGEST = 4 * PLAIN  # for which one sample can count


@dataclass
class Exposure(PerSensor):
    sums: Floats = per_sensor(0.0, 3, 2, P, CONDITIONS)  # of the samples while the fault showed, by view
    shown: Floats = per_sensor(0.0)  # samples, weighted by their exposure
    strength: Floats = per_sensor(0.0)  # scales of error beyond the healthy one, at the knot where it is most
    remaining: Floats = per_sensor(1.0)  # the share of that error which the latest exposed samples still have
    rows: Floats = per_sensor(1.0, BATCH, P)  # the exposure of the batch's samples

    def start(self, sensors: Mask, took: float, baseline: Baseline) -> None:
        """Begin with the samples of the batch that lie within the `took` since the onset."""
        self.sums[:, :, sensors], self.remaining[sensors] = 0, 1
        for row in np.flatnonzero(baseline.batch.ages <= took):
            self._add(np.flatnonzero(sensors), baseline, int(row))
        self.shown[sensors] = took

    def learn(self, sensors: Indices, baseline: Baseline) -> None:
        """Take the latest sample of sensors whose fault is taken to be still there."""
        self._add(sensors, baseline, baseline.batch.row())
        self.shown[sensors] += self.rows[baseline.batch.row(), sensors]

    def _add(self, sensors: Indices, baseline: Baseline, row: int) -> None:
        notes, fresh = baseline.batch.notes[row][..., sensors], baseline.batch.fresh[row][:, sensors]
        error = np.minimum(abs(notes[RESIDUAL]), LARGEST * notes[SCALE])
        sums, knots = self.sums[:, :, sensors], _shares(sensors, baseline, row)
        sums += (np.array((fresh, error, notes[SCALE])) * fresh)[..., None] * knots
        self.sums[:, :, sensors] = sums
        excess = (sums[ERRORS] / (sums[SCALES] + TINY) - 1) * sums[SAMPLES] / (sums[SAMPLES] + 3)
        self.strength[sensors] = excess.max((0, 2))

    def measure(self, baseline: Baseline, blamed: Mask) -> Floats | None:
        """The exposure of the latest sample, or None if it is 1 for all since nobody is blamed."""
        row = baseline.batch.row()
        self.rows[row] = 1
        if not some(blamed):
            return None
        notes, strength = baseline.batch.notes[row][..., blamed], self.strength[blamed]
        samples, errors, scales = self.sums[:, :, blamed]
        # Conditions that widen the scale give no evidence.
        scales = np.maximum(scales / (samples + TINY), notes[SCALE, ..., None])
        excess = (errors / (samples + 1) / scales * _shares(blamed, baseline, row)).sum(2) - 1
        needed = np.clip(strength / 2, TINY, PLAIN)
        # Nothing ties a brief fault to its conditions, nor one that only other checks can see.
        least = np.maximum(1 / (1 + (self.shown[blamed] / baseline.tuning.brief) ** 2), 1 - strength)
        exposure = np.minimum(np.maximum(2 * excess.max(0) / needed - 1, least), 1)
        self.rows[row, blamed] = exposure * baseline.batch.fresh[row, LEVEL, blamed]

        seen = (np.minimum(abs(notes[RESIDUAL]) / notes[SCALE], LARGEST) - 1).sum(0)
        share = np.minimum(seen / np.maximum(excess.clip(0).sum(0), np.maximum(needed, 1)), 1.5)
        share = np.where(strength > PLAIN / 2, share, 1)
        self.remaining[blamed] += (
            (share - self.remaining[blamed]) * self.rows[row, blamed] / baseline.tuning.lag
        )
        return np.asarray(self.rows[row])


def _shares(sensors: Indices | Mask, baseline: Baseline, row: int) -> Floats:
    """The weight of each condition in a row of the batch."""
    notes = baseline.batch.notes[row, :, LEVEL][:, sensors]
    expected = baseline.batch.features[row, VALUE, sensors] - notes[RESIDUAL]
    idle = (abs(expected - baseline.signals.rests[:, sensors]) < PLAIN * notes[USUAL_SCALE]).any(0)
    positions = np.where(idle, KNOTS, notes[POSITION])
    return np.asarray(np.maximum(1 - abs(positions[:, None] - np.arange(CONDITIONS)), 0))
