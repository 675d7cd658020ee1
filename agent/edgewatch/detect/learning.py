"""When learning has seen enough."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, PerSensor, per_sensor
from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.baseline.features import VALUE
from edgewatch.detect.tuning import DAY

FEWEST = 500  # samples that learning takes at least, and that a sensor which joins later waits for
# Learning ends at the first of these. Each needs its samples and its other condition.
SETTLED = 2000, 40.0  # independent looks at their range, for nine sensors out of ten
DAYS = 3000, 2 * DAY  # for fast sensors that wander: a daily cycle, seen twice
WEEKS = FEWEST, 19 * DAY  # for slow sensors: nearly three weekly cycles
EVERY = 64  # samples between looks


def most_samples(tick: float) -> int:
    """After which learning ends, however the sensors behave."""
    samples = min(max(least, seconds / tick) for least, seconds in (DAYS, WEEKS))
    return EVERY * math.ceil(samples / EVERY)


@dataclass
class Learning(PerSensor):
    """Follows the sensors' trends, to see whether they keep coming back to where they have been."""

    looks: Floats = per_sensor(0.0)
    latest: Floats = per_sensor(0.0)
    mean: Floats = per_sensor(0.0)
    scatter: Floats = per_sensor(0.0)  # the sum of squares about the mean
    travelled: Floats = per_sensor(0.0)  # and of the moves between looks

    def progress(self, samples: int, baseline: Baseline) -> float:
        """Look at the sensors once more, and say how far learning has come, from 0 to 1."""
        seen, variance = baseline.site.known, baseline.site.spread[VALUE] ** 2
        trend = baseline.batch.features[:, VALUE].mean(0)
        self.travelled += (trend - self.latest) ** 2 * (self.looks > 0)
        self.looks += seen
        self.latest, off = trend.copy(), (trend - self.mean) * seen
        self.mean += off / np.maximum(self.looks, 1)
        self.scatter += off * (trend - self.mean)
        # Von Neumann's ratio counts the trend's independent looks. Fast noise about it adds to them.
        slow = self.scatter / np.maximum(self.looks, 1) + 1e-9 * variance + TINY
        independent = np.sort((self.travelled / slow / 2 * variance / slow)[seen])
        settled = float(independent[len(independent) // 10]) if len(independent) else 0
        seconds = samples * baseline.tick
        ways = (SETTLED, settled), (DAYS, seconds), (WEEKS, seconds)
        return max(min(samples / least, reached / needed, 1) for (least, needed), reached in ways)
