"""Learns how each sensor keeps time, and so how long its value holds and how long it may stay quiet."""

# ruff: noqa: RUF009 (`column` returns a field)

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edgewatch.ingest.columns import Columns, Floats, Mask, column
from edgewatch.ingest.tick import interval

DAY = 86400.0
BLOCK = 64  # ticks whose gaps are learned in one go, which makes a tick cheap
MATURE = 12  # gaps; with fewer, nothing can be said about a sensor's silence
HALF_LIFE = 30 * DAY  # of the longest gap and of lulls: long enough to remember weekends
HALF_LIFE_GAPS = 200  # of the typical gap, and at least of the others
LULL = 2.0  # typical gaps; a longer one is a lull
IRREGULAR = 0.2  # share of time in lulls; a steady sensor that loses a fifth of its messages has half that
SCATTERED = 0.2  # variance of the gaps' logarithms; that sensor has half of this too
HEARTBEAT = 0.1  # share of readings that repeat the last; more shows that it reports without a change too
EVERY_TICK = 1.25  # ticks; a sensor this fast is expected in every sample
HOLD = 1.5  # expected gaps for which a value holds: half a gap allows for jitter
MISSED = 8  # typical gaps that make a silence; a lossy radio link rarely drops so many in a row
MARGIN = 3.0  # longest gaps that make a silence
DOUBT = 16.0  # the same for an irregular sensor, whose records fall by leaps; less once that passes a day
SHORTEST_SILENCE = 5.0  # seconds; anything less is a hiccup of the network
HARMLESS = 1.5  # lengths of a gap that a person has dismissed, for which a sensor may then stay quiet
LONG_WEEKEND = 3 * DAY  # what a sensor that reports on change may rest, however busy it has been


