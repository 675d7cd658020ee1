"""The sums over all sensors together, from which predictors are chosen and the graph is drawn."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, PerSensor, add_products, per_sensor, regrouped
from edgewatch.detect.baseline.features import SUMMED, summed_source
from edgewatch.detect.baseline.moments import Moments
from edgewatch.detect.tuning import BATCH
from edgewatch.graph.covariance import RunningCovariance

WARM_UP = 2 * BATCH  # samples that only give a sensor a scale: nothing could yet bound an outlier in them


@dataclass
class SiteSums(PerSensor):
    """A block's sums are taken from its first row, so that float32 is enough."""

    moments: Moments = field(default_factory=Moments)
    origin: Floats = field(default_factory=lambda: np.zeros(SUMMED))
    total: Floats = field(default_factory=lambda: np.zeros(SUMMED))
    products: Floats = field(default_factory=lambda: np.zeros((SUMMED, SUMMED), np.float32))
    count: int = 0  # rows in the block
    usable: Mask = per_sensor(False)  # in the block
    trained: Floats = per_sensor(0.0)  # samples in the moments
    weight: Floats = per_sensor(0.0)  # the same, less what has been forgotten
    presence: Floats = per_sensor(0.0)  # the recent share of samples with a reading

    def add(self, rows: Floats, usable: Mask, presence: Floats) -> None:
        """Add rows of features. A sensor that is not `usable` sits out the whole block."""
        if not self.count:
            self.origin, self.usable = rows[0].copy(), usable.copy()
        self.usable &= usable
        self.presence += (presence - self.presence) * usable / np.clip(self.trained / BATCH, 1, BATCH)
        rows = (rows - self.origin).astype(np.float32)
        self.total += rows.sum(0)
        add_products(self.products, rows)
        self.count += len(rows)

    def discard(self) -> None:
        """Drop the block."""
        self.total[:] = self.products[:] = self.count = 0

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
        self.discard()
        return useful

    def _block(self) -> RunningCovariance:
        """Turn the products into a covariance, in place."""
        mean = self.total / self.count
        self.products /= -self.count
        add_products(self.products, mean.astype(np.float32)[None])
        self.products *= -1
        return RunningCovariance(mean + self.origin, self.products, np.full((1, 1), self.count, np.float32))

    def regroup(self, source: Indices) -> None:
        columns = summed_source(source, len(self.trained))
        super().regroup(source)
        self.moments.regroup(source, columns)
        self.origin, self.total = regrouped(self.origin, columns, [0]), regrouped(self.total, columns, [0])
        self.products = regrouped(self.products, columns, [0, 1])
