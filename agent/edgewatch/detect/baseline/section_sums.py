"""The sums over all sensors of a section, from which predictors are chosen and the graph is drawn."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, PerSensor, mirror, per_sensor, regrouped, some
from edgewatch.detect.baseline.features import SUMMED, summed_source
from edgewatch.detect.baseline.moments import Moments, Span
from edgewatch.detect.tuning import BATCH
from edgewatch.graph.covariance import RunningCovariance

WARM_UP = 2 * BATCH  # samples that only give a sensor a scale: nothing could yet bound an outlier in them


@dataclass
class SectionSums(PerSensor):
    """A block's sums are taken from its first row, so that float32 is enough."""

    moments: Moments = field(default_factory=Moments)
    origin: Floats = field(default_factory=lambda: np.zeros(SUMMED))
    total: Floats = field(default_factory=lambda: np.zeros(SUMMED))
    products: Floats = field(default_factory=lambda: np.zeros((SUMMED, SUMMED), np.float32))
    count: int = 0  # rows in the block
    block: int = WARM_UP  # samples in the block that is filling, for these and all other sums of its sensors
    due: int = WARM_UP  # samples until it is full
    overdue: int = 0  # blocks that have ended since the section was last brought up to date
    usable: Mask = per_sensor(False)  # in the block
    trained: Floats = per_sensor(0.0)  # samples in the moments
    weight: Floats = per_sensor(0.0)  # the same, less what has been forgotten

    @classmethod
    def empty(cls, sensors: int) -> SectionSums:
        sums = cls()
        sums.regroup(np.full(sensors, NEW, np.intp))
        return sums

    @classmethod
    def seeded(cls, moments: RunningCovariance, samples: int) -> SectionSums:
        """Sums that start from the `moments` of the latest so many `samples`."""
        sums = cls.empty(len(moments.mean) // SUMMED - 1)
        sums.moments.spans = [Span(moments, ~sums.usable, ~sums.usable)]
        sums.trained[:], sums.weight[:] = samples, moments.count
        return sums

    def add(self, rows: Floats, usable: Mask, read: Mask) -> None:
        """Add rows of features. A sensor that is not `usable` sits out the whole block.

        So does a new one, unless the block's first row has its reading.
        """
        if not some(usable):
            return
        if not self.count:
            self.origin, self.usable = rows[0].copy(), (self.trained > WARM_UP) | read
        self.usable &= usable
        rows = (rows - self.origin).astype(np.float32)
        self.total += rows.sum(0)
        self.products += rows.T.copy() @ rows
        self.count += len(rows)

    def commit(self, memory: float) -> bool:
        """Train on the block, and forget over `memory` samples. Says whether it was of use."""
        new = self.usable & (self.trained <= WARM_UP)
        keep = np.exp(-self.count / memory) * ~new
        useful = bool(self.count and self.usable.any())
        useful = useful and self.moments.add(self._block(), self.usable, new, keep)
        if useful:
            counted = self.usable | (self.moments.established & (self.trained > WARM_UP))
            self.weight = np.where(counted, self.weight * keep + self.count, self.weight)
            self.trained += self.count * counted
        self.total[:] = self.products[:] = self.count = 0
        return useful

    def _block(self) -> RunningCovariance:
        """Turn the products into a covariance, in place."""
        mean = self.total / self.count
        mirror(self.products)
        self.products /= self.count
        self.products -= np.outer(*[mean.astype(np.float32)] * 2)
        return RunningCovariance(mean + self.origin, self.products, np.full((1, 1), self.count, np.float32))

    def regroup(self, source: Indices) -> None:
        columns = summed_source(source, len(self.trained))
        super().regroup(source)
        self.moments.regroup(source, columns)
        self.origin, self.total = regrouped(self.origin, columns, [0]), regrouped(self.total, columns, [0])
        self.products = regrouped(self.products, columns, [0, 1])
