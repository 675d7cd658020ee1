"""The local regressions, solved: from a sample to each residual and how large it should be."""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, Indices, Mask
from edgewatch.detect.baseline.features import MOTION
from edgewatch.detect.baseline.local_sums import LEARNED, TERMS, LocalSums, standardised
from edgewatch.detect.tuning import KNOTS, Tuning

# A knot is a matrix on the terms. Its first columns are the quadratic form of 1 + leverage; these follow.
ERROR, MEAN_ERROR, SAMPLES = range(TERMS, TERMS + 3)
INTERVAL = 2 * TERMS, TERMS + 3  # the shape of a knot above its difference from the next
FIRST, LAST = np.float32(0), np.float32(KNOTS - 1.001)  # positions
LEAST = np.float32(0.25)  # inflation
ONES = np.ones(TERMS, np.float32)  # a product with it is the quickest way to sum so short an axis


class Fit:
    """Both views of some `sensors`, on the predictors that are `believed` (2×sensors×PREDICTORS)."""

    def __init__(self, sums: LocalSums, sensors: Indices, believed: Mask, tuning: Tuning) -> None:
        self._frame = sums.frame()
        self._columns = sums.columns()[:, sensors]
        chosen = sums.chosen[:, sensors]
        self.used: Mask = chosen & believed
        self.unit: Floats = 1 / np.where(scale := self._frame[1][self._columns[..., -1]], scale, np.inf)

        products = sums.products[LEARNED][:, sensors].astype(float)
        overall = products.sum(2, keepdims=True)
        overall /= overall[..., :1, :1] + TINY
        products = np.concatenate((products + tuning.prior * overall, overall), 2)
        inverse, weights, variance = _solve(products, sums.ridge[:, sensors], self.used)
        self.weights: Floats = weights[:, :, -1]  # of the overall regression, on the constant and predictors
        self.variance: Floats = variance  # that each knot leaves unexplained, and then the overall regression

        # A value's position is its overall prediction, and a step's is the previous value.
        self.gate: Floats = np.zeros(self._columns.shape)
        self.gate[..., :-1] = self.weights
        self.gate[MOTION] = np.eye(TERMS)[1]
        position = self.gate - np.eye(TERMS)[0] * sums.first_knot[:, sensors, None]
        self.position: Floats = (position / sums.spacing[:, sensors, None]).astype(np.float32)

        self.bend: Floats = tuning.extrapolation * sums.spacing[:, sensors] ** 2 * self.unit

        count, total = np.moveaxis(sums.errors[LEARNED][:, sensors], -1, 0)
        mean = total.sum(2, keepdims=True) / (count.sum(2, keepdims=True) + TINY)
        local = (total + TERMS * mean) / (count + TERMS)
        least = np.hypot(tuning.least_scale * mean, sums.rounding[sensors, None])
        errors = np.hypot(local, least)
        self.lost: Floats = np.zeros(self.unit.shape)  # the share of that which missing predictors explained
        if (lost := (chosen & ~believed).any(2)).any():
            full = _solve(products[lost][None], sums.ridge[:, sensors][lost][None], chosen[lost][None])[2][0]
            growth = growth_of(variance[lost] / full)
            errors[lost] *= np.sqrt(growth[:, :-1])
            self.lost[lost] = 1 - 1 / growth[:, -1]

        knots = np.zeros((2, len(sensors), KNOTS, TERMS, TERMS + 3), np.float32)
        knots[..., :-1, : TERMS - 1] = tuning.leverage * inverse[:, :, :-1]
        knots[..., 0, 0] += 1
        # Relative to the mean leverage, so that the mean error means the same at any age.
        samples = products[:, :, :-1, 0, 0]
        typical = 1 + tuning.leverage * (self.used.sum(2) + 1) * (KNOTS / 2) / (samples.sum(2) + 1)
        knots /= typical[..., None, None, None]
        knots[..., :-1, ERROR] = -weights[:, :, :-1] * self.unit[..., None, None]
        knots[..., -1, ERROR] = self.unit[..., None]
        knots[..., 0, MEAN_ERROR] = errors + 1e-6 * self.unit[..., None] + (self.unit == 0)[..., None]
        knots[..., 0, SAMPLES] = samples * typical[..., None]
        self.intervals: Floats = np.concatenate((knots[:, :, :-1], np.diff(knots, axis=2)), 3)

    @property
    def unexplained(self) -> Floats:
        """The `variance`, in the sensors' own units."""
        return self.variance * self.unit[..., None] ** 2

    def compare(self, features: Floats) -> Floats:
        """The batch's notes on a sample, or on several: 6×...×2×sensors."""
        terms = standardised(features, *self._frame).take(self._columns, -1)
        return evaluate(terms, self.position, self.bend, self.intervals)

    def uncertainty(self, deviations: Floats) -> Floats:
        """The most that errors of these sizes in the features can add to each residual."""
        standard = (deviations.ravel() * self._frame[1]).take(self._columns[..., :-1])
        return np.asarray(np.einsum("...i,...i", abs(self.weights), standard) * self.unit)

    def overall_residuals(self, features: Floats) -> Floats:
        """Of the overall regressions, in their own standard deviations."""
        terms = standardised(features, *self._frame).take(self._columns, -1)
        residuals = terms[..., -1] - np.einsum("...i,...i", terms[..., :-1], self.weights)
        return np.asarray(residuals / np.sqrt(self.variance[..., -1]))


