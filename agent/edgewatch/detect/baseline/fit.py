"""The local regressions, solved: from a sample to each residual and how large it should be."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, Indices, Mask, P, PerSensor, bounded, per_sensor, strips
from edgewatch.detect.baseline.features import KINDS, MOTION, TARGET
from edgewatch.detect.baseline.local_sums import (
    DIAGONAL,
    ENTRIES,
    FARTHEST,
    LEARNED,
    LOWER,
    PLACES,
    ROWS,
    TERMS,
    LocalSums,
    growth_of,
    standardised,
)
from edgewatch.detect.tuning import KNOTS, PREDICTORS, Tuning

INPUTS = TERMS - 1  # the constant and the predictors
# A knot is a matrix on the inputs. Its first columns are the quadratic form of 1 + leverage; these follow.
PREDICTION, MEAN_ERROR, SAMPLES = range(INPUTS, INPUTS + 3)
KNOT = INPUTS, INPUTS + 3  # its shape
FIRST, LAST = np.float32(0), np.float32(KNOTS - 1.001)  # positions
LEAST = np.float32(0.25)  # inflation
ONES = np.ones(INPUTS, np.float32)  # a product with it is the quickest way to sum so short an axis
GATHERED = 512  # regressions whose knots are copied at once, so that the copy stays in the cache
BOTH = np.arange(2)  # the knots on either side of a position


@dataclass
class Fit(PerSensor):
    """Both views of some sensors. Its `frame` and `columns` are those of the whole site's features."""

    frame: tuple[Floats, Floats] = field(default_factory=lambda: (np.zeros(KINDS), np.zeros(KINDS)))
    columns: Indices = per_sensor(0, 2, P, TERMS, dtype=np.intp)
    used: Mask = per_sensor(False, 2, P, PREDICTORS)
    unit: Floats = per_sensor(
        0.0, 2, P, dtype=np.float32
    )  # the target's standard deviation; 0 without a model
    weights: Floats = per_sensor(0.0, 2, P, INPUTS)  # of the overall regression
    variance: Floats = per_sensor(1.0, 2, P, KNOTS + 1)  # that each knot leaves, and the overall regression
    lost: Floats = per_sensor(0.0, 2, P)  # the share of the latter that missing predictors explained
    position: Floats = per_sensor(0.0, 2, P, INPUTS, dtype=np.float32)  # times the inputs, among the knots
    bend: Floats = per_sensor(0.0, 2, P, dtype=np.float32)
    knots: Floats = per_sensor(0.0, 2, P, KNOTS, *KNOT, dtype=np.float32)

    @classmethod
    def solve(cls, sums: LocalSums, sensors: Indices, believed: Mask, tuning: Tuning) -> Fit:
        """The regressions of `sensors`, on the predictors that are `believed` (2×sensors×PREDICTORS)."""
        frame, columns, chosen = sums.frame(), sums.columns(sensors), sums.chosen(sensors)
        used, unit = chosen & believed, _units(sums, sensors)
        products, ridge = _products(sums, sensors, tuning), sums.ridge[:, sensors]
        swept, variance = _solve(products, ridge, used)
        weights, variance = _weights(swept), np.moveaxis(variance, 0, -1)
        position = gate(weights) - np.eye(INPUTS)[0] * sums.first_knot[:, sensors, None]
        position /= sums.spacing[:, sensors, None]
        bend = tuning.extrapolation * sums.spacing[:, sensors] ** 2 * unit

        count, total = np.moveaxis(sums.errors[LEARNED][:, sensors].astype(float), -1, 0)
        mean = total.sum(2, keepdims=True) / (count.sum(2, keepdims=True) + TINY)
        local = (total + TERMS * mean) / (count + TERMS)
        least = np.hypot(tuning.least_scale * mean, sums.rounding[sensors, None])
        errors, lost = np.hypot(local, least), np.zeros(unit.shape)
        if (lacking := (chosen & ~believed).any(2)).any():
            full = _solve(products[:, :, lacking], ridge[lacking], chosen[lacking])[1].T
            growth = growth_of(variance[lacking] / full)
            errors[lacking] *= np.sqrt(growth[:, :-1])
            lost[lacking] = 1 - 1 / growth[:, -1]

        # The leverage is relative to its mean, so that the mean error means the same at any age.
        samples = np.moveaxis(products[0, :-1], 0, -1)
        typical = 1 + tuning.leverage * (used.sum(2) + 1) * (KNOTS / 2) / (samples.sum(2) + 1)
        swept[:-TERMS] *= -tuning.leverage / typical
        knots = np.zeros((2, len(sensors), KNOTS, *KNOT), np.float32)
        knots[..., :TERMS] = (
            swept[:, :-1].T.swapaxes(0, 1).astype(np.float32, order="C").take(PLACES[:-1], -1)
        )
        knots[..., 0, 0] += 1 / typical[..., None]
        knots[..., 0, MEAN_ERROR] = errors + 1e-6 * unit[..., None] + (unit == 0)[..., None]
        knots[..., 0, SAMPLES] = samples * typical[..., None]
        unit, position, bend = (each.astype(np.float32) for each in (unit, position, bend))
        return cls(frame, columns, used, unit, weights, variance, lost, position, bend, knots)

    def compare(self, features: Floats) -> Floats:
        """The batch's notes on a sample, or on several: 6×...×2×sensors."""
        terms = standardised(features, *self.frame).take(self.columns, -1)
        return evaluate(terms, self.position, self.bend, self.unit, self.knots)

    def uncertainty(self, deviations: Floats) -> Floats:
        """The most that errors of these sizes in the features can add to each residual."""
        standard = (deviations.ravel() * self.frame[1]).take(self.columns[..., :-1])
        return np.asarray(np.einsum("...i,...i", abs(self.weights), standard) * self.unit)

    def overall_residuals(self, features: Floats, view: int, sensors: list[int]) -> Floats:
        """Of some overall regressions on rows of features, in their own standard deviations."""
        columns, (origin, scale) = self.columns[view, sensors], self.frame
        terms = bounded(
            (features.reshape(len(features), -1)[:, columns] - origin[columns]) * scale[columns], FARTHEST
        )
        residuals = terms[..., -1] - (terms[..., :-1] * self.weights[view, sensors]).sum(-1)
        return np.asarray(residuals / np.sqrt(self.variance[view, sensors, -1]))


