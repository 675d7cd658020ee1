"""The sums behind each sensor's local regressions. A block waits to join them, in case it holds a fault.

A regression's terms are the constant, its predictors and its target, all standardised. A sample adds their
products to the two knots nearest to its position, by linear weights. A knot forgets only while it is visited.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgewatch.detect.arrays import (
    NEW,
    Floats,
    Indices,
    Mask,
    P,
    PerSensor,
    bounded,
    new_places,
    per_sensor,
    strips,
)
from edgewatch.detect.baseline.batch import (
    HOURLY,
    INFLATION,
    POSITION,
    RESIDUAL,
    SCALE,
    SUPPORT,
    USUAL_SCALE,
    Batch,
)
from edgewatch.detect.baseline.features import (
    CLOCK,
    COSINE,
    KINDS,
    NOTHING,
    ONE,
    SINE,
    TARGET,
    column,
    feature,
)
from edgewatch.detect.baseline.section import Section
from edgewatch.detect.tuning import KNOTS, PREDICTORS, Tuning

TERMS = PREDICTORS + 2
LEARNED, WAITING, FILLING = range(3)  # the stages of the sums
FARTHEST = 1e4  # standard deviations for which a feature can count, which keeps float32 finite
CLOCK_SCALE = np.zeros(KINDS)  # standardises the clock's column, whose origin is 0
CLOCK_SCALE[[SINE, COSINE, ONE]] = 2**0.5, 2**0.5, 1
# Products are symmetric, so only the lower triangle is kept. Its first entry counts the samples.
LOWER = np.tril_indices(TERMS)
ENTRIES = len(LOWER[0])
PLACES = np.zeros((TERMS, TERMS), np.intp)
PLACES[LOWER] = PLACES[LOWER[::-1]] = range(ENTRIES)
DIAGONAL = PLACES.diagonal()
ROWS = [slice(PLACES[term, 0], PLACES[term, term] + 1) for term in range(TERMS)]


@dataclass
class LocalSums(PerSensor):
    kinds: Indices = per_sensor(NOTHING, 2, P, PREDICTORS, dtype=np.intp)  # of each view's predictors
    parents: Indices = per_sensor(CLOCK, 2, P, PREDICTORS, dtype=np.intp)  # their sensors
    origin: Floats = per_sensor(0.0, KINDS, P)  # a feature is standardised as (x - origin) × scale
    scale: Floats = per_sensor(0.0, KINDS, P)
    ridge: Floats = per_sensor(1.0, 2, P, PREDICTORS)
    rounding: Floats = per_sensor(0.0)  # the scale that a sensor's resolution alone would give
    first_knot: Floats = per_sensor(0.0, 2, P)  # in the target's standard deviations
    spacing: Floats = per_sensor(1.0, 2, P)
    # The products, by stage.
    learned: Floats = per_sensor(0.0, 2, P, KNOTS, ENTRIES, dtype=np.float32)
    waiting: Floats = per_sensor(0.0, 2, P, KNOTS, ENTRIES, dtype=np.float32)
    filling: Floats = per_sensor(0.0, 2, P, KNOTS, ENTRIES, dtype=np.float32)
    errors: Floats = per_sensor(
        0.0, 3, 2, P, KNOTS, 2, dtype=np.float32
    )  # samples, and their absolute errors

    @property
    def products(self) -> tuple[Floats, Floats, Floats]:
        return self.learned, self.waiting, self.filling

    def chosen(self, sensors: Indices | slice = slice(None)) -> Mask:
        """Which places in the regressions hold a predictor."""
        return np.asarray((self.parents[:, sensors] != CLOCK) | (self.kinds[:, sensors] != NOTHING))

    def frame(self) -> tuple[Floats, Floats]:
        """The origin and the scale of every column."""
        origin = np.column_stack((self.origin, np.zeros(KINDS)))
        return origin.ravel(), np.column_stack((self.scale, CLOCK_SCALE)).ravel()

    def columns(self, sensors: Indices | None = None) -> Indices:
        """The 2×sensors×TERMS columns of the regressions of some sensors, or of all."""
        p = len(self.rounding)
        sensors = np.arange(p, dtype=np.intp) if sensors is None else sensors
        columns = np.full((2, len(sensors), TERMS), column(ONE, CLOCK, p))
        columns[..., 1:-1] = column(self.kinds[:, sensors], self.parents[:, sensors], p)
        columns[..., -1] = column(TARGET[:, None], sensors, p)
        return columns

    def add(self, batch: Batch, usable: Mask, columns: Indices, tuning: Tuning) -> None:
        """Add the batch's `usable` rows. Outliers in the target or the predictors get less weight."""
        features = standardised(batch.whole(), *self.frame()).T.copy()
        for strip in strips(len(self.rounding)):
            notes, terms = (
                batch.notes[..., strip].transpose(1, 2, 3, 0).copy(),
                features.take(columns[:, strip].transpose(2, 0, 1), 0),
            )
            self._add(strip, notes, terms, usable[..., strip].transpose(1, 2, 0), tuning)

    def _add(self, strip: slice, notes: Floats, terms: Floats, usable: Mask, tuning: Tuning) -> None:
        """The arrays end in the batch's rows."""
        error = abs(notes[RESIDUAL]) / notes[SCALE]
        shares = np.maximum(
            1 - abs(notes[POSITION][:, :, None] - np.arange(KNOTS, dtype=np.float32)[:, None]), 0
        )
        shares *= usable[:, :, None]
        # An error says little of the usual one where the scale is mostly for a hole or for extrapolation.
        inflation = np.sqrt(notes[INFLATION])
        typical = (notes[USUAL_SCALE] * inflation * notes[HOURLY] / notes[SCALE]) ** 2
        size = np.minimum(abs(notes[RESIDUAL]) / inflation, 2 * tuning.robust * notes[USUAL_SCALE])
        self.errors[FILLING, :, strip] += shares @ np.stack((typical, typical * size), -1)

        distance = (notes[INFLATION] - 1) / tuning.leverage * notes[SUPPORT]  # Mahalanobis, squared
        far = np.maximum(distance / (10 * PREDICTORS), 1)
        wrong = np.maximum(error / tuning.robust, 1)
        weights = shares / (far * wrong * np.maximum(wrong / tuning.robust, 1))[:, :, None]
        products = np.empty((ENTRIES, *terms.shape[1:]), np.float32)
        for term, row in enumerate(ROWS):
            np.multiply(terms[term], terms[: term + 1], out=products[row])
        self.filling[:, strip] += weights @ products.transpose(1, 2, 3, 0)

    def discard(self, sensors: Mask, stage: int) -> None:
        """Keep the samples of these sensors from training, from this `stage` on."""
        for sums in *self.products[stage:], *self.errors[stage:]:
            sums[:, sensors] = 0

    def commit(self, sensors: Indices, memory: Indices | Floats, fading: Floats) -> Mask:
        """Train these sensors on the waiting block. Returns those of all that had samples in it.

        A knot forgets over `memory` samples spent at it, and all of a sensor's knots by its `fading` too.
        Errors are forgotten sooner than the products, since they describe a model that has moved on.
        """
        trained = np.zeros(len(memory), bool)
        for strip in strips(len(sensors)):
            own = sensors[strip]
            waiting, errors = self.waiting[:, own], self.errors[:, :, own]
            trained[own] = waiting[0, :, :, 0].sum(1) > 0
            visits = (
                errors[WAITING, ..., :1] / memory[own, None, None]
                + (fading[own] * trained[own])[:, None, None]
            )
            errors[LEARNED] = errors[LEARNED] * np.exp(-4 * visits) + errors[WAITING]
            errors[WAITING], errors[FILLING] = errors[FILLING], 0
            learned = self.learned[:, own] * np.exp(-visits, dtype=np.float32) + waiting
            self.learned[:, own] = learned * (abs(learned) > 1e-20)  # denormal numbers are slow
            self.waiting[:, own], self.filling[:, own], self.errors[:, :, own] = (
                self.filling[:, own],
                0,
                errors,
            )
        return trained

    def restructure(self, section: Section, predictors: Indices, samples: float) -> None:
        """Go over to other `predictors`, and to the section's present means and spreads.

        What a new predictor would have been is inferred from the old terms, by the section's moments. A
        sensor without sums starts from those moments, as if from so many `samples`.
        """
        old, (origin, scale) = self.columns(), self.frame()
        unseen = (self.scale == 0).any(0)
        self.kinds, self.parents = feature(predictors, section.size)
        self.origin, self.scale = section.mean[:, :-1].copy(), section.scale[:, :-1].copy()
        new, mean, whole = self.columns(), section.mean.ravel(), section.scale.ravel()

        # Terms are standardised by the section's moments, regressed there, and put into the new frame.
        unit = whole * (scale > 0)
        change, back = (
            _reframing(old, (origin, scale), (mean, unit)),
            _reframing(new, (mean, whole), self.frame()),
        )
        rest, other = np.zeros_like(change), ((old != new) | (unit != whole)[old]).any(2)
        slopes, rest[other] = _regress_terms(section, old[other], unit[old[other]] > 0, new[other])
        change[other] = slopes @ change[other]
        change, rest = (back @ change)[:, :, None], _transformed(rest, back)[:, :, None]
        for stage in self.products:
            stage[:] = _transformed(square(stage), change) + stage[..., :1] * rest

        # Sums that the section's moments cannot convert, since they disagree too much, start again too.
        squares = self.learned.sum(2)[..., DIAGONAL]
        empty = (unseen | (squares > FARTHEST * squares[..., :1]).any((0, 2))) & section.known
        seed = section.correlation(new[:, empty])
        seed[..., 0, 0] = 1
        self.discard(empty, LEARNED)
        self.learned[:, empty] = _transformed(seed, back[:, empty])[:, :, None] * samples / KNOTS
        self.errors[LEARNED][:, empty] = 1
        self.errors[LEARNED, ..., 1][:, empty] = section.spread[TARGET, :-1][:, empty, None]

    def place_knots(self, gate: Floats, reach: float) -> None:
        """Spread the knots over the values of `gate` · inputs, and move the sums that are far from theirs."""
        sums = square(self.learned).astype(float)
        weight = sums[..., 0, 0] + 1e-9
        turned = (sums[..., :-1, :-1] @ gate[:, :, None, :, None])[..., 0]
        mean, power = turned[..., 0] / weight, (turned * gate[:, :, None]).sum(3) / weight
        shares = weight / weight.sum(2, keepdims=True)
        centre = (shares * mean).sum(2)
        spread = reach * np.sqrt(np.maximum((shares * power).sum(2) - centre**2, 1e-9))
        within = reach * np.sqrt(np.maximum(power - mean**2, 0)) / 2
        self.first_knot = np.maximum((mean - within).min(2), centre - spread)
        last_knot = np.minimum((mean + within).max(2), centre + spread)
        self.spacing = np.maximum(last_knot - self.first_knot, 1e-3) / (KNOTS - 1)

        knots = np.arange(KNOTS)
        position = np.clip((mean - self.first_knot[..., None]) / self.spacing[..., None], 0, KNOTS - 1)
        # Each move blurs the knots, so small ones are left out.
        moved = (shares * abs(position - knots)).sum(2) > 1 / 3
        mixing = np.maximum(1 - abs(position[moved][:, None] - knots[:, None]), 0)
        for stage in *self.products, *self.errors:
            chosen = stage[moved]
            stage[moved] = np.einsum("nij,nj...->ni...", mixing, chosen)

    def widen(self, sensors: Indices, before: Floats, after: Floats) -> Floats:
        """Widen the scales of regressions that leave more variance than they did. Returns its growth."""
        growth = growth_of(np.divide(after, before, out=np.ones_like(after), where=before > 0))
        self.errors[..., 1][:, :, sensors] *= np.sqrt(growth[..., :-1])
        return growth[..., -1]

    def cut(self, places: Mask) -> None:
        """Empty these places for predictors."""
        self.kinds[places], self.parents[places] = NOTHING, CLOCK

    def put(self, sensors: Indices, part: Self) -> None:
        super().put(sensors, part)
        self.parents[:, sensors] = np.append(sensors, CLOCK)[part.parents]

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        gone, self.parents = self.parents != CLOCK, new_places(source, self.parents)
        self.cut(gone & (self.parents == NEW))


