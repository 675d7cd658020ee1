"""A CUSUM on every pair of sensors, for a rise and for a fall in the correlation of their innovations."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, add_outer, regrouped
from edgewatch.detect.model import Model

BATCH = 8  # samples summed between updates
SHIFT = 0.3  # the change that the test is sharpest for, in standard deviations of one sample's score
BOUND = 4.0  # standard deviations; no single innovation counts for more
TWINS = 0.1  # least 1 - ρ² that is believed: between twins, a skew in timing would count without bound
BURST = 3.0  # nats that one batch can add, so that an alarm takes several
HEAD_START = 2.5  # nats for a tree edge that weakens: among p² pairs, those p are much likelier to change
SECOND = 5.0  # nats, at most, that the second-best pair lends the best: a fault seldom changes only one
WINDOWS, STAGGER = 4, 64  # recent sums, and the samples between their starts


def _matrix() -> Floats:
    return np.zeros((0, 0), np.float32)


@dataclass
class Window:
    """Sums of products of innovations, since some moment."""

    products: Floats = field(default_factory=_matrix)
    present: Floats = field(default_factory=lambda: np.zeros(0))  # samples with each sensor
    count: int = 0

    def add(self, other: Window) -> None:
        self.products += other.products
        self.present += other.present
        self.count += other.count

    def clear(self) -> None:
        self.products[:] = self.present[:] = self.count = 0

    def regroup(self, source: Indices) -> None:
        self.products, self.present = regrouped(self.products, source, 2), regrouped(self.present, source)


@dataclass
class Pairs:
    """Above the diagonal, `cusum` holds the log-likelihood ratio for a rise; below it, for a fall."""

    batch: Window = field(default_factory=Window)
    unmatched: Floats = field(default_factory=_matrix)  # [j, i]: i's squares in the batch while j was missing
    recent: list[Window] = field(default_factory=lambda: [Window() for _ in range(WINDOWS)])  # youngest first
    cusum: Floats = field(default_factory=_matrix)
    age: Floats = field(default_factory=_matrix)  # samples since each was last zero
    strength: Floats = field(default_factory=lambda: np.zeros(0))  # of each sensor's best pair, as a z-score
    partner: Indices = field(default_factory=lambda: np.zeros(0, np.intp))  # the other sensor of that pair

    def add(self, innovation: Floats, sound: Mask) -> bool:
        """Take one sample. Says whether the batch is now full, and due for `update`."""
        batch = self.batch
        vector = (np.minimum(np.maximum(innovation, -BOUND), BOUND) * sound).astype(np.float32)
        add_outer(batch.products, vector)
        if not sound.all():
            self.unmatched[~sound] += vector * vector
        batch.present += sound
        batch.count += 1
        return batch.count == BATCH

    def update(self, model: Model, tame: Floats, aside: Mask, ceiling: float, windows: list[Window]) -> None:
        """Test the batch and add it to `windows`. Pairs with a sensor set `aside` stop at `ceiling`."""
        self._test(model.correlation, tame)
        if aside.any():
            self._limit(aside, ceiling * ceiling / 2)
        self._rank(model, aside)
        if self.recent[0].count >= STAGGER:
            self.recent.insert(0, self.recent.pop())
            self.recent[0].clear()
        for window in *self.recent, *windows:
            window.add(self.batch)
        self.batch.clear()
        self.unmatched[:] = 0

    def _test(self, rho: Floats, tame: Floats) -> None:
        """The score xy - ρ(x² + y²)/2, over 1 - ρ², is a product of independent normals for any ρ.

        So one likelihood ratio serves weak and strong pairs alike, and it has mean zero when both
        sensors get livelier together. It is believed less of a sensor that is not `tame`.
        """
        batch = self.batch
        squares = batch.products.diagonal() - self.unmatched
        score = squares + squares.T
        score *= rho
        score *= -0.5
        score += batch.products
        score /= np.maximum(1 - rho * rho, TWINS)
        score *= SHIFT * tame
        score *= tame[:, None]
        np.negative(score, out=score, where=np.tri(len(rho), dtype=bool))
        present = batch.present.astype(np.float32)
        score += present[:, None] * (present * (math.log1p(-SHIFT * SHIFT) / 2 / BATCH))
        self.cusum += np.minimum(score, BURST, out=score)
        np.maximum(self.cusum, 0, out=self.cusum)
        np.fill_diagonal(self.cusum, 0)
        self.age += BATCH
        self.age *= self.cusum > 0

    def _rank(self, model: Model, aside: Mask) -> None:
        a, b = model.tree  # a < b
        odds = np.maximum(self.cusum, self.cusum.T)
        weakening = np.where(model.correlation[a, b] > 0, self.cusum[b, a], self.cusum[a, b])
        odds[a, b] = odds[b, a] = np.maximum(odds[a, b], weakening + HEAD_START)
        odds[np.ix_(~aside, aside)] = 0  # such a pair is the trouble of the sensor that is set aside
        self.partner = odds.argmax(1)
        best = odds[np.arange(len(odds)), self.partner]
        if not aside.any():
            first = best.argmax()
            pair = [first, self.partner[first]]
            odds[pair, pair[::-1]] = 0
            best[pair] += min(max(odds.max() - math.log(1.35 * odds.size), 0), SECOND)
        self.strength = np.sqrt(2 * best)

    def _limit(self, sensors: Mask, nats: float) -> None:
        for side in self.cusum, self.cusum.T:
            side[sensors] = np.minimum(side[sensors], nats)

    def onset(self, sensor: int) -> float:
        """Samples since the evidence on a sensor's best pair began to gather."""
        pair = sensor, self.partner[sensor]
        return float(self.age[pair if self.cusum[pair] > self.cusum[pair[::-1]] else pair[::-1]])

    def since(self, samples: float) -> Window:
        """A new window that starts about `samples` ago."""
        window = Window(np.zeros_like(self.cusum), np.zeros(len(self.cusum)))
        nearest = min(self.recent, key=lambda recent: abs(recent.count - samples))
        if abs(nearest.count - samples) < samples:
            window.add(nearest)
        return window

    def reset(self, sensors: Mask) -> None:
        self._limit(sensors, 0)
        self.strength[sensors | sensors[self.partner]] = 0

    def regroup(self, source: Indices) -> None:
        for window in self.batch, *self.recent:
            window.regroup(source)
        for name in "unmatched", "cusum", "age":
            setattr(self, name, regrouped(getattr(self, name), source, 2))
        self.strength, self.partner = regrouped(self.strength, source), np.arange(len(source))
