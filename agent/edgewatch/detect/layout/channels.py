"""The ways in which sensors are compared, each without the time of day.

1. Their innovations.
2. Their changes over a lag, which show slower relations.
3. Their levels.
4. What one's regression leaves of its level, with the levels of the others: the predictors that it lacks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, strips
from edgewatch.detect.baseline.features import CLOCK, COSINE, LAG, LEVEL, ONE, PREVIOUS, SINE, STEP, VALUE
from edgewatch.detect.baseline.regressions import Regressions
from edgewatch.detect.layout.sketch import SUMS, Sketch

CHANNELS = 4


class Directions(NamedTuple):
    vectors: Floats  # p×SUMS, of length 1 or 0; their products are correlations
    looks: Floats  # the independent samples that each is worth


def channels(
    sketch: Sketch, regressions: Regressions, news: float
) -> Iterator[tuple[Directions, Directions]]:
    """For each channel, what is searched for and what it is compared with.

    `news` is the share of the sketch that has not been searched before.
    """
    basis = np.linalg.qr(sketch.clock[:, [ONE, SINE, COSINE]])[0].astype(np.float32)
    count, usable, lag = sketch.count, sketch.present, regressions.tuning.lag
    squares, fourths = sketch.powers
    busy = 3 * squares**2 / np.where(fourths > 0, fourths, 1)  # rare, large steps count once each

    def directions(
        channel: Callable[[Floats, slice], tuple[Floats, Floats]], residual: bool = False
    ) -> Directions:
        vectors, looks = np.empty((len(usable), SUMS), np.float32), np.empty(len(usable))
        for strip in strips(len(usable)):
            sums = _residuals(sketch, regressions, strip) if residual else sketch.sums[..., strip]
            sums = sums.transpose(1, 2, 0).copy()
            vectors[strip], looks[strip] = channel(sums - sums @ basis @ basis.T, strip)
            vectors[strip] = _unit(vectors[strip]) * usable[strip, None]
        return Directions(vectors, news * np.minimum(looks, min(count, SUMS)))

    def innovations(sums: Floats, strip: slice) -> tuple[Floats, Floats]:
        along = _unit(sums[PREVIOUS])
        return sums[STEP] - along * (along * sums[STEP]).sum(1, keepdims=True), busy[strip]

    def changes(sums: Floats, strip: slice) -> tuple[Floats, Floats]:
        return sums[PREVIOUS] - sums[LAG], np.minimum(busy[strip], count / (1.5 * lag))

    def levels(sums: Floats, strip: slice) -> tuple[Floats, Floats]:
        """A level is worth more looks the faster it turns."""
        pace = np.sqrt(_squares(sums[PREVIOUS] - sums[LAG]) / (_squares(sums[LAG]) + TINY))
        return sums[LAG], count * pace / (3 * lag)

    for channel in innovations, changes, levels:
        yield (found := directions(channel)), found
    yield directions(levels, residual=True), found


def _residuals(sketch: Sketch, regressions: Regressions, strip: slice) -> Floats:
    """The sums of some sensors, less what the levels of their predictors explain."""
    sums = regressions.sums
    kinds, parents = sums.kinds[LEVEL, strip], sums.parents[LEVEL, strip]
    weights = regressions.fit.weights[LEVEL, strip, 1:] * sums.scale[kinds, parents]
    weights = (weights * (parents != CLOCK) * (kinds != STEP)).astype(np.float32)
    left = sketch.sums[..., strip] * sums.scale[VALUE, strip].astype(np.float32)
    for parent, weight in zip(parents.T, weights.T, strict=True):
        left -= sketch.sums.take(parent, 2) * weight
    return np.asarray(left)


def _squares(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors, dtype=float))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(_squares(vectors) + TINY).astype(np.float32)[:, None])
