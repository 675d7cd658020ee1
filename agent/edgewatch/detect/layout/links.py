"""For each sensor, the few others that it may be related to, with the evidence from all rounds."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import (
    NEW,
    TINY,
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
from edgewatch.detect.layout.channels import CHANNELS, Directions
from edgewatch.graph.forest import chance

KEPT = 3  # candidates in each channel within a sensor's own section, and as many outside it
FADING = 0.9  # of the evidence, with each round
USEFUL = 0.2  # correlation below which a relation is not worth a move
CHUNK = 32  # sensors that are compared with all others at once


@dataclass
class Links(PerSensor):
    """A correlation r over n looks gives atanh(r), which has the variance 1/n if the two are not related."""

    near: Indices = per_sensor(NEW, CHANNELS, P, 2 * KEPT, dtype=np.intp)
    # Over the rounds, with fading weights w: Σ w n atanh(r), Σ w n, and the variance Σ w² n of the first.
    sums: Floats = per_sensor(0.0, 3, CHANNELS, P, 2 * KEPT, dtype=np.float32)

    def search(
        self, channel: int, sensors: Indices, sought: Directions, among: Directions, home: Indices
    ) -> None:
        """Compare some sensors with all others, in one channel of a round's sketch."""
        for strip in strips(len(sensors), CHUNK):
            own = sensors[strip]
            correlations = sought.vectors[own] @ among.vectors.T
            correlations[np.arange(len(own)), own] = 0
            self._update(channel, own, correlations, (sought.looks, among.looks), home[own, None] == home)

    def _update(
        self, channel: int, own: Indices, correlations: Floats, looks: tuple[Floats, Floats], inside: Mask
    ) -> None:
        rows, old = np.arange(len(own))[:, None], self.near[channel, own]
        strength = abs(correlations)
        strength[rows, np.where(old == NEW, own[:, None], old)] = 0
        near = np.hstack((old, _highest(strength * inside), _highest(strength * ~inside)))
        found = correlations[rows, near]
        n = (looks[0][own, None] + looks[1][near]) / 2 * (near != NEW) * (found != 0)
        sums = np.array((n * np.arctanh(bounded(found, 0.999)), n, n))
        fading = np.where(n[:, : old.shape[1]] > 0, FADING, 1) ** np.array([1, 1, 2])[:, None, None]
        sums[..., : old.shape[1]] += fading * self.sums[:, channel, own]
        z, within = abs(sums[0]) / np.sqrt(sums[2] + TINY), inside[rows, near]
        kept = np.hstack((_highest(z * within), _highest(z * ~within)))
        self.near[channel, own] = np.where(kept == NEW, NEW, near[rows, kept])
        self.sums[:, channel, own] = sums[:, rows, kept] * (kept != NEW)

    def confirmed(self, home: Indices) -> tuple[Indices, Floats]:
        """The ends (2×links) of those that count, and their z-scores.

        One within a section causes no move, so it need only be rare among one sensor's pairs.
        """
        inside = home[self.near] == home[:, None]
        z = _z_scores(self.sums)
        sure = z > np.where(inside, chance(math.sqrt(len(home))), chance(len(home)))
        return np.array((np.nonzero(sure)[1], self.near[sure])), z[sure]

    def lead_outside(self, sensor: int, home: Indices) -> bool:
        """Whether a sensor is related to one in another section."""
        sure = _z_scores(self.sums[:, :, sensor]) > chance(len(home))
        return bool((home[self.near[:, sensor][sure]] != home[sensor]).any())

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        self.near = new_places(source, self.near)
        self.sums *= self.near != NEW


def _z_scores(sums: Floats) -> Floats:
    """Of the links that are strong enough to be of use, and 0 for the others."""
    total, looks, variance = sums
    return np.asarray(abs(total) / np.sqrt(variance + TINY) * (abs(total) > USEFUL * looks))


def _highest(values: Floats) -> Indices:
    """The places of the KEPT highest values in each row, or NEW for those that are 0. It overwrites them."""
    rows, places = np.arange(len(values)), np.zeros((KEPT, len(values)), np.intp)
    for each in places:
        best = values.argmax(1)
        each[:], values[rows, best] = np.where(values[rows, best] > 0, best, NEW), 0
    return places.T
