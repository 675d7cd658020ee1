"""A moment at which something ends, on a gateway whose clock may be wrong."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

IMPLAUSIBLE = 10 * 365 * 86400.0  # seconds overdue; the clock is then wrong, or was when the deadline was set


@dataclass(frozen=True)
class Deadline:
    """It passes when the clock says so, or when the agent has run for its whole length.

    The first counts time during which the agent was off. The second holds if the clock is set back.
    Neither is changed by reading a wrong clock, so the deadline is right again once the clock is.

    >>> pause = Deadline(1000.0, 1000.0)  # saved at 900
    >>> booted = pause.shifted(-900)  # with the clock at 0
    >>> booted.end(0), booted.shifted(950).end(950)
    (100.0, 1000.0)
    """

    by_clock: float
    by_running: float  # moves with each jump of the clock, and with each restart
    set_in_this_run: bool = field(default=False, compare=False)

    @classmethod
    def after(cls, time: float, seconds: float) -> Deadline:
        return cls(time + seconds, time + seconds, True)

    def end(self, time: float) -> float:
        """When it passes, on a clock that now reads `time`."""
        return self.by_running if time - self.by_clock > IMPLAUSIBLE else min(self.by_clock, self.by_running)

    def passed(self, time: float) -> bool:
        return time >= self.end(time)

    def shifted(self, seconds: float) -> Deadline:
        """Follow a jump of the clock. One that was set in this run was set by the clock that has jumped."""
        by_clock = self.by_clock + seconds if self.set_in_this_run else self.by_clock
        return replace(self, by_clock=by_clock, by_running=self.by_running + seconds)
