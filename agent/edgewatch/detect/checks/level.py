"""A sensor reads higher or lower than the others say."""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import Floats
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.features import LEVEL
from edgewatch.detect.checks.check import Check


class Level(Check):
    name, noise, signed = "level", 1.1, True

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        # Rare, huge residuals would widen the limits until nothing could reach them.
        knee = baseline.tuning.knee
        return np.asarray(knee * np.arcsinh(seen.z[LEVEL] / knee))
