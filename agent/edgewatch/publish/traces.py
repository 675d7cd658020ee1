"""A report's memory of a group's past: every recent sample, and ever fewer of the older ones."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

POINTS = 480  # samples a level: about one for every two pixels of a chart
THINNING = 3  # each level keeps one in this many of the samples of the level below


class _Row(NamedTuple):
    time: float
    columns: dict[str, int]
    values: NDArray[np.floating[Any]]
    expected: NDArray[np.floating[Any]]


class Traces:
    """Its size grows with the logarithm of the samples. It thins and never averages, so noise stays noise."""

    def __init__(self) -> None:
        self._levels: list[deque[_Row]] = [deque(maxlen=POINTS)]
        self._names: list[str] = []
        self._columns: dict[str, int] = {}
        self._count = 0

    def add(
        self,
        time: float,
        names: list[str],
        values: NDArray[np.floating[Any]],
        expected: NDArray[np.floating[Any]],
    ) -> None:
        if names != self._names:
            self._names, self._columns = list(names), {name: k for k, name in enumerate(names)}
        row = _Row(time, self._columns, values.copy(), expected.copy())
        if len(self._levels[-1]) == POINTS:  # the top level is about to lose the first sample
            self._levels.append(deque(list(self._levels[-1])[::THINNING], POINTS))
        for depth, level in enumerate(self._levels):
            if self._count % THINNING**depth:
                break
            level.append(row)
        self._count += 1

    def trace(self, name: str, start: float, end: float) -> dict[str, Any]:
        """One sensor from `start` to `end`, from the finest level that reaches back so far."""
        level = next((rows for rows in self._levels if rows and rows[0].time <= start), self._levels[-1])
        rows = [row for row in level if start <= row.time <= end and name in row.columns]
        return {
            "time": [round(row.time, 3) for row in rows],
            "value": [_short(row.values[row.columns[name]]) for row in rows],
            "expected": [_short(row.expected[row.columns[name]]) for row in rows],
        }


def _short(value: float) -> float:
    return float(f"{value:.7g}")
