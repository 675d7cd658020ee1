"""A sensor takes one step that nothing explains, and stays there for three samples."""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import Floats
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.batch import RESIDUAL, SCALE
from edgewatch.detect.baseline.features import MOTION, PREVIOUS, STEP, VALUE
from edgewatch.detect.baseline.signals import is_stop
from edgewatch.detect.checks.check import Check, Finding


class Shift(Check):
    """It finds an offset that is small beside the wandering of the level, but large beside one step."""

    name, noise, view, habituates = "shift", 0.5, MOTION, False

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        batch = baseline.batch
        first = batch.row(2)
        residual, step = batch.notes[first, RESIDUAL, MOTION], batch.features[first, STEP]
        later = step + batch.features[batch.row(1), STEP]
        sign = np.sign(residual)
        held = np.minimum(
            np.minimum(abs(residual), step * sign), np.minimum(later * sign, (later + seen.step) * sign)
        )
        z = np.maximum(held, 0) * batch.fresh[first, MOTION] / batch.notes[first, SCALE, MOTION]
        if z.max() > baseline.tuning.robust:  # a start or a stop is left to the value's regression
            z *= ~is_stop(batch.features[first, [PREVIOUS, VALUE]]).any(0)
        return np.asarray(np.log1p(z * z))

    def describe(self, finding: Finding) -> Finding:
        return finding._replace(onset=2)
