"""The sums that the baseline is fitted to. A block waits to join them, in case it holds a fault."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, add_products, regrouped
from edgewatch.detect.regression import OVERLAP
from edgewatch.graph.covariance import RunningCovariance

WARM_UP = 32  # samples that only give a sensor a scale: nothing could yet tell a glitch in them from a value
SANE = 1e31  # no covariance of real readings is larger
GIVEN = 256  # columns, at most, from which an absent sensor's share of a block is inferred

Item = TypeVar("Item", bound=np.generic)


@dataclass
class Block:
    """Sums over consecutive rows, taken from the first of them so that float32 is enough."""

    origin: Floats = field(default_factory=lambda: np.zeros(2))
    total: Floats = field(default_factory=lambda: np.zeros(2))
    products: Floats = field(default_factory=lambda: np.zeros((2, 2), np.float32))
    usable: Mask = field(default_factory=lambda: np.zeros(0, bool))  # per sensor
    count: int = 0


@dataclass
class Training:
    """A row is [each sensor's step, each sensor's previous value, the sine and cosine of the day]."""

    moments: RunningCovariance = field(default_factory=lambda: RunningCovariance.empty(2, np.float32))
    filling: Block = field(default_factory=Block)
    waiting: Block = field(default_factory=Block)
    # Two rows are summed for the price of one, so each odd row waits here for the next.
    couple: Floats = field(default_factory=lambda: np.zeros((2, 2), np.float32))
    trained: Floats = field(default_factory=lambda: np.zeros(0))  # each sensor's samples in the moments

    def add(self, row: Floats, missed: Floats, tolerated: int) -> None:
        """Add a row. A sensor that has `missed` more than `tolerated` samples sits out the block."""
        block = self.filling
        if not block.count:
            block.origin, block.usable = row, missed <= tolerated
        np.subtract(row, block.origin, out=self.couple[block.count % 2], casting="same_kind")
        block.count += 1
        if not block.count % 2:
            self._sum_couple()

    def _sum_couple(self) -> None:
        self.filling.total += self.couple[0] + self.couple[1]
        add_products(self.filling.products, self.couple)

    def distrust(self, sensors: Mask) -> None:
        """Keep the samples of these sensors that have not yet trained from ever doing so."""
        self.filling.usable &= ~sensors
        self.waiting.usable &= ~sensors

    def commit(self, keep: Floats) -> bool:
        """Train on the waiting block, with older samples' weight times `keep`. Says if there was anything."""
        if self.filling.count % 2:
            self.couple[1] = 0
            self._sum_couple()
        block = self.waiting
        useful = bool(block.count and block.usable.any())
        if useful:
            mean = block.total / block.count
            block.products /= -block.count
            add_products(block.products, mean.astype(np.float32)[None])
            block.products *= -1
            mean += block.origin
            block.usable |= self._complete(block, mean)
            keep = np.where(self.trained > WARM_UP, keep, 0)
            usable, keep = _by_column(block.usable, True), _by_column(keep, keep.max())
            self.moments.merge(block.count, mean, block.products, usable, keep)
            self.trained += block.count * block.usable
        block.total[:] = block.products[:] = block.count = 0
        self.waiting, self.filling = self.filling, block
        return useful

    def _complete(self, block: Block, mean: Floats) -> Mask:
        """Fill in a block's mean and covariance for established sensors that sat it out, and say which.

        They are taken to have followed the others just as before (the E step of EM). If they were only
        left out, their moments would come from other times than the rest, and the two would disagree.
        """
        covariance, weight = self.moments.covariance, self.moments.weight.diagonal()[: len(self.trained)]
        established = (weight >= OVERLAP * weight.max()) & (self.trained > WARM_UP)
        absent = np.flatnonzero(_by_column(established & ~block.usable, False))
        spread = np.sqrt(covariance.diagonal().clip(0))
        present = np.flatnonzero(_by_column(established & block.usable, False) & (spread > 0))
        if len(absent):
            ties = abs(covariance[absent]) / np.maximum(spread[absent, None], 1e-30)
            given = present[np.argsort(-ties.max(0)[present] / spread[present], kind="stable")[:GIVEN]]
            scale = 1 / spread[given, None].astype(float)
            among, cross = covariance[np.ix_(given, given)], covariance[np.ix_(given, absent)]
            ridge = np.eye(len(given)) * (1e-4 + (len(given) / weight.max()) ** 2 / 10)
            slopes = np.linalg.solve(among * scale * scale.T + ridge, cross * scale) * scale
            mean[absent] = self.moments.mean[absent] + (mean - self.moments.mean)[given] @ slopes
            moved = slopes.T @ (block.products[given] - covariance[given])
            rows = covariance[absent] + moved
            rows[:, absent] = covariance[np.ix_(absent, absent)] + moved[:, given] @ slopes
            if not abs(rows).max() < SANE:
                return np.zeros(len(weight), bool)
            block.products[absent], block.products[:, absent] = rows, rows.T
        return np.asarray(established & ~block.usable)

    def regroup(self, source: Indices) -> None:
        p, moments = len(self.trained), self.moments
        columns = np.concatenate((source, np.where(source == NEW, NEW, source + p), (2 * p, 2 * p + 1)))
        moments.mean = regrouped(moments.mean, columns)
        moments.covariance = regrouped(moments.covariance, columns, 2)
        moments.weight = regrouped(moments.weight, columns, 2)
        for block in self.filling, self.waiting:
            block.origin, block.total = regrouped(block.origin, columns), regrouped(block.total, columns)
            block.products = regrouped(block.products, columns, 2)
            block.usable = regrouped(block.usable, source)
        self.trained, self.couple = regrouped(self.trained, source), regrouped(self.couple, columns)


def _by_column(by_sensor: NDArray[Item], clock: float) -> NDArray[Item]:
    return np.concatenate((by_sensor, by_sensor, np.full(2, clock, by_sensor.dtype)))
