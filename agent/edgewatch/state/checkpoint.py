"""For how long the checkpoint in `undo.state` takes in further requests, and can be gone back to."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from edgewatch.deadline import Deadline

SERIES = 3600.0  # seconds; requests closer together than this share one checkpoint
UNDO_LIMIT = 7 * 86400.0  # seconds; after that, an undo would itself throw away too much learning
LONGEST = 30 * 86400.0  # seconds for which any checkpoint lasts; relearning takes up to 19 days


@dataclass(frozen=True)
class Checkpoint:
    """While a learned model that the series replaced is being learned again, only `longest` applies."""

    series: Deadline
    undo: Deadline
    longest: Deadline
    relearning: frozenset[str] = frozenset()  # groups

    @classmethod
    def start(cls, time: float) -> Checkpoint:
        return cls(
            Deadline.after(time, SERIES), Deadline.after(time, UNDO_LIMIT), Deadline.after(time, LONGEST)
        )

    def extended(self, time: float, relearning: Collection[str]) -> Checkpoint:
        """After a request at `time`, which replaces the learned models of the groups `relearning`."""
        return replace(self.start(time), longest=self.longest, relearning=self.relearning.union(relearning))

    def continues_series(self, time: float, learning: Collection[str]) -> bool:
        """Whether a request joins its series. The groups `learning` have sensors, and no learned model."""
        return self._holds(self.series, time, learning)

    def can_undo(self, time: float, learning: Collection[str]) -> bool:
        return self._holds(self.undo, time, learning)

    def is_spent(self, time: float) -> bool:
        """Whether it has expired by running time, so that no correction of the clock can bring it back."""
        return time >= (self.longest if self.relearning else self.undo).by_running

    def shifted(self, seconds: float) -> Checkpoint:
        series, undo, longest = (each.shifted(seconds) for each in (self.series, self.undo, self.longest))
        return Checkpoint(series, undo, longest, self.relearning)

    def _holds(self, deadline: Deadline, time: float, learning: Collection[str]) -> bool:
        waiting = not self.relearning.isdisjoint(learning)
        return not self.longest.passed(time) and (waiting or not deadline.passed(time))
