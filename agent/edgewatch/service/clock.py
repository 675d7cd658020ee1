"""The pipeline's time: Unix seconds that pass at the pace of the monotonic clock."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

JUMP = 2.0  # seconds between the two clocks, beyond which the wall clock was set or the machine slept
STALL = 5.0  # seconds without a turn of the loop, beyond which the process was frozen


class Clock:
    """Follows the wall clock only in jumps, which it reports."""

    def __init__(
        self, wall: Callable[[], float] = time.time, monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self.monotonic, self._wall = monotonic, wall
        self._checked = monotonic()
        self._offset = wall() - self._checked

    def now(self) -> float:
        return self.monotonic() + self._offset

    def gap(self) -> float | None:
        """If time has jumped or passed unseen since the last call, the seconds by which it jumped."""
        before, self._checked = self._checked, self.monotonic()
        jump = self._wall() - self._checked - self._offset
        if abs(jump) > JUMP:
            self._offset += jump
            log.warning("The clock jumped by %+.0f seconds; going on from the new time", jump)
            return jump
        if self._checked - before > STALL:
            log.warning("The agent stood still for %.0f seconds; going on from now", self._checked - before)
            return 0.0
        return None
