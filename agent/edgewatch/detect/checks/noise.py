"""A sensor's steps are further from what its past and the other sensors call for."""

from __future__ import annotations

from edgewatch.detect.arrays import Floats
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.features import MOTION
from edgewatch.detect.checks.check import Check, surprise


class Noise(Check):
    name, noise, view = "noise", 0.6, MOTION

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        return surprise(seen.z[MOTION])
