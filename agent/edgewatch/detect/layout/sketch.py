"""A few hundred sums of each feature with random signs, whose products estimate every covariance.

This is a count sketch: sample t is added to sum t mod SUMS. It covers one *round* of samples.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, Indices, Mask, P, PerSensor, per_sensor, strips
from edgewatch.detect.baseline.features import CLOCK, COSINE, LAG, ONE, PREVIOUS, SINE, STEP, SUMMED
from edgewatch.detect.tuning import BATCH
from edgewatch.graph.covariance import RunningCovariance

SUMS = 16 * BATCH  # an estimate is as good as one from so many independent samples
# Sensors are compared in three channels: their innovations, their changes over a lag, and their levels.
CHANNELS = 3
INNOVATION, CHANGE = 0, 1


@dataclass
class Sketch(PerSensor):
    count: int = 0  # samples
    sums: Floats = per_sensor(0.0, SUMS, SUMMED, P, dtype=np.float32)  # of the features less their origin
    clock: Floats = field(default_factory=lambda: np.zeros((SUMS, SUMMED)))  # the same, with no origin
    origin: Floats = per_sensor(0.0, SUMMED, P)
    total: Floats = per_sensor(0.0, SUMMED, P)
    clock_total: Floats = field(default_factory=lambda: np.zeros(SUMMED))
    powers: Floats = per_sensor(0.0, 2, P)  # the sums of the steps' squares and of their fourth powers
    present: Mask = per_sensor(False)  # since the round began

    def clear(self) -> None:
        self.count = self.sums[:] = self.clock[:] = self.total[:] = self.clock_total[:] = self.powers[:] = 0

    def add(self, features: Floats, present: Mask) -> None:
        """Take a batch of features, with the clock's column."""
        rows, clock = features[:, :SUMMED, :CLOCK], features[:, :SUMMED, CLOCK]
        if not self.count:
            self.origin, self.present = rows[0].copy(), present.copy()
        self.present &= present
        squares, rows = rows[:, STEP] ** 2, rows - self.origin
        signs = np.array(Random(self.count + clock.sum()).choices((-1, 1), k=BATCH))[:, None]
        places = slice(self.count % SUMS, self.count % SUMS + BATCH)
        self.sums[places] += rows * signs[..., None]
        self.clock[places] += clock * signs
        self.total += rows.sum(0)
        self.clock_total += clock.sum(0)
        self.powers += squares.sum(0), (squares * squares).sum(0)
        self.count += BATCH

    def moments(self, sensors: Indices) -> RunningCovariance:
        """Of these sensors' features and the clock's, in the columns of a section's moments."""
        mean = np.column_stack((self.total[:, sensors], self.clock_total)) / self.count
        sums = np.concatenate((self.sums[..., sensors], self.clock[..., None]), 2)
        centred = (sums - self.clock[:, ONE, None, None] * mean).reshape(SUMS, -1)
        covariance = (centred.T @ centred / self.count).astype(np.float32)
        mean[:, :CLOCK] += self.origin[:, sensors]
        return RunningCovariance(mean.ravel(), covariance, np.full((1, 1), min(self.count, SUMS), np.float32))

    def directions(self, channel: int, lag: float) -> tuple[Floats, Floats]:
        """Unit vectors (p×SUMS) whose products are correlations, and the looks behind each.

        The time of day is taken out. A look is worth one independent sample: rare, large steps count for as
        many as there are of them, and a level by how fast it turns.
        """
        basis = np.linalg.qr(self.clock[:, [ONE, SINE, COSINE]])[0].astype(np.float32)
        vectors = np.empty((len(self.present), SUMS), np.float32)
        looks = 3 * self.powers[0] ** 2 / (self.powers[1] + TINY)
        for strip in strips(len(vectors)):
            sums = self.sums[..., strip].transpose(1, 2, 0).copy()
            previous, step, level = (sums - sums @ basis @ basis.T)[[PREVIOUS, STEP, LAG]]
            if channel == INNOVATION:
                along = _unit(previous)
                vectors[strip] = _unit(step - along * (along * step).sum(1, keepdims=True))
            elif channel == CHANGE:
                vectors[strip] = _unit(previous - level)
                looks[strip] = np.minimum(looks[strip], self.count / (1.5 * lag))
            else:
                vectors[strip] = _unit(level)
                pace = np.sqrt(_squares(previous - level) / (_squares(level) + TINY))
                looks[strip] = self.count * pace / (3 * lag)
        return vectors, np.minimum(looks, min(self.count, SUMS))


def _squares(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors, dtype=float))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(_squares(vectors) + TINY).astype(np.float32)[:, None])