def evaluate(terms: Floats, gate: Floats, bend: Floats, intervals: Floats) -> Floats:
    """The notes of solved regressions on their standardised `terms`. `gate` · terms is the position."""
    unbounded = (terms * gate) @ ONES
    position = np.minimum(np.maximum(unbounded, FIRST), LAST)
    share, below = np.modf(position)
    first = np.arange(0, bend.size * (KNOTS - 1), KNOTS - 1).reshape(bend.shape)
    interval = intervals.reshape(-1, *INTERVAL).take(first + below.astype(np.intp), 0)
    blend = (np.concatenate((terms, terms * share[..., None]), -1)[..., None, :] @ interval)[..., 0, :]
    usual, inflation = blend[..., MEAN_ERROR], np.maximum((blend[..., :TERMS] * terms) @ ONES, LEAST)
    scale = usual * np.sqrt(inflation) + (unbounded - position) ** 2 * bend
    return np.array((blend[..., ERROR], usual, scale, inflation, position, blend[..., SAMPLES]))


def growth_of(ratios: Floats) -> Floats:
    """Of each knot's variance, given its ratio and the overall one. Worse predictors also miss the knot."""
    return np.maximum(ratios, np.maximum(ratios[..., -1:], 1))


def _solve(products: Floats, ridge: Floats, used: Mask) -> tuple[Floats, Floats, Floats]:
    """The inverse Gram matrices, the weights, and the variances that are left."""
    kept = np.concatenate((np.ones_like(used[..., :1]), used), -1)[:, :, None]
    both = kept[..., None] & kept[..., None, :]
    count = products[..., 0, :1] + 1e-6
    added = np.concatenate((np.zeros_like(ridge[..., :1]), ridge), -1)[:, :, None] * count + 1e-6
    diagonal = products.diagonal(0, -2, -1)
    added += 1e-6 * diagonal[..., :-1]  # more than the rounding of sums in float32
    inverse = np.linalg.inv(products[..., :-1, :-1] * both + added[..., None] * np.eye(TERMS - 1)) * both
    weights = (inverse @ products[..., :-1, -1:])[..., 0]
    left = diagonal[..., -1] - (weights * (products[..., :-1, -1] + added * weights)).sum(-1)
    return inverse, weights, np.maximum(left / count[..., 0], 1e-6)
