"""A sensor's values are further from what the others say, on either side."""

from __future__ import annotations

from edgewatch.detect.arrays import Floats
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.features import LEVEL
from edgewatch.detect.checks.check import Check, surprise


class Misfit(Check):
    name, noise = "misfit", 0.6

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        return surprise(seen.z[LEVEL])
