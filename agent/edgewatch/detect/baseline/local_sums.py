"""The sums behind each sensor's local regressions. A block waits to join them, in case it holds a fault.

A regression's terms are the constant, its predictors and its target, all standardised. A sample adds their
products to the two knots nearest to its position, by linear weights. A knot forgets only while it is visited.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, P, PerSensor, bounded, new_places, per_sensor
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
from edgewatch.detect.baseline.features import CLOCK, KINDS, NOTHING, ONE, TARGET, column, feature
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.tuning import KNOTS, PREDICTORS, Tuning

TERMS = PREDICTORS + 2
LEARNED, WAITING, FILLING = range(3)  # the stages of the sums
FARTHEST = 1e4  # standard deviations for which a feature can count, which keeps float32 finite


@dataclass
class LocalSums(PerSensor):
    kinds: Indices = per_sensor(NOTHING, 2, P, PREDICTORS, dtype=np.intp)  # of each view's predictors
    parents: Indices = per_sensor(CLOCK, 2, P, PREDICTORS, dtype=np.intp)  # their sensors
    origin: Floats = per_sensor(0.0, KINDS, P)  # a feature is standardised as (x - origin) × scale
    scale: Floats = per_sensor(0.0, KINDS, P)
    clock: Floats = field(
        default_factory=lambda: np.outer((0.0, 1.0), np.arange(KINDS) == ONE)
    )  # its origin and scale
    ridge: Floats = per_sensor(1.0, 2, P, PREDICTORS)
    rounding: Floats = per_sensor(0.0)  # the scale that a sensor's resolution alone would give
    first_knot: Floats = per_sensor(0.0, 2, P)  # in the target's standard deviations
    spacing: Floats = per_sensor(1.0, 2, P)
    products: Floats = per_sensor(0.0, 3, 2, P, KNOTS, TERMS, TERMS, dtype=np.float32)  # by stage
    errors: Floats = per_sensor(0.0, 3, 2, P, KNOTS, 2)  # samples, and their absolute errors before training

    @property
    def chosen(self) -> Mask:
        """Which places in the regressions hold a predictor."""
        return np.asarray((self.parents != CLOCK) | (self.kinds != NOTHING))

    def frame(self) -> tuple[Floats, Floats]:
        """The origin and the scale of every column."""
        origin, scale = (
            np.column_stack(pair).ravel() for pair in zip((self.origin, self.scale), self.clock, strict=True)
        )
        return origin, scale

    def columns(self, predictors: Indices | None = None) -> Indices:
        """The 2×p×TERMS columns of the regressions, or what they would be with other `predictors`."""
        p = len(self.rounding)
        columns = np.full((2, p, TERMS), column(ONE, CLOCK, p))
        columns[..., 1:-1] = column(self.kinds, self.parents, p) if predictors is None else predictors
        columns[..., -1] = column(TARGET[:, None], np.arange(p, dtype=np.intp), p)
        return columns

    def add(self, batch: Batch, usable: Mask, tuning: Tuning) -> None:
        """Add the batch's `usable` rows. Outliers in the target or the predictors get less weight."""
        notes = np.moveaxis(batch.notes, 0, -1)
        error = abs(notes[RESIDUAL]) / notes[SCALE]
        shares = np.maximum(1 - abs(notes[POSITION][:, :, None] - np.arange(KNOTS)[:, None]), 0)
        shares *= np.moveaxis(usable, 0, -1)[:, :, None]
        # An error says little of the usual one where the scale is mostly for a hole or for extrapolation.
        inflation = np.sqrt(notes[INFLATION])
        typical = (notes[USUAL_SCALE] * inflation * notes[HOURLY] / notes[SCALE]) ** 2
        size = np.minimum(abs(notes[RESIDUAL]) / inflation, 2 * tuning.robust * notes[USUAL_SCALE])
        self.errors[FILLING] += shares @ np.stack((typical, typical * size), -1)

        distance = (notes[INFLATION] - 1) / tuning.leverage * notes[SUPPORT]  # Mahalanobis, squared
        far = np.maximum(distance / (10 * PREDICTORS), 1)
        wrong = np.maximum(error / tuning.robust, 1)
        weights = shares / (far * wrong * np.maximum(wrong / tuning.robust, 1))[:, :, None]
        rows = standardised(batch.whole(), *self.frame())
        terms = rows.T[self.columns()]
        weighted = weights.astype(np.float32)[:, :, :, None] * terms[:, :, None]
        products = weighted.reshape(2, -1, KNOTS * TERMS, len(rows)) @ terms.swapaxes(2, 3)
        self.products[FILLING] += products.reshape(self.products.shape[1:])

    def discard(self, sensors: Mask, stage: int) -> None:
        """Keep the samples of these sensors from training, from this `stage` on."""
        self.products[stage:, :, sensors] = self.errors[stage:, :, sensors] = 0

    def commit(self, memory: float, fading: Floats) -> Floats:
        """Train on the waiting block, and return each sensor's samples in it.

        A knot forgets over `memory` samples spent at it, and all of a sensor's knots by its `fading` too.
        Errors are forgotten sooner than the products, since they describe a model that has moved on.
        """
        counts = self.products[WAITING, 0, :, :, 0, 0].sum(1)
        visits = self.errors[WAITING, ..., :1] / memory + (fading * (counts > 0))[:, None, None]
        for sums, keep in (self.products, np.exp(-visits)[..., None]), (self.errors, np.exp(-4 * visits)):
            sums[LEARNED] = sums[LEARNED] * keep + sums[WAITING]
            sums[WAITING], sums[FILLING] = sums[FILLING], 0
        self.products[LEARNED] *= abs(self.products[LEARNED]) > 1e-20  # denormal numbers are slow
        return np.asarray(counts)

    def restructure(self, site: Site, predictors: Indices, samples: float) -> None:
        """Go over to other `predictors`, and to the site's present means and spreads.

        What a new predictor would have been is inferred from the old terms, by the site's moments. A sensor
        without sums starts from those moments, as if from so many `samples`.
        """
        old, new = self.columns(), self.columns(predictors)
        origin, scale = self.frame()
        unit = site.scale.ravel() * (scale > 0)
        change = np.eye(TERMS) * (unit / np.where(scale > 0, scale, 1))[old][..., None]
        change[..., 0] += ((origin - site.mean.ravel()) * unit)[old]
        rest, other = (
            np.zeros_like(change),
            (old != new).any(2) | (unit[old] != site.scale.ravel()[old]).any(2),
        )
        slopes, rest[other] = _regress_terms(site, old[other], unit[old[other]] > 0, new[other])
        change[other] = slopes @ change[other]
        for stage in self.products:
            moved = change[:, :, None] @ stage @ change[:, :, None].swapaxes(3, 4)
            stage[:] = moved + stage[..., :1, :1] * rest[:, :, None]

        # Sums that the site's moments cannot convert, since the two disagree too much, start again too.
        squares = self.products[LEARNED].sum(2).diagonal(0, 2, 3)
        empty = ((self.scale == 0).any(0) | (squares > FARTHEST * squares[..., :1]).any((0, 2))) & site.known
        seed = site.correlation(new[:, empty])
        seed[..., 0, 0] = 1
        self.discard(empty, LEARNED)
        self.products[LEARNED][:, empty] = seed[:, :, None] * samples / KNOTS
        self.errors[LEARNED][:, empty] = 1
        self.errors[LEARNED, ..., 1][:, empty] = site.spread[TARGET, :-1][:, empty, None]

        self.kinds, self.parents = feature(predictors, site.size)
        self.origin, self.scale = site.mean[:, :-1].copy(), site.scale[:, :-1].copy()
        self.clock = np.array((site.mean[:, CLOCK], site.scale[:, CLOCK]))

    def place_knots(self, gate: Floats, reach: float) -> None:
        """Spread the knots over the values of `gate` · terms, and move the sums that are far from theirs."""
        sums = self.products[LEARNED].astype(float)
        weight = sums[..., 0, 0] + 1e-9
        turned = (sums @ gate[:, :, None, :, None])[..., 0]
        mean, square = turned[..., 0] / weight, (turned * gate[:, :, None]).sum(3) / weight
        shares = weight / weight.sum(2, keepdims=True)
        centre = (shares * mean).sum(2)
        spread = reach * np.sqrt(np.maximum((shares * square).sum(2) - centre**2, 1e-9))
        within = reach * np.sqrt(np.maximum(square - mean**2, 0)) / 2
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

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        places = new_places(source, self.parents)
        self.kinds[(places == NEW) & (self.parents != CLOCK)] = NOTHING
        self.parents = np.where(places == NEW, CLOCK, places)


def _regress_terms(site: Site, old: Indices, summed: Mask, new: Indices) -> tuple[Floats, Floats]:
    """The slopes of `new` terms on the `old` ones that were `summed`, and the covariance that they leave."""
    joint = site.correlation(np.concatenate((old, new), 1))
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
