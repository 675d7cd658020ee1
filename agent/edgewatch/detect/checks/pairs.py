"""A CUSUM on each pair in a section, for a rise and for a fall in the correlation of their innovations."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, P, bounded, every, per_sensor, regrouped, some
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.pairing import Pairing, per_pair
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.checks.check import Check, Finding
from edgewatch.detect.checks.window import Window
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH, Tuning

WINDOWS, WINDOW = 4, 4 * BATCH  # sums over consecutive stretches of the recent past, and the samples in each
TWINS = 0.1  # least 1 - ρ² that is believed: between twins, a skew in timing would count without bound
RISE, FALL = 0, 1
SIGNS = np.array([[1], [-1]], np.float32)


@dataclass
class Pairs(Check):
    """`cusum` holds the log-likelihood ratios for a rise and for a fall.

    The score xy - ρ(x² + y²)/2, over 1 - ρ², is a product of independent normals for any ρ. So one likelihood
    ratio serves weak and strong pairs alike, and it has mean zero when both sensors get livelier together.
    It is divided by the pair's dispersion, since real correlations wander.
    """

    name, noise, view = "pairs", 0.9, None

    pairing: Pairing = field(default_factory=lambda: Pairing([]), repr=False)  # the site's
    cusum: Floats = per_pair(2)
    age: Floats = per_pair(2)  # samples since each was last zero
    scatter: Floats = per_pair()  # a window's mean squared z-score; 1 if steady
    # The recent windows, youngest first: products of innovations, squares, and samples of each and in all.
    products: Floats = per_pair(WINDOWS)
    squares: Floats = per_sensor(0.0, WINDOWS, P, dtype=np.float32)
    present: Floats = per_sensor(0.0, WINDOWS, P)
    counts: Floats = field(default_factory=lambda: np.zeros(WINDOWS))
    tainted: Floats = per_sensor(0.0)  # those that are, or were, within an incident in its section
    centre: Floats = per_sensor(0.0)  # the innovations' recent mean; a shared offset is no correlation
    power: Floats = per_sensor(0.0)  # the log of the last window's mean square
    bursts: Floats = per_sensor(1.0)  # the mean squared z-score of its change; 1 for a Gaussian
    looks: Floats = per_sensor(0.0)  # windows behind both
    strength: Floats = per_sensor(0.0)  # of each sensor's best pair, as a z-score
    partner: Indices = per_sensor(0, dtype=np.intp)  # the other sensor of that pair
    bar: Floats = per_sensor(np.inf)  # the strength that is an alarm
    rows: Floats = per_sensor(0.0, BATCH, P, dtype=np.float32)  # the innovations that were last absorbed
    # How many times too sure a Gaussian likelihood is of each pair, for its wandering or its bursts.
    dispersion: Floats = per_pair()

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        return self.strength

    def absorb(self, baseline: Baseline, sensors: Sensors) -> None:
        site, batch, tuning = baseline.site, baseline.batch, baseline.tuning
        innovations = site.innovate(batch.features, batch.clock) - self.centre
        read = batch.news & site.known & (abs(innovations) < tuning.spike)
        rows = self.rows = (bounded(innovations, tuning.robust) * read).astype(np.float32)
        self.centre += rows.sum(0) / WINDOW
        products, squares = self.pairing.products(rows, rows), rows * rows
        self._test(products, squares, read.astype(np.float32), self._bounds(site, baseline.presence), tuning)
        self._rank(site, sensors, tuning)
        if some(sensors.blamed):
            self.tainted[self.pairing.with_any(sensors.blamed)] = WINDOWS
        windows = self.products, self.squares, self.present, self.counts
        if self.counts[0] >= WINDOW:
            if self.counts[-1]:
                self._note_scatter(site.reference, tuning)
            self.tainted = np.maximum(self.tainted - 1, 0)
            for sums in windows:
                sums[1:], sums[0] = sums[:-1], 0
        for sums, latest in zip(windows, (products, squares.sum(0), read.sum(0), BATCH), strict=True):
            sums[0] += latest

    def disperse(self) -> None:
        """Bring the `dispersion` up to date."""
        error = (3 * np.sqrt(2 / np.maximum(self.looks, 1))).astype(np.float32)
        own, ends = np.maximum(self.bursts - error, 1).astype(np.float32), self.pairing.ends
        self.dispersion = np.maximum(self.scatter - error.take(ends).max(0), own.take(ends).prod(0))

    def doubt(self, sensors: Indices, bursts: float) -> None:
        """Take these sensors to have such bursts, until they show otherwise."""
        self.bursts[sensors], self.looks[sensors] = bursts, np.maximum(self.looks[sensors], 1)
        self.disperse()

    def _bounds(self, site: Site, presence: Floats) -> Floats:
        """The most that each correlation may really be, and the least; or just the correlation.

        A section's moments take in values that were carried over holes, and those weaken a correlation.
        """
        if presence.min() > 0.99:
            return site.reference
        inverse = (1 / np.maximum(presence, 0.01)).astype(np.float32)
        strongest = bounded(site.reference * (inverse.take(self.pairing.ends).sum(0) - 1), 1)
        return np.array((np.maximum(site.reference, strongest), np.minimum(site.reference, strongest)))

    def _test(self, products: Floats, squares: Floats, read: Floats, rho: Floats, tuning: Tuning) -> None:
        shift = tuning.pair_shift
        both = self.pairing.products(np.vstack((squares, read)), np.vstack((read, squares)))
        score = (products - rho * both / 2) / np.maximum(1 - rho * rho, TWINS) * (shift * SIGNS)
        score += self.pairing.products(read, read) * (math.log1p(-shift * shift) / 2)
        score /= self.dispersion
        self.cusum += np.minimum(score, shift * BATCH)  # so an alarm takes several batches
        np.maximum(self.cusum, 0, out=self.cusum)
        self.age += BATCH
        self.age *= self.cusum > 0

    def _rank(self, site: Site, sensors: Sensors, tuning: Tuning) -> None:
        edges, ratios = self.pairing.places(*site.forest), self.cusum.max(0)
        weakening = self.cusum[np.where(site.reference[edges] > 0, FALL, RISE), edges]
        ratios[edges] = np.maximum(ratios[edges], weakening + tuning.head_start)
        # A pair is the trouble of its less trusted end: one with a higher bar, still learning, or blamed.
        own, other = self.pairing.ends, self.pairing.ends[::-1]
        bar = (np.minimum(self.bar, 1e3).astype(np.float32) ** 2).take(own)
        odds = ratios * np.minimum(bar / bar[::-1], 1)
        if not every(sensors.ready):
            ready = sensors.ready.take(own)
            odds *= ready <= ready[::-1]
        if some(sensors.blamed):
            incident, source = sensors.incident.take(own), sensors.source.take(own)
            odds *= ((incident[::-1] == 0) | (incident[0] == incident[1])) & (source[0] != source[1])
        best = np.zeros(len(self.bar), np.float32)
        np.maximum.at(best, own.ravel(), odds.ravel())
        found = np.nonzero((odds == best.take(own)) & (odds > 0))
        self.partner = np.arange(len(best), dtype=np.intp)
        self.partner[own[found]] = other[found]
        self._add_second_pairs(best, odds.max(0), site, ~self.pairing.with_any(sensors.blamed), tuning)
        self.strength = np.sqrt(2 * best.astype(float))

    def _add_second_pairs(self, best: Floats, odds: Floats, site: Site, calm: Mask, tuning: Tuning) -> None:
        """In each `calm` section, the `best` pair gains by what the next one has beyond chance."""
        pairing = self.pairing
        chances = np.log(pairing.sizes**2 / 2 + 1)
        for k, places in site.holding((best > chances[pairing.home]) & calm):
            first = pairing.members[k][places][best[pairing.members[k][places]].argmax()]
            pair, own = [first, self.partner[first]], slice(*pairing.starts[k : k + 2])
            likely = np.flatnonzero(odds[own] > chances[k])
            a, b = pairing.rank[pairing.ends[:, own][:, likely]]
            one, other = abs(site.sections[k].reference[pairing.rank[pair]]) > 0.5
            repeats = (one[a] & other[b]) | (other[a] & one[b])  # the same evidence
            second = (odds[own][likely[~repeats]] - chances[k]).max(initial=0)
            best[pair] += min(second, tuning.second_pair)

    def _note_scatter(self, rho: Floats, tuning: Tuning) -> None:
        """Learn from the oldest window."""
        ends, present, count = self.pairing.ends, self.present[-1], float(self.counts[-1])
        seen, halves = (present >= count / 2) & (self.tainted == 0), self.squares[-1] / 2
        z = (self.products[-1] - rho * halves.take(ends).sum(0)) / np.maximum(1 - rho * rho, TWINS)
        self.looks = np.minimum(self.looks + seen, tuning.block)
        rate = (2 / (self.looks + 2)).astype(np.float32)
        power = np.where(seen, np.log(2 * halves / np.maximum(present, 1) + 1e-3), self.power)
        bursts = np.minimum((power - self.power) ** 2 * (WINDOW / 4), tuning.robust**2)
        self.power, self.bursts = power, self.bursts + (bursts - self.bursts) * rate * seen
        change = np.clip(z * z / count, 1e-9, tuning.robust**2) - self.scatter
        self.scatter += change * rate.take(ends).max(0) * seen.take(ends).all(0)
        self.disperse()

    def describe(self, finding: Finding) -> Finding:
        partner = self.partner[finding.sensor]
        place = int(self.pairing.places(np.array(finding.sensor), partner))
        onset = 0.0 if place == NEW else float(self.age[self.cusum[:, place].argmax(), place])
        return finding._replace(onset=onset, partner=int(partner))

    def since(self, samples: float, sensors: Indices) -> Window:
        """A window on these sensors that starts about `samples` ago."""
        recent = np.cumsum(self.counts) - self.counts / 2 < samples
        products = self.pairing.square(self.products[recent].sum(0), sensors)
        np.fill_diagonal(products, self.squares[recent].sum(0)[sensors])
        present, count = self.present[recent].sum(0), int(self.counts[recent].sum())
        return Window(sensors, products, present[sensors], count, np.zeros((2, len(present))))

    def restrain(self, sensors: Mask, ceiling: Floats) -> None:
        if some(self.strength[sensors] > ceiling):
            self.strength[sensors] = np.minimum(self.strength[sensors], ceiling)
            most = np.full(len(sensors), np.inf, np.float32)
            most[sensors] = ceiling**2 / 2
            np.minimum(self.cusum, most.take(self.pairing.ends).min(0), out=self.cusum)

    def reset(self, sensors: Mask) -> None:
        self.cusum *= ~sensors.take(self.pairing.ends).any(0)
        self.strength[sensors | sensors[self.partner]] = 0

    def follow(self, source: Indices, pairing: Pairing) -> None:
        """Go over to other pairs, of sensors that were `source`. Those that are new have no past."""
        places = self.pairing.places(*source[pairing.ends])
        self.cusum, self.age, self.products = (
            regrouped(x, places, [1]) for x in (self.cusum, self.age, self.products)
        )
        self.pairing, self.scatter = pairing, regrouped(self.scatter, places, [0], 1)
        self.disperse()
        self.strength, self.partner = np.zeros(len(source)), np.arange(len(source), dtype=np.intp)
