"""How long a tick is, and where its boundaries fall."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from edgewatch.settings import SHORTEST_TICK

# Seconds. People choose these, so an estimate within ROUNDING of one is taken to be that one.
ROUND_TICKS = (
    0.1, 0.2, 0.25, 0.5, 1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1200, 1800, 3600, 86400,
)  # fmt: skip
ROUNDING = 0.06
SHORTEST_LEARNED = 0.1  # seconds; more samples than this cost a gateway more CPU than they are worth
ECHO = 0.05  # of the gap in which a sensor spends most time; a reading that follows sooner is a repeat
REGULAR = 0.7  # the share of a table's rows that must come on time; the others follow gaps

PHASES = 16  # places in a tick where its boundary can lie
NUDGE = 2  # phases that the boundary moves at most in one tick, so that ticks stay of a length
MEMORY = 0.8  # weight that arrivals keep a tick later: short, to follow a publisher whose clock drifts
_ANGLES = (np.arange(PHASES)[:, None] - np.arange(PHASES) - 0.5) * np.pi / PHASES
NEARNESS = np.cos(_ANGLES) ** 4  # of each boundary to arrivals in each phase


def _mean(values: Sequence[float]) -> float:
    """Importing `statistics` for this and the next would take 0.6 MiB."""
    return math.fsum(values) / len(values)


def _median_low(values: Iterable[float]) -> float:
    ranked = sorted(values)
    return ranked[(len(ranked) - 1) // 2]


def interval(times: Sequence[float]) -> float | None:
    """The usual time between a sensor's readings, if they span any.

    Three things would mislead a mean: outages, devices that send each reading several times in a row, and
    sensors that report on change, whose true pace shows only in their shorter gaps.
    """
    gaps = sorted(b - a for a, b in pairwise(times) if b > a)
    usual = gaps[: len(gaps) - min(2, len(gaps) // 3)]
    if not usual:
        return None
    half = sum(usual) / 2
    long = next(gap for gap, passed in zip(usual, accumulate(usual), strict=True) if passed >= half)
    gaps = [gap for gap in gaps if gap > ECHO * long]
    pace = gaps[len(gaps) // 4]
    for _ in range(3):  # moves to the middle of the nearest cluster, which evens out jitter
        pace = _mean([gap for gap in gaps if 0.6 * pace <= gap <= 1.5 * pace])
    return pace


def choose_tick(intervals: Iterable[float]) -> float:
    """The tick that serves most sensors: at least half of them report in every one."""
    tick = max(_median_low(intervals), SHORTEST_LEARNED)
    return float(next((r for r in ROUND_TICKS if abs(tick / r - 1) <= ROUNDING), f"{tick:.3g}"))


def table_period(times: Sequence[float]) -> float | None:
    """The time between a table's rows, or None if they are not regular."""
    gaps = [b - a for a, b in pairwise(times)]
    middle = _median_low(gaps or [0.0])
    on_time = [gap for gap in gaps if 0.5 * middle <= gap <= 1.5 * middle]
    if middle < SHORTEST_TICK / 2 or len(on_time) < REGULAR * len(gaps):
        return None
    return float(f"{_mean(on_time):.5g}")


@dataclass
class Metronome:
    """Says when each tick ends, and keeps that boundary away from where arrivals cluster.

    A boundary inside a cluster would split related readings, and give some ticks two messages of a stream
    and others none.
    """

    tick: float
    origin: float
    step: int = 0  # the open tick ends this many phases after the origin
    arrivals: list[float] = field(default_factory=lambda: [0.0] * PHASES)  # recent ones, by phase
    latest: float = -math.inf  # arrival
    stamped: float = -math.inf  # the last sample's time

    @classmethod
    def start(cls, tick: float, time: float, arrivals: Iterable[float]) -> Metronome:
        """One whose first tick ends after `time`, at the phase that is furthest from the arrivals so far."""
        self = cls(tick, time)
        for arrival in arrivals:
            if time - arrival < tick / (1 - MEMORY):
                self.note(arrival)
        self.step = int((NEARNESS @ self.arrivals).argmin())
        self.jump(time)
        return self

    @property
    def deadline(self) -> float:
        return self.origin + self.step * self.tick / PHASES

    def note(self, time: float) -> None:
        """Count a message."""
        self.arrivals[int((time - self.origin) * PHASES // self.tick) % PHASES] += 1.0
        self.latest = time

    def stamp(self, ticks_ago: int = 0) -> float:
        """The time of a sample: that of its last reading, as far as that keeps samples about a tick apart."""
        end = self.deadline - ticks_ago * self.tick
        if not 0 < end - self.stamped < 2.25 * self.tick:
            self.stamped = max(min(self.latest, end), end - self.tick)
        else:
            soonest, last = self.stamped + 0.8 * self.tick, self.stamped + 1.2 * self.tick
            self.stamped = min(max(min(self.latest, last), soonest, end - self.tick), end)
        return self.stamped

    def turn(self) -> None:
        """End a tick that had arrivals. The boundary moves only if another is better by more than chance."""
        arrivals = np.array(self.arrivals)
        nearness = (NEARNESS @ arrivals).tolist()
        least = min(nearness)
        if nearness[self.step % PHASES] - least > math.sqrt(least) + 0.01:
            away = (nearness.index(least) - self.step + PHASES // 2) % PHASES - PHASES // 2
            self.step += max(-NUDGE, min(away, NUDGE))
        self.step += PHASES
        self.arrivals = (MEMORY * arrivals + 1e-9).tolist()  # the offset keeps denormal numbers away

    def hurry(self) -> None:
        """End a tick early, because the next one's readings have come, and make that one shorter."""
        self.step += PHASES - 2 * NUDGE
        self.arrivals = [MEMORY * weight for weight in self.arrivals]

    def restart(self, time: float) -> None:
        """Go on from `time`, after a gap in which no tick was kept."""
        self.jump(time)
        self.latest = self.stamped = -math.inf

    def jump(self, time: float) -> int:
        """Open the tick that holds `time`, and return by how many ticks that moved."""
        ticks = math.floor((time - self.deadline) / self.tick)
        self.step += ticks * PHASES
        while self.deadline <= time:
            self.step += PHASES
            ticks += 1
        return ticks
