"""Spaces the saves of a file so that they write a given number of bytes a day."""

from __future__ import annotations

import math
from dataclasses import dataclass

DAY = 86400.0  # seconds; a file of any size may be saved this often
ADVANCE = 6 * 3600.0  # seconds of the budget that changes may use ahead of time, or else two saves' worth


@dataclass
class Budget:
    """A save costs the time in which the budget earns its bytes. Times are monotonic.

    >>> budget = Budget(bytes_a_day=240)
    >>> budget.spend(0.0, size=20)
    >>> budget.paid / 3600, budget.soonest / 3600
    (2.0, -4.0)
    """

    bytes_a_day: int
    paid: float = -math.inf  # when the saves so far are paid for
    soonest: float = -math.inf  # when a change may prompt another

    def spend(self, now: float, size: int) -> None:
        cost = DAY * min(size / self.bytes_a_day, 1)
        self.paid = max(self.paid, now) + cost
        self.soonest = self.paid - max(ADVANCE, 2 * cost)
