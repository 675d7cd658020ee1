"""When learning has seen enough."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, regroup_fields
from edgewatch.detect.clock import DAY
from edgewatch.detect.detector import Detector
from edgewatch.detect.model import LEVEL

FEWEST = 500  # samples that learning takes at least, and that a sensor which joins later waits for
# Learning ends at the first of these. Each needs its samples and its other condition.
SETTLED = 2000, 50.0  # independent looks at their range, for nine sensors out of ten
DAYS = 3000, 2 * DAY  # for fast sensors that wander: a daily cycle, seen twice
WEEKS = FEWEST, 19 * DAY  # for slow sensors: nearly three weekly cycles
EVERY = 64  # samples between looks


@dataclass
class Learning:
    """Follows the sensors' trends, to see whether they keep coming back to where they have been."""

    looks: Floats = field(default_factory=lambda: np.zeros(0))
    latest: Floats = field(default_factory=lambda: np.zeros(0))
    mean: Floats = field(default_factory=lambda: np.zeros(0))
    scatter: Floats = field(default_factory=lambda: np.zeros(0))  # the sum of squares about the mean
    travelled: Floats = field(default_factory=lambda: np.zeros(0))  # and of the moves between looks

    def progress(self, samples: int, detector: Detector) -> float:
        """Look at the sensors once more, and say how far learning has come, from 0 to 1."""
        model, trend = detector.baseline.model, detector.symptoms.trend[0]
        seen = detector.symptoms.count > 0
        self.travelled += (trend - self.latest) ** 2 * (self.looks > 0)
        self.looks += seen
        self.latest, off = trend.copy(), (trend - self.mean) * seen
        self.mean += off / np.maximum(self.looks, 1)
        self.scatter += off * (trend - self.mean)
        # Von Neumann's ratio counts the trend's independent looks. Fast noise about it adds to them.
        slow = self.scatter / np.maximum(self.looks, 1) + 1e-9 * model.spread[LEVEL] ** 2
        independent = np.sort((self.travelled / slow / 2 * model.spread[LEVEL] ** 2 / slow)[model.known])
        settled = float(independent[len(independent) // 10]) if len(independent) else 0
        seconds = samples * detector.baseline.tick
        ways = (SETTLED, settled), (DAYS, seconds), (WEEKS, seconds)
        return max(min(samples / least, reached / needed, 1) for (least, needed), reached in ways)

    def regroup(self, source: Indices) -> None:
        regroup_fields(self, source)
