"""A sensor sends a code in place of readings, for longer than it usually does."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import Floats, per_sensor, some
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.checks.check import Check, Finding


@dataclass
class Implausible(Check):
    name, noise, view, kind, own = "implausible", 0.35, None, "offset", True

    run: Floats = per_sensor(0.0)  # samples

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        if some(codes := baseline.signals.implausible) or np.count_nonzero(self.run):
            self.run = (self.run + baseline.signals.arrived) * codes
        return np.sqrt(self.run)

    def describe(self, finding: Finding) -> Finding:
        return finding._replace(onset=max(float(self.run[finding.sensor]) - 1, 0))
