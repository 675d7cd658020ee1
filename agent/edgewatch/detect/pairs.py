"""A CUSUM on every pair of sensors, for a rise and for a fall in the correlation of their innovations."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from operator import is_not
from typing import NamedTuple

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, add_products, every, regrouped, some
from edgewatch.detect.channels import PAIR
from edgewatch.detect.evidence import CEILING
from edgewatch.detect.limits import Limits
from edgewatch.detect.model import STRONG, Model
from edgewatch.detect.wander import Wander

BATCH = 8  # samples summed between updates
MANY = 100  # sensors from which a batch is twice as long, as an update then costs more than the samples
SHIFT = 0.37  # the change that the test is sharpest for, in standard deviations of one sample's score
CENTRE = 64  # samples over which the innovations' mean is taken; a shared offset is no correlation
UNSURE = 30.0  # over the samples behind a strong correlation: how far off it may be from their fewness alone
BOUND = 4.0  # standard deviations; no single innovation counts for more
TWINS = 0.1  # least 1 - ρ² that is believed: between twins, a skew in timing would count without bound
BURST = 0.375  # nats that a batch can add for each of its samples, so that an alarm takes several
HEAD_START = 3.0  # nats for a tree edge that weakens: among p² pairs, those p are much likelier to change
SECOND = 7.0  # nats, at most, that the second-best pair lends the best: a fault seldom changes only one
ALIKE = 0.5  # correlation from which a sensor's pairs repeat another's evidence, and are no second pair
CHANCE = 0.6  # times p²: about the highest likelihood ratio that chance gives some pair
WINDOWS, STAGGER = 4, 64  # sums over consecutive stretches of the recent past, and the samples in each


def _matrix() -> Floats:
    return np.zeros((0, 0), np.float32)


class Terms(NamedTuple):
    """For each CUSUM, the correlation that it starts from and the factor on its score."""

    sources: tuple[Floats, ...]  # arrays that are replaced whenever these need working out again
    rho: Floats
    gain: Floats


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

    batch: Window = field(default_factory=Window)  # until it is full, its `present` counts down from zero
    couple: Floats = field(default_factory=lambda: np.zeros((2, 0), np.float32))  # summed two at a time
    centre: Floats = field(default_factory=lambda: np.zeros(0))  # the innovations' recent mean
    total: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # of the batch, about it
    unmatched: Floats = field(default_factory=_matrix)  # [j, i]: i's squares in the batch while j was missing
    recent: list[Window] = field(default_factory=lambda: [Window() for _ in range(WINDOWS)])  # youngest first
    cusum: Floats = field(default_factory=_matrix)
    age: Floats = field(default_factory=_matrix)  # samples since each was last zero
    strength: Floats = field(default_factory=lambda: np.zeros(0))  # of each sensor's best pair, as a z-score
    partner: Indices = field(default_factory=lambda: np.zeros(0, np.intp))  # the other sensor of that pair
    wander: Wander = field(default_factory=Wander)
    tainted: int = 0  # recent windows that are, or were, within an incident
    terms: Terms | None = None

    def add(self, innovation: Floats, sound: Mask) -> bool:
        """Take one sample. Says whether the batch is now full, and due for `update`."""
        batch = self.batch
        vector = self.couple[batch.count % 2]
        vector[:] = np.minimum(np.maximum(innovation - self.centre, -BOUND), BOUND)
        if not every(sound):
            missing = ~sound
            vector *= sound
            self.unmatched[missing] += vector * vector
            batch.present -= missing
        batch.count += 1
        if not batch.count % 2:
            add_products(batch.products, self.couple)
            self.total += self.couple[0] + self.couple[1]
        return batch.count >= (BATCH if len(vector) < MANY else 2 * BATCH) and not batch.count % 2

    def update(self, model: Model, limits: Limits, ready: Mask, aside: Mask, windows: list[Window]) -> None:
        """Test the batch and add it to `windows`."""
        self.batch.present += self.batch.count
        self._test(model, limits.tame)
        if some(aside):
            ceiling = (limits.usual[PAIR] + CEILING * limits.limit[PAIR])[aside].max()
            self._limit(aside, ceiling * ceiling / 2)
            self.tainted = WINDOWS
        self._rank(model, limits.usual[PAIR] + limits.limit[PAIR], ready, aside)
        if self.recent[0].count >= STAGGER:
            self.recent.insert(0, oldest := self.recent.pop())
            if oldest.count and not self.tainted:
                self.wander.look(_z_scores(oldest, model.correlation), oldest.present >= oldest.count / 2)
            self.tainted = max(self.tainted - 1, 0)
            oldest.clear()
        for window in self.recent[0], *windows:
            window.add(self.batch)
        self.centre += self.total / CENTRE
        self.total[:] = 0
        self.batch.clear()

    def _test(self, model: Model, tame: Floats) -> None:
        """The score xy - ρ(x² + y²)/2, over 1 - ρ², is a product of independent normals for any ρ.

        So one likelihood ratio serves weak and strong pairs alike, and it has mean zero when both
        sensors get livelier together. It is believed less of a sensor that is not `tame`.
        """
        batch = self.batch
        sources = model.correlation, tame, self.wander.looks
        if self.terms is None or any(map(is_not, sources, self.terms.sources)):
            self.terms = None  # frees its memory first
            self.terms = Terms(sources, *_terms(model, tame, self.wander))
        _, rho, gain = self.terms
        halves = batch.products.diagonal() / -2
        score = halves + halves[:, None]
        if batch.present.min() < batch.count:
            score += (self.unmatched + self.unmatched.T) / 2
            self.unmatched[:] = 0
        score *= rho
        score += batch.products
        score *= gain
        present = batch.present.astype(np.float32)
        score += present[:, None] * (present * (math.log1p(-SHIFT * SHIFT) / 2 / batch.count))
        self.cusum += np.minimum(score, BURST * batch.count, out=score)
        np.maximum(self.cusum, 0, out=self.cusum)
        self.age += batch.count
        self.age *= self.cusum > 0

    def _rank(self, model: Model, bar: Floats, ready: Mask, aside: Mask) -> None:
        a, b = model.tree  # a < b
        odds = np.maximum(self.cusum, self.cusum.T)
        weakening = np.where(model.correlation[a, b] > 0, self.cusum[b, a], self.cusum[a, b])
        odds[a, b] = odds[b, a] = np.maximum(odds[a, b], weakening + HEAD_START)
        # A pair is the trouble of its less trusted end: one with a higher bar, still learning, or set aside.
        odds *= np.minimum(np.square(bar[:, None] / bar), 1)
        if not every(ready):
            odds[np.ix_(ready, ~ready)] = 0
        if some(aside):
            odds[np.ix_(~aside, aside)] = 0
        self.partner = odds.argmax(1)
        best = odds[np.arange(len(odds)), self.partner]
        first, chance = best.argmax(), math.log(CHANCE * odds.size)
        if best[first] > chance and not some(aside):
            pair = [first, self.partner[first]]
            one, other = abs(model.correlation[pair]) > ALIKE
            alike = one[:, None] & other
            odds[alike | alike.T] = 0
            best[pair] += min(max(odds.max() - chance, 0), SECOND)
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
        for recent in self.recent:
            if window.count + recent.count / 2 >= samples:
                break
            window.add(recent)
        return window

    def reset(self, sensors: Mask) -> None:
        self._limit(sensors, 0)
        self.centre[sensors] = self.total[sensors] = 0
        self.strength[sensors | sensors[self.partner]] = 0

    def regroup(self, source: Indices) -> None:
        for window in self.batch, *self.recent:
            window.regroup(source)
        for name in "unmatched", "cusum", "age":
            setattr(self, name, regrouped(getattr(self, name), source, 2))
        self.couple, self.centre = regrouped(self.couple, source), regrouped(self.centre, source)
        self.wander.regroup(source)
        self.total = regrouped(self.total, source)
        self.strength, self.partner = np.zeros(len(source)), np.arange(len(source))


def _z_scores(window: Window, rho: Floats) -> Floats:
    """Of the score that `_test` sums, over a whole window."""
    halves = window.products.diagonal() / 2
    score = window.products - rho * (halves + halves[:, None])
    return np.asarray(score / (np.maximum(1 - rho * rho, TWINS) * math.sqrt(window.count)))


def _terms(model: Model, tame: Floats, wander: Wander) -> tuple[Floats, Floats]:
    rho = model.correlation
    direction = np.where(np.tri(len(rho), dtype=bool), np.float32(-1), np.float32(1))
    np.fill_diagonal(direction, 0)
    room, unsure = 1 - rho * rho, np.minimum(UNSURE / model.samples, 0.3).astype(np.float32)
    leeway = np.maximum(unsure, unsure[:, None]) * np.minimum(abs(rho) / STRONG, 1)
    leeway += wander.leeway() / math.sqrt(STAGGER)
    gain = direction * np.outer(SHIFT * tame, tame) / np.maximum(room, TWINS)
    return rho + direction * leeway * room, gain