@dataclass
class Rhythm(Columns):
    """The gaps between each sensor's readings, as running sums. A gap counts as half a tick at least."""

    tick: float
    ticks: int = 0  # observed
    tended: int = 0  # of those, when the last block was due
    filled: int = 0  # rows of the block
    all_heard: float = -math.inf  # the last time by which every sensor had reported
    shortest: float = math.inf  # no silence comes sooner than this after a reading

    heard: Floats = column(math.nan)  # the last reading's time, moved on by time that is not its fault
    silent: Mask = column(False)  # its present gap has been reported, and will not be learned
    context: Mask = column(False)  # a switch or a setpoint
    passing: Mask = column(False)  # it came late, is not watched yet, and may be a device that passes by
    promise: Floats = column(0.0)  # 1 if its format says that it is alive, -1 dead, 0 nothing
    block: NDArray[np.float32] = column(np.float32(0), 2, BLOCK)  # gaps, and signs of steps

    count: Floats = column(0.0)  # of gaps
    age: Floats = column(0.0)  # their sum
    steps: Floats = column(0.0, 3)  # how often the value fell, repeated and rose
    weight: Floats = column(0.0)  # of the typical gap
    typical: Floats = column(math.inf)  # the geometric mean
    scatter: Floats = column(0.0)  # the variance of the logarithms
    longest: Floats = column(0.0)
    span: Floats = column(0.0)  # recent time
    lulls: Floats = column(0.0)  # the part of it spent in lulls
    harmless: Floats = column(0.0)  # the longest gap that a person has dismissed; it does not fade

    hold: Floats = column(0.0)  # seconds for which a value holds
    limit: Floats = column(math.inf)  # seconds of quiet that are a silence
    limit_at_zero: Floats = column(math.inf)  # the same, when its value has just come to rest at zero
    site_limit: Floats = column(math.inf)  # the same, when no other sensor is heard either

    def seed(self, index: int, times: Sequence[float]) -> None:
        """Start a sensor from the times of its first readings."""
        gaps = [b - a for a, b in pairwise(times) if b - a > self.tick / 2]
        self.count[index], self.weight[index] = len(gaps), 1
        self.typical[index] = max(interval(times) or 0, self.tick)
        self.longest[index] = max([self.tick, *gaps])

    def observe(self, heard: Floats, steps: Floats) -> None:
        """Note a tick's arrival times and changes of value."""
        if self.filled == BLOCK:
            self.learn()
        np.subtract(heard, self.heard, out=self.block[0, self.filled])
        np.sign(steps, out=self.block[1, self.filled])
        self.heard = heard
        self.filled += 1
        self.ticks += 1

    @property
    def due(self) -> bool:
        """Whether a block is complete. Early on every gap is news, so blocks are short."""
        return self.ticks - self.tended >= min(BLOCK, 3 + self.ticks // 4)

    def learn(self) -> None:
        """Fold the block into the sums."""
        gaps, signs = self.block[:, : self.filled]
        self.filled = 0
        seen = gaps > 0
        gaps = np.fmax(gaps, self.tick / 2, dtype=float)
        count = seen.sum(0)
        self.steps += [(signs == sign).sum(0) for sign in (-1, 0, 1)]

        self.weight = self.weight * 0.5 ** (count / HALF_LIFE_GAPS) + count
        typical = np.where(np.isfinite(self.typical), self.typical, self.tick)
        logs, weight = np.log(gaps / typical) * seen, np.maximum(self.weight, 1)
        shift = logs.sum(0) / weight
        self.scatter += ((logs * logs).sum(0) - count * self.scatter) / weight - shift * shift
        self.scatter = np.maximum(self.scatter, 1e-12)  # never negative by rounding, nor denormal
        typical *= np.exp(shift)
        self.typical = np.where(self.weight > 0, typical, math.inf)

        gaps *= seen
        passed = gaps.sum(0)
        kept = 0.5 ** np.minimum(passed / HALF_LIFE, count / HALF_LIFE_GAPS)
        self.count += count
        self.age += passed
        self.longest = np.maximum(kept * self.longest, gaps.max(0, initial=0))
        self.span = kept * self.span + passed
        self.lulls = kept * self.lulls + (gaps * (gaps > LULL * typical + self.tick / 4)).sum(0)
        self.judge()

    def judge(self) -> None:
        """Set the limits from the sums."""
        longest, typical = self.longest, self.typical
        mature = self.count >= MATURE
        irregular = (self.lulls > IRREGULAR * (self.span + MISSED * self.tick)) | (self.scatter > SCATTERED)
        heartbeat = self.steps[1] > HEARTBEAT * self.count
        # One that has skipped a turn and never repeats itself may report on change: a night will tell.
        untried = (self.lulls > 0) & ~heartbeat & (self.age < DAY)
        doubt = (irregular | untried) * np.minimum(DOUBT * longest, np.maximum(DAY, 2 * MARGIN * longest))
        limit = np.maximum(
            np.maximum(MARGIN * longest, doubt), np.maximum(MISSED * typical, SHORTEST_SILENCE)
        )
        limit[~mature | self.passing] = math.inf
        self.site_limit = np.where(
            mature & (self.age > DAY), np.minimum(limit, LULL * longest + self.tick), limit
        )

        rested = np.maximum(limit, LONG_WEEKEND)
        self.limit = np.where(irregular & ~heartbeat, rested, limit)
        self.limit_at_zero = np.where(irregular & ~heartbeat, math.inf, rested)

        self.hold = HOLD * np.where(irregular, longest, typical * (typical > EVERY_TICK * self.tick))
        self.hold[np.isinf(typical)] = 0
        for_ever = (self.promise > 0) | (self.context & (irregular | ~heartbeat | ~mature))
        self.hold[for_ever] = self.limit[for_ever] = self.limit_at_zero[for_ever] = math.inf
        self.site_limit[self.context] = math.inf
        dead = self.promise < 0
        self.hold[dead] = 0
        self.limit[dead] = self.limit_at_zero[dead] = max(SHORTEST_SILENCE, 2 * self.tick)
        for limits in (self.limit, self.limit_at_zero, self.site_limit):
            np.maximum(limits, HARMLESS * self.harmless, out=limits)
        self.shortest = float(np.minimum(self.limit, self.site_limit).min(initial=math.inf))

    @property
    def turn(self) -> Floats:
        """Seconds within which each sensor's next reading is expected."""
        return HOLD * self.longest + self.tick

    @property
    def lasting(self) -> Mask:
        """Which sensors have reported for a day in all, not counting their lulls."""
        return self.count * np.where(self.count > 0, self.typical, 0.0) >= DAY

    def usual_gap(self, index: int) -> float:
        """The time between a sensor's readings, or NaN if it has no steady pace."""
        steady = self.count[index] >= MATURE and self.scatter[index] <= SCATTERED and not self.promise[index]
        return float(self.typical[index]) if steady else math.nan

    def tolerate(self, sensors: Mask, gap: float) -> None:
        """Let these sensors stay quiet for somewhat more than `gap` seconds from now on."""
        self.longest[sensors] = np.maximum(self.longest[sensors], gap)
        self.judge()
