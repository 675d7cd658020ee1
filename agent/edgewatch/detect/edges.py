"""Which edges changed: FOLk-DGM estimates how the weights moved, and a likelihood ratio confirms it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edgewatch.detect.arrays import Floats, Mask
from edgewatch.events import Change
from edgewatch.graph.folk import DifferenceLearner, regression_weights

BOUND = (
    1.0  # Δ: how far one sensor's weights may move in all; it keeps few samples from suggesting many edges
)
SMALLEST = 0.3  # κ: a change of two thirds of this partial correlation is worth reporting
FAINT = 0.1  # partial correlation below which there is no edge
CONFIRMED = 7.0  # nats that a changed edge must add to the likelihood
KEPT = 0.55  # share of both that an edge needs in order to stay reported
MOST = 6  # edges in one diagnosis
RIDGE = 0.02  # keeps twins from making any small difference certain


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


def changed_edges(correlation: Floats, moment: Floats, count: float, bar: Floats, known: Mask) -> list[Moved]:
    """Compare the second `moment` of `count` innovations with their baseline `correlation`.

    `bar` holds the nats that each pair must earn. `known` pairs have been reported, and are given up less
    readily than they were found. The likeliest change comes first.
    """
    size = len(moment)
    before, now = _definite(correlation), _definite(moment)
    weights = regression_weights(np.linalg.inv(before))
    learner = DifferenceLearner(weights, np.arange(size), BOUND)
    learner.update(now, count)
    old, new = _partial(weights), _partial(weights + learner.difference)
    smallest = 2 / 3 * np.where(abs(old) < 1.5 * FAINT, SMALLEST, np.minimum(abs(old), SMALLEST))
    notable = abs(new - old) >= np.where(known, KEPT * smallest, smallest)
    bar = np.where(notable, np.where(known, KEPT * bar, bar), np.inf)
    return [Moved(a, b, float(old[a, b]), float(new[a, b])) for a, b in _confirm(before, now, count, bar)]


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
    bar = np.where(np.tri(size, dtype=bool), np.inf, bar)
    np.fill_diagonal(bar, CONFIRMED)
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
