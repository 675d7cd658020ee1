"""What a section's moments say: each feature's mean and spread, and how the sensors' innovations correlate.

A sensor's innovation is its step, less the forecast from its own previous value and the time of day.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask
from edgewatch.detect.baseline.features import (
    CLOCK,
    COSINE,
    KINDS,
    NOTHING,
    ONE,
    PREVIOUS,
    SINE,
    STEP,
    SUMMED,
    VALUE,
    column,
    feature,
)
from edgewatch.detect.baseline.section_sums import SectionSums
from edgewatch.detect.tuning import DAY, PREDICTORS
from edgewatch.graph.forest import Forest, chance, forest_lasso
from edgewatch.graph.solution import Solution

CONSTANT = 1e-24  # variance below which a feature has none


class Section:
    """Arrays of features have their layout, with the clock's column."""

    def __init__(self, sums: SectionSums, tick: float) -> None:
        self.size = p = len(sums.trained)
        moments = sums.moments.whole(p)
        self._graph: Solution | None = None
        self._covariance = moments.covariance
        self.samples: Floats = np.maximum(sums.weight, 1)
        self.daily: Mask = sums.trained * tick >= 2 * DAY  # long enough to tell a daily cycle from a trend

        mean = moments.mean.reshape(SUMMED, p + 1)
        self.mean: Floats = np.vstack((mean, mean[PREVIOUS] + mean[STEP]))
        everything = np.arange(KINDS * (p + 1), dtype=np.intp)
        variance = self.covariance(everything, everything).reshape(KINDS, p + 1).astype(float)
        self.known: Mask = variance[:, :-1].min(0) > CONSTANT  # the sensors that have varied
        varies = np.column_stack((np.tile(self.known, (KINDS, 1)), variance[:, CLOCK] > 1e-6))
        varies[[ONE, NOTHING], CLOCK] = False
        self.spread: Floats = np.sqrt(np.where(varies, variance, 0))
        self.scale: Floats = varies / np.where(varies, self.spread, 1)  # 1 / spread, or 0
        self.mean[[ONE, NOTHING], CLOCK], self.scale[ONE, CLOCK] = 0, 1

    def covariance(self, a: Indices, b: Indices) -> Floats:
        """Of the features in columns `a` and `b`, which are broadcast."""
        total = np.zeros(np.broadcast_shapes(a.shape, b.shape), np.float32)
        for rows, used_rows in self._terms(a):
            for columns, used_columns in self._terms(b):
                total += self._covariance[rows, columns] * (used_rows & used_columns)
        return total

    def correlation(self, columns: Indices) -> Floats:
        """Within each row of `columns`. Inferred moments can disagree, so it is made definite."""
        scale = (self.scale * (self.spread > 0)).ravel()[columns]
        both = scale[..., None] * scale[..., None, :]
        values, vectors = np.linalg.eigh(both * self.covariance(columns[..., None], columns[..., None, :]))
        return np.asarray((vectors * values.clip(0)[..., None, :]) @ vectors.swapaxes(-1, -2) * (both > 0))

    def correlations(self, columns: Indices) -> Floats:
        """Of the features in `columns` with all features."""
        (first, _), (second, used) = self._terms(columns)
        rows = self._covariance[first] + self._covariance[second] * used[:, None]
        rows = rows.reshape(len(columns), SUMMED, self.size + 1)
        rows = np.concatenate((rows, rows[:, [PREVIOUS]] + rows[:, [STEP]]), 1).reshape(len(columns), -1)
        scale = (self.scale * (self.spread > 0)).ravel().astype(np.float32)
        return np.asarray(np.clip(rows * scale * scale[columns, None], -1, 1))

    def _terms(self, columns: Indices) -> list[tuple[Indices, Mask]]:
        """The one or two summed columns that add up to each feature."""
        kind, sensor = feature(columns, self.size)
        first = column(np.where(kind == VALUE, PREVIOUS, kind), sensor, self.size)
        return [(first, np.ones(kind.shape, bool)), (column(STEP, sensor, self.size), kind == VALUE)]

    @property
    def independent(self) -> Floats:
        """How many independent samples lie behind each feature. A slow sensor's values have few."""
        roughness = np.minimum((self.spread[STEP] * self.scale[VALUE] / 2) ** 2, 1)
        shares = np.where(np.arange(KINDS)[:, None] == STEP, 1, roughness)
        shares[:, CLOCK] = 1
        return np.asarray(1 + shares * np.append(self.samples, self.samples.max(initial=1)))

    @cached_property
    def innovations(self) -> Innovations:
        p, own = self.size, np.arange(self.size, dtype=np.intp)
        inputs = column(np.array([PREVIOUS, SINE, COSINE]), np.where([1, 0, 0], own[:, None], CLOCK), p)
        used = np.column_stack([self.known, *[self.known & self.daily] * 2])
        gram = self._covariance[inputs[:, :, None], inputs[:, None]] * (used[:, :, None] & used[:, None])
        gram = gram + np.diag([0, 1e-3, 1e-3]) + np.eye(3) * ~used[:, None]  # a daily tick stops the clock
        steps = column(STEP, own, p)
        slopes = np.linalg.solve(gram, (self._covariance[steps[:, None], inputs] * used)[..., None])[..., 0]

        weights = slopes.astype(np.float32)
        rows = self._covariance[steps]
        for k in range(3):
            rows -= weights[:, [k]] * self._covariance[inputs[:, k]]
        joint = rows[:, steps]
        for k in range(3):
            joint -= rows[:, inputs[:, k]] * weights[:, k]
        variance = np.maximum(joint.diagonal(), 1e-6 * self.spread[STEP, :-1] ** 2).astype(float)
        scale = self.known / np.sqrt(np.where(self.known, variance, 1))
        joint *= scale.astype(np.float32)
        joint *= scale.astype(np.float32)[:, None]
        joint = np.clip((joint + joint.T) / 2, -1, 1)
        np.fill_diagonal(joint, 1)
        intercept = self.mean[STEP, :-1] - (self.mean.ravel()[inputs] * slopes).sum(1)
        return Innovations(intercept, slopes, scale, joint)

    @cached_property
    def reference(self) -> Floats:
        """The innovations' correlation, shrunk where it is faint: sampling noise would look like a change."""
        measured, noise = self.innovations.correlation, (4 / self.samples).astype(np.float32)
        return np.asarray(
            measured * np.maximum(1 - np.maximum(noise, noise[:, None]) / (measured**2 + 1e-9), 0)
        )

    @cached_property
    def peers(self) -> tuple[Indices, Floats]:
        return self.nearest(np.arange(self.size, dtype=np.intp), self.known)

    def nearest(self, sensors: Indices, usable: Mask) -> tuple[Indices, Floats]:
        """For each of `sensors`, the `usable` others with the most similar innovations, and how similar."""
        strength = np.zeros((len(sensors), max(self.size, PREDICTORS)), np.float32)
        strength[:, : self.size] = abs(self.reference[sensors]) * usable
        strength[np.arange(len(sensors)), sensors] = 0
        near = np.argpartition(-strength, PREDICTORS - 1)[:, :PREDICTORS]
        return near % self.size, np.take_along_axis(strength, near, 1)

    @cached_property
    def forest(self) -> Forest:
        return self._forest(self.size)

    def _forest(self, sensors: int) -> Forest:
        """The lasso's forest of the innovations, at a λ that chance passes once in a thousand sections."""
        bar = chance(sensors) / np.sqrt(self.samples[:sensors])
        return forest_lasso(self.innovations.correlation[:sensors, :sensors], np.minimum(bar, 1))

    def graph(self, sensors: int) -> Solution:
        """The lasso's solution on the forest of the first so many columns."""
        if self._graph is None:
            forest = self.forest if sensors == self.size else self._forest(sensors)
            self._graph = forest.solve(self.innovations.correlation[:sensors, :sensors])
        return self._graph

    def copies(self, resolution: Floats, sensors: Indices) -> Mask:
        """For each of `sensors`, those that are the same probe: their steps differ only by rounding."""
        rounding = (np.nan_to_num(resolution, posinf=0) * self.innovations.scale) ** 2 / 3
        rounding *= rounding < 0.05  # a switch moves in step with many sensors that are not its copies
        unexplained = 1 - self.innovations.correlation[sensors] ** 2
        return np.asarray(unexplained <= 1e-5 + rounding + rounding[sensors, None])


@dataclass(frozen=True)
class Innovations:
    intercept: Floats
    slopes: Floats  # p×3, on the previous value, and on the sine and cosine of the day
    scale: Floats  # 1 over the standard deviation, or 0 for a sensor that is not known
    correlation: Floats  # p×p
