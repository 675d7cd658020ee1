"""How large each regression's errors are at each time of day: shade at nine, showers at seven."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import Floats, Mask, P, PerSensor, per_sensor
from edgewatch.detect.baseline.batch import HOURLY, RESIDUAL, SCALE, Batch
from edgewatch.detect.baseline.features import COSINE, SINE
from edgewatch.detect.baseline.local_sums import WAITING
from edgewatch.detect.tuning import Tuning

PARTS = 12  # of a day


@dataclass
class Hours(PerSensor):
    errors: Floats = per_sensor(
        1.0, PARTS, 2, P, dtype=np.float32
    )  # the mean absolute residual, in the scales of its knots
    sums: Floats = per_sensor(
        0.0, 2, 2, PARTS, 2, P, dtype=np.float32
    )  # samples and their errors: waiting, and filling

    def factor(self, clock: Floats, tuning: Tuning) -> Floats:
        """On each scale, at the time of day in the `clock`'s column."""
        errors: Floats = self.errors[_part(*clock[[SINE, COSINE]].tolist())]
        return np.maximum(errors, tuning.least_habit)

    def add(self, batch: Batch, usable: Mask, tuning: Tuning) -> None:
        parts = np.arange(PARTS)[:, None] == [_part(*row) for row in batch.clock[:, [SINE, COSINE]].tolist()]
        notes = batch.notes.swapaxes(0, 1)
        error = np.minimum(abs(notes[RESIDUAL]) / notes[SCALE] * notes[HOURLY], 2 * tuning.robust)
        rows = np.array((usable, usable * error)).reshape(2, len(usable), -1)
        self.sums[1] += (parts @ rows).reshape(self.sums.shape[1:])

    def discard(self, sensors: Mask, stage: int) -> None:
        """Keep the samples of these sensors from training, from this `stage` on."""
        self.sums[stage - WAITING :, ..., sensors] = 0

    def commit(self, sensors: Mask, memory: Floats) -> None:
        """Train these sensors on the waiting block, and forget over `memory` samples of all times of day."""
        count, total = self.sums[0] * sensors
        self.errors += (total - count * self.errors) / np.maximum(memory / PARTS, 2 * count + 1)
        np.copyto(self.sums[0], self.sums[1], where=sensors)
        self.sums[1] *= ~sensors


def _part(sine: float, cosine: float) -> int:
    return math.floor(math.atan2(sine, cosine) / math.tau * PARTS) % PARTS
