"""Which edges changed: FOLk-DGM holds how the weights have moved, and a likelihood ratio confirms it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Mask
from edgewatch.detect.checks.pairs import Pairs
from edgewatch.detect.checks.window import Window
from edgewatch.detect.detector import PAIRS, Detector
from edgewatch.detect.incidents.context import Context
from edgewatch.detect.tuning import BATCH, Tuning
from edgewatch.detect.vertices import RIDGE
from edgewatch.events import Change, ChangedEdge
from edgewatch.graph.folk import regression_weights

FAINT = 0.1  # partial correlation below which there is no edge
KEPT = 0.55  # share of the change and of the nats that an edge needs in order to stay reported
MOST = 6  # edges in one diagnosis
NEIGHBOURHOOD = 32  # sensors, at most, among which they are sought


class Moved(NamedTuple):
    a: int
    b: int
    before: float
    after: float

    @property
    def change(self) -> Change:
        before, after = abs(self.before), abs(self.after)
        if before < FAINT:
            return "gained"
        if after < max(FAINT, before / 3):
            return "lost"
        if self.before * self.after < 0:
            return "reversed"
        return "stronger" if after > before else "weaker"

    def named(self, context: Context) -> ChangedEdge:
        return ChangedEdge(context.name(self.a), context.name(self.b), self.change, self.before, self.after)


def lasting_edges(detector: Detector, sensor: int) -> list[Moved]:
    """The edges of a sensor in which FOLk-DGM has long held a notable difference from the reference."""
    near = detector.vertices.neighbours[sensor]
    chosen = np.array([sensor, *near[near != NEW]], np.intp)
    reference, lasting, _ = detector.vertices.among(chosen)
    old, new = _partial(reference)[0], _partial(reference + lasting)[0]
    notable = np.flatnonzero(abs(new - old) >= _smallest(old, detector.tuning))
    return [Moved(sensor, int(chosen[k]), float(old[k]), float(new[k])) for k in notable]


def sudden_edges(
    detector: Detector, window: Window, blamed: list[int], known: Iterable[tuple[int, int]]
) -> list[Moved]:
    """The edges that differ in `window`: those of `members`, and any other that is nearly an alarm itself."""
    if window.count < BATCH:
        return []
    sensors, pairs, tuning = detector.sensors, detector.check(Pairs), detector.tuning
    members = np.isin(np.arange(len(detector.score)), blamed)
    stirred = (detector.evidence.ratio[PAIRS] > 0.5) & sensors.judged & ~sensors.blamed
    core = members | stirred
    core[pairs.partner[core]] = True
    home = detector.baseline.site.home
    core[window.sensors[home[window.sensors] != home[blamed[0]]]] = True
    core[[sensor for edge in known for sensor in edge]] = True
    # Of each sensor, only the column that is a member or else the newest.
    current = ~np.isin(np.arange(len(core)), sensors.original) & ~np.isin(
        sensors.source, sensors.source[members]
    )
    eligible = detector.baseline.regressions.related(core) & (members | current)
    near = np.flatnonzero(eligible[window.sensors] & (window.present >= window.count / 4))
    rank = (4 * members + 2 * core + np.minimum(detector.score, 1))[window.sensors]
    places = np.sort(near[np.argsort(-rank[near], kind="stable")[:NEIGHBOURHOOD]])
    chosen, site = window.sensors[places], detector.baseline.site
    if len(chosen) < 2:
        return []
    own, other = members[chosen], stirred[chosen]
    reported = np.zeros((len(chosen),) * 2, bool)
    for a, b in known:
        reported[np.ix_(chosen == a, chosen == b)] = True
    _, lasting, latest = detector.vertices.among(chosen)
    nominated = np.maximum(abs(latest - lasting), abs(latest - lasting).T) >= tuning.nomination
    nominated |= home[chosen, None] != home[chosen]  # FOLk-DGM has no weights between sections
    eligible = (own[:, None] | own | (other[:, None] & other)) & nominated | reported | reported.T
    bar = np.where(eligible, tuning.edge * site.pairing.square(pairs.dispersion, chosen, 1), np.inf)
    present = window.present[places]
    counts = np.outer(present, present) / window.count
    np.fill_diagonal(counts, present)
    correlation = site.pairing.square(site.reference, chosen) + np.eye(len(chosen))
    moment = window.products[np.ix_(places, places)] / counts
    moved = changed_edges(correlation, moment, float(counts.mean()), bar, reported, tuning)
    return [edge._replace(a=int(chosen[edge.a]), b=int(chosen[edge.b])) for edge in moved]


def changed_edges(
    correlation: Floats, moment: Floats, count: float, bar: Floats, known: Mask, tuning: Tuning
) -> list[Moved]:
    """Compare the second `moment` of `count` innovations with their baseline `correlation`.

    `bar` holds the nats that each pair must earn. `known` pairs have been reported, and are given up less
    readily than they were found. The likeliest change comes first.
    """
    before, now = _definite(correlation), _definite(moment)
    old, new = (_partial(regression_weights(np.linalg.inv(matrix))) for matrix in (before, now))
    smallest = _smallest(old, tuning)
    notable = abs(new - old) >= np.where(known, KEPT * smallest, smallest)
    bar = np.where(notable, np.where(known, KEPT * bar, bar), np.inf)
    np.fill_diagonal(bar, tuning.edge)
    return [Moved(a, b, float(old[a, b]), float(new[a, b])) for a, b in _confirm(before, now, count, bar)]


def _smallest(partial: Floats, tuning: Tuning) -> Floats:
    """The least change of these partial correlations that is worth reporting."""
    kappa = tuning.smallest_change
    return 2 / 3 * np.where(abs(partial) < 1.5 * FAINT, kappa, np.minimum(abs(partial), kappa))


def _definite(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix.astype(float))
    return np.asarray((vectors * (values.clip(0) + RIDGE)) @ vectors.T)


def _partial(weights: Floats) -> Floats:
    """Partial correlations, as the geometric mean of the two regression weights of each pair."""
    return np.asarray(np.sign(weights) * np.sqrt(np.clip(weights * weights.T, 0, 1)))


def _confirm(covariance: Floats, moment: Floats, count: float, bar: Floats) -> list[tuple[int, int]]:
    """Move one entry of the precision matrix at a time, the one that gains most likelihood.

    So an edge is not blamed for what a change elsewhere did to its two sensors. Entries that have
    been moved once, the diagonal among them, may be adjusted again for less.
    """
    size = len(moment)
    found: list[tuple[int, int]] = []
    bar = np.where(np.tri(size, k=-1, dtype=bool), np.inf, bar)
    precision = np.linalg.inv(covariance)
    for _ in range(4 * MOST):
        variance = covariance.diagonal()
        minor = np.outer(variance, variance) - covariance * covariance + np.eye(size)
        # The root of d/dδ [log(1 + 2δΣ_ab - δ² minor) - 2δS_ab] that keeps the matrix definite.
        root = np.sqrt(minor * minor + 4 * moment * moment * np.outer(variance, variance))
        step = covariance / minor - 2 * moment * np.outer(variance, variance) / minor / (minor + root)
        gain = np.log(np.maximum(1 + 2 * step * covariance - step * step * minor, 1e-300)) - 2 * step * moment
        ratio = moment.diagonal() / variance
        np.fill_diagonal(step, (1 / ratio - 1) / variance)
        np.fill_diagonal(gain, ratio - 1 - np.log(ratio))
        gain *= count / 2
        a, b = divmod(int(np.where(gain > bar, gain, 0).argmax()), size)
        if gain[a, b] <= bar[a, b] or len(found) == MOST:
            break
        precision[a, b] = precision[b, a] = precision[a, b] + step[a, b]
        covariance = np.linalg.inv(precision)
        bar[a, b] = 1
        if a != b and (a, b) not in found:
            found.append((a, b))
    return found