def growth_of(ratios: Floats) -> Floats:
    """Of each knot's variance, given its ratio and the overall one. Worse predictors also miss the knot."""
    return np.maximum(ratios, np.maximum(ratios[..., -1:], 1))


def square(products: Floats) -> Floats:
    """The whole matrices."""
    return products.take(PLACES, -1)


def _transformed(products: Floats, change: Floats) -> Floats:
    """The lower triangles of square `products`, had their terms been multiplied by `change`."""
    return np.asarray((change @ products @ change.swapaxes(-1, -2))[..., LOWER[0], LOWER[1]])


def _reframing(columns: Indices, old: tuple[Floats, Floats], new: tuple[Floats, Floats]) -> Floats:
    """The matrices that take terms from one origin and scale to another."""
    change = np.eye(TERMS) * (new[1] / np.where(old[1] > 0, old[1], np.inf))[columns][..., None]
    change[..., 0] += ((old[0] - new[0]) * new[1] * (old[1] > 0))[columns]
    return np.asarray(change)


def _regress_terms(section: Section, old: Indices, summed: Mask, new: Indices) -> tuple[Floats, Floats]:
    """The slopes of `new` terms on the `old` ones that were `summed`, and the covariance that they leave."""
    joint = section.correlation(np.concatenate((old, new), 1))
    gram = joint[:, :TERMS, :TERMS] * summed[:, None] * summed[..., None]
    cross = joint[:, :TERMS, TERMS:] * summed[..., None]
    slopes = np.linalg.solve(gram + 1e-4 * np.eye(TERMS), cross).swapaxes(1, 2)
    same = (new[..., None] == old[:, None]) & summed[:, None]
    inferred = ~same.any(2, keepdims=True)
    rest = (joint[:, TERMS:, TERMS:] - slopes @ cross) * inferred * inferred.swapaxes(1, 2)
    return np.where(inferred, slopes, same), rest


def standardised(features: Floats, origin: Floats, scale: Floats) -> Floats:
    """A sample's features, or those of several, as joined rows in float32."""
    joined = features.reshape(*features.shape[:-2], -1)
    return bounded((joined - origin) * scale, FARTHEST).astype(np.float32)