def evaluate(terms: Floats, gates: Floats, bend: Floats, unit: Floats, knots: Floats) -> Floats:
    """The notes of solved regressions on their standardised `terms`. `gates` · inputs is the position."""
    inputs = np.ascontiguousarray(terms[..., :-1])
    unbounded = (inputs * gates) @ ONES
    position = np.minimum(np.maximum(unbounded, FIRST), LAST)
    share, below = np.modf(position)
    first = np.arange(0, bend.size * KNOTS, KNOTS).reshape(bend.shape) + below.astype(np.intp)
    upper, knots = inputs * share[..., None], knots.reshape(-1, *KNOT)
    weights = np.concatenate((inputs - upper, upper), -1).reshape(-1, 1, 2 * INPUTS)
    around, blend = first.reshape(-1, 1) + BOTH, np.empty((first.size, 1, KNOT[1]), np.float32)
    for strip in strips(first.size, GATHERED):
        np.matmul(
            weights[strip], knots.take(around[strip], 0).reshape(-1, 2 * INPUTS, KNOT[1]), out=blend[strip]
        )
    blend = blend.reshape(*first.shape, -1)
    usual, inflation = blend[..., MEAN_ERROR], np.maximum((blend[..., :INPUTS] * inputs) @ ONES, LEAST)
    scale = usual * np.sqrt(inflation) + (unbounded - position) ** 2 * bend
    residual = (terms[..., -1] - blend[..., PREDICTION]) * unit
    return np.array((residual, usual, scale, inflation, position, blend[..., SAMPLES]))


def gate(weights: Floats) -> Floats:
    """What places a sample among the knots: a value's overall prediction, and a step's previous value."""
    gates = weights.copy()
    gates[MOTION] = np.eye(INPUTS)[1]
    return gates


def whole(sums: LocalSums, sensors: Indices, tuning: Tuning) -> tuple[Floats, Floats]:
    """On all predictors: the overall weights, and the variances that are left, in the sensors' own units."""
    products = _products(sums, sensors, tuning)
    swept, variance = _solve(products, sums.ridge[:, sensors], sums.chosen(sensors))
    return _weights(swept), np.moveaxis(variance * _units(sums, sensors) ** 2, 0, -1)


def _weights(swept: Floats) -> Floats:
    """Of the overall regressions."""
    return np.asarray(np.moveaxis(swept[PLACES[-1, :-1], -1], 0, -1))


def _units(sums: LocalSums, sensors: Indices) -> Floats:
    scale = sums.scale[:, sensors][TARGET]
    return 1 / np.where(scale, scale, np.inf)


def _products(sums: LocalSums, sensors: Indices, tuning: Tuning) -> Floats:
    """Of each knot, with the overall ones as a prior, and then the overall ones: ENTRIES×knots×2×sensors."""
    products = np.empty((ENTRIES, KNOTS + 1, 2, len(sensors)))
    products[:, :-1] = sums.learned[:, sensors].transpose(3, 2, 0, 1)
    overall = products[:, :-1].sum(1)
    products[:, -1] = overall / (overall[0] + TINY)
    products[:, :-1] += tuning.prior * products[:, -1:]
    return products


def _solve(products: Floats, ridge: Floats, used: Mask) -> tuple[Floats, Floats]:
    """Sweep each matrix on its `used` inputs. Returns the swept matrices, and the variances that are left.

    The rows of the inputs then hold minus the inverse Gram matrix, and the target's row the weights. All
    matrices are swept at once, which takes a third of the time that inverting each one does.
    """
    count, kept = products[0] + 1e-6, np.ones((TERMS, 1, *used.shape[:-1]))
    kept[1:-1, 0] = np.moveaxis(used, -1, 0)
    added = 1e-6 + 1e-6 * products[DIAGONAL[:-1]]  # more than the rounding of sums in float32
    added[1:] += np.moveaxis(ridge, -1, 0)[:, None] * count
    swept = products.copy()
    swept[DIAGONAL[:-1]] += added
    swept *= kept[LOWER[0]] * kept[LOWER[1]]
    for k in np.flatnonzero(kept[:-1].reshape(INPUTS, used.size // PREDICTORS).any(1)):
        row = swept[PLACES[k]]
        pivot = kept[k] / (row[k] + (1 - kept[k]))
        scaled = row * pivot
        for term, entries in enumerate(ROWS):
            swept[entries] -= row[term] * scaled[: term + 1]
        scaled[k] = -pivot
        swept[PLACES[k]] = scaled
    weights = swept[PLACES[-1, :-1]]
    return swept, np.maximum((swept[-1] - (added * weights * weights).sum(0)) / count, 1e-6)
