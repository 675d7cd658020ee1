"""The time of day as the sensors live it, which need not be what the gateway's clock says."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats
from edgewatch.detect.tuning import DAY

CHECKED = 64  # samples after a break in time during which the time of day is checked against the sensors
BETTER = 1.1  # how much worse the clock must fit than another time of day, to be overruled
CERTAIN = 40.0  # and by how much χ²
SHIFTS = np.linspace(0, 2 * math.pi, 288, endpoint=False)  # the corrections tried, five minutes apart


@dataclass
class DayClock:
    """A gateway without a real-time clock loses the time in a power cut, and may find it again later.

    Either would put every daily cycle out of step. So after a break, the cycles say what time it is.
    """

    offset: float = 0.0  # radians added to the clock's time of day
    assumed: float = 0.0  # the offset when the check began
    checks_left: int = 0
    products: Floats = field(default_factory=lambda: np.zeros((3, 3)))

    def phase(self, time: float) -> tuple[float, float]:
        """The sine and cosine of the time of day."""
        angle = 2 * math.pi * (time % DAY) / DAY + self.offset
        return math.sin(angle), math.cos(angle)

    def start_check(self) -> None:
        self.checks_left, self.assumed = CHECKED, self.offset
        self.products[:] = 0

    def check(self, time: float, cycle: Floats, steps: Floats) -> None:
        """Fit the offset to `steps`, of which `cycle` (2×p) times the phase is the daily part."""
        self.checks_left -= 1
        self.offset = self.assumed
        sine, cosine = self.phase(time)
        rows = np.array((steps, (sine, cosine) @ cycle, (cosine, -sine) @ cycle))
        self.products += rows @ rows.T
        trials = np.array((np.ones_like(SHIFTS), -np.cos(SHIFTS), -np.sin(SHIFTS)))
        misfit = (trials * (self.products @ trials)).sum(0)
        best = int(misfit.argmin())
        if misfit[0] > max(BETTER * misfit[best], misfit[best] + CERTAIN):
            self.offset = float(self.assumed + SHIFTS[best]) % (2 * math.pi)
