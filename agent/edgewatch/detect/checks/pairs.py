"""A CUSUM on every pair of sensors, for a rise and for a fall in the correlation of their innovations."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, P, PerSensor, bounded, per_sensor, some
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.checks.check import Check, Finding
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH, Tuning

WINDOWS, WINDOW = 4, 4 * BATCH  # sums over consecutive stretches of the recent past, and the samples in each
TWINS = 0.1  # least 1 - ρ² that is believed: between twins, a skew in timing would count without bound


@dataclass
class Window(PerSensor):
    """Sums of products of innovations, since some moment."""

    products: Floats = per_sensor(0.0, P, P, dtype=np.float32)
    present: Floats = per_sensor(0.0)  # samples with each sensor
    count: int = 0

    def add(self, other: Window) -> None:
        self.products += other.products
        self.present += other.present
        self.count += other.count


@dataclass
class Pairs(Check):
    """Above the diagonal, `cusum` holds the log-likelihood ratio for a rise; below it, for a fall.

    The score xy - ρ(x² + y²)/2, over 1 - ρ², is a product of independent normals for any ρ. So one likelihood
    ratio serves weak and strong pairs alike, and it has mean zero when both sensors get livelier together.
    It is divided by the pair's dispersion, since real correlations wander.
    """

    name, noise, view = "pairs", 0.9, None

    centre: Floats = per_sensor(0.0)  # the innovations' recent mean; a shared offset is no correlation
    cusum: Floats = per_sensor(0.0, P, P, dtype=np.float32)
    age: Floats = per_sensor(0.0, P, P, dtype=np.float32)  # samples since each was last zero
    scatter: Floats = per_sensor(1.0, P, P, dtype=np.float32)  # a window's mean squared z-score; 1 if steady
    power: Floats = per_sensor(0.0)  # the log of the last window's mean square
    bursts: Floats = per_sensor(1.0)  # the mean squared z-score of its change; 1 for a Gaussian
    looks: Floats = per_sensor(0.0)  # windows behind both
    recent: list[Window] = field(default_factory=lambda: [Window() for _ in range(WINDOWS)])  # youngest first
    tainted: int = 0  # recent windows that are, or were, within an incident
    strength: Floats = per_sensor(0.0)  # of each sensor's best pair, as a z-score
    partner: Indices = per_sensor(0, dtype=np.intp)  # the other sensor of that pair
    bar: Floats = per_sensor(np.inf)  # the strength that is an alarm
    rows: Floats = per_sensor(0.0, BATCH, P, dtype=np.float32)  # the innovations that were last absorbed
    latest: Window | None = None  # their sums

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        return self.strength

    def absorb(self, baseline: Baseline, sensors: Sensors) -> None:
        site, tuning = baseline.site, baseline.tuning
        innovations = site.innovate(baseline.batch.whole()) - self.centre
        read = baseline.batch.news & site.known & (abs(innovations) < tuning.spike)
        rows = self.rows = (bounded(innovations, tuning.robust) * read).astype(np.float32)
        self.centre += rows.sum(0) / WINDOW
        latest = self.latest = Window(rows.T.copy() @ rows, read.sum(0, dtype=float), BATCH)
        self._test(
            latest.products,
            rows,
            read.astype(np.float32),
            _bounds(site.reference, baseline.site_sums.presence),
            tuning,
        )
        self._rank(site, sensors, tuning)
        if some(sensors.blamed):
            self.tainted = WINDOWS
        if self.recent[0].count >= WINDOW:
            self.recent.insert(0, oldest := self.recent.pop())
            if oldest.count and not self.tainted:
                self._note_scatter(oldest, site.reference, tuning)
            self.tainted = max(self.tainted - 1, 0)
            oldest.products[:] = oldest.present[:] = oldest.count = 0
        self.recent[0].add(latest)

    def dispersion(self) -> Floats:
        """How many times too sure a Gaussian likelihood is of each pair, for its wandering or its bursts."""
        error = (3 * np.sqrt(2 / np.maximum(self.looks, 1))).astype(np.float32)
        own = np.maximum(self.bursts - error, 1).astype(np.float32)
        return np.asarray(np.maximum(self.scatter - np.maximum(error, error[:, None]), own * own[:, None]))

    def _test(self, products: Floats, rows: Floats, read: Floats, rho: Floats, tuning: Tuning) -> None:
        squares, shift = (rows * rows).T @ read, tuning.pair_shift
        score = products - rho * (squares + squares.T) / 2
        score *= np.where(np.tri(len(rho), dtype=bool), np.float32(-shift), np.float32(shift))
        score /= np.maximum(1 - rho * rho, TWINS)
        score += (read.T * (math.log1p(-shift * shift) / 2)) @ read
        score /= self.dispersion()
        self.cusum += np.minimum(score, shift * BATCH)  # so an alarm takes several batches
        np.maximum(self.cusum, 0, out=self.cusum)
        np.fill_diagonal(self.cusum, 0)
        self.age += BATCH
        self.age *= self.cusum > 0

    def _rank(self, site: Site, sensors: Sensors, tuning: Tuning) -> None:
        (a, b, _), rho = site.forest, site.reference
        odds = np.maximum(self.cusum, self.cusum.T)
        weakening = np.where(rho[a, b] > 0, self.cusum[b, a], self.cusum[a, b])
        odds[a, b] = odds[b, a] = np.maximum(odds[a, b], weakening + tuning.head_start)
        # A pair is the trouble of its less trusted end: one with a higher bar, still learning, or blamed.
        bar = np.minimum(self.bar, 1e3).astype(np.float32) ** 2
        odds *= np.minimum(bar[:, None] / bar, 1)
        odds[np.ix_(sensors.ready, ~sensors.ready)] = 0
        if some(sensors.blamed):
            odds[:, sensors.blamed] *= sensors.incident[:, None] == sensors.incident[sensors.blamed]
            odds *= sensors.source[:, None] != sensors.source
        self.partner = odds.argmax(1)
        best = odds[np.arange(len(odds)), self.partner]
        first, chance = best.argmax(), math.log(odds.size / 2 + 1)
        if best[first] > chance and not some(sensors.blamed):
            pair = [first, self.partner[first]]
            one, other = abs(rho[pair]) > 0.5  # their pairs repeat the same evidence
            odds[np.ix_(one, other)] = odds[np.ix_(other, one)] = 0
            best[pair] += min(max(odds.max() - chance, 0), tuning.second_pair)
        self.strength = np.sqrt(2 * best.astype(float))

    def _note_scatter(self, window: Window, rho: Floats, tuning: Tuning) -> None:
        seen, halves = window.present >= window.count / 2, window.products.diagonal() / 2
        z = (window.products - rho * (halves + halves[:, None])) / np.maximum(1 - rho * rho, TWINS)
        self.looks = np.minimum(self.looks + seen, tuning.block)
        rate = (2 / (self.looks + 2)).astype(np.float32)
        power = np.where(seen, np.log(2 * halves / np.maximum(window.present, 1) + 1e-3), self.power)
        bursts = np.minimum((power - self.power) ** 2 * (WINDOW / 4), tuning.robust**2)
        self.power, self.bursts = power, self.bursts + (bursts - self.bursts) * rate * seen
        change = np.clip(z * z / window.count, 1e-9, tuning.robust**2) - self.scatter
        self.scatter += change * np.maximum(rate, rate[:, None]) * np.outer(seen, seen)

    def describe(self, finding: Finding) -> Finding:
        pair = finding.sensor, int(self.partner[finding.sensor])
        onset = self.age[pair if self.cusum[pair] > self.cusum[pair[::-1]] else pair[::-1]]
        return finding._replace(onset=float(onset), partner=pair[1])

    def since(self, samples: float) -> Window:
        """A new window that starts about `samples` ago."""
        window = Window(np.zeros_like(self.cusum), np.zeros(len(self.cusum)))
        for recent in self.recent:
            if window.count + recent.count / 2 >= samples:
                break
            window.add(recent)
        return window

    def restrain(self, sensors: Mask, ceiling: Floats) -> None:
        if some(self.strength[sensors] > ceiling):
            self.strength[sensors] = np.minimum(self.strength[sensors], ceiling)
            for side in self.cusum, self.cusum.T:
                side[sensors] = np.minimum(side[sensors], ceiling[:, None] ** 2 / 2)

    def reset(self, sensors: Mask) -> None:
        self.cusum[sensors] = self.cusum[:, sensors] = 0
        self.strength[sensors | sensors[self.partner]] = 0

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        self.strength, self.partner = np.zeros(len(source)), np.arange(len(source), dtype=np.intp)


def _bounds(rho: Floats, presence: Floats) -> Floats:
    """The most that each correlation may really be above the diagonal, and the least below it.

    The site's moments take in values that were carried over holes, and those weaken a correlation.
    """
    if presence.min() > 0.99:
        return rho
    q = np.maximum(presence, 0.01).astype(np.float32)
    strongest = bounded(rho * (1 / q + 1 / q[:, None] - 1), 1)
    return np.where((rho > 0) != np.tri(len(rho), dtype=bool), strongest, rho)
