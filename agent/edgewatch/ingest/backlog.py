"""Tells a backlog of old readings from a device whose clock is merely wrong."""

from __future__ import annotations

import math
from dataclasses import dataclass

TOLERANCE = 30.0  # seconds by which delivery may vary; collectors send what they gathered every 10 or so
PROOF = 3  # readings with a steady lag that show it to be the device's clock
PATIENCE = 300.0  # seconds that they must span, if the device has been on time before
CATCHING_UP = 0.2  # seconds of lag lost in a second; a backlog must drain faster than this to ever end


@dataclass(slots=True)
class Lag:
    """How far a sensor's own timestamps usually are behind their arrival."""

    usual: float = 0.0
    accepted: float = math.nan  # the last timestamp that was
    late: int = 0  # readings in a row with a steady lag
    late_since: float = 0.0
    late_lag: float = 0.0

    def is_backlog(self, time: float, stamp: float, interval: float) -> bool:
        """Whether a reading that arrives at `time` is old. `interval` is the sensor's usual gap."""
        lag = time - stamp
        # A repeated timestamp is that of the last change, or comes from a clock that has stopped.
        if lag - self.usual > TOLERANCE + 2 * interval and stamp != self.accepted:
            if not self.late or self.late_lag - lag > CATCHING_UP * (time - self.late_since):
                self.late, self.late_since, self.late_lag = 0, time, lag
            self.late += 1
            patience = 0 if math.isnan(self.accepted) else PATIENCE
            if self.late < PROOF or time - self.late_since <= patience:
                return True
            self.usual = lag
        elif lag < self.usual:
            self.usual = lag
        self.accepted, self.late = stamp, 0
        return False
