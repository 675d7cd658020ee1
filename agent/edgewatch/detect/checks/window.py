"""Sums of products of some sensors' innovations, since some moment."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import NEW, TINY, Floats, Indices, P, PerSensor, new_places, per_sensor


@dataclass
class Window(PerSensor):
    sensors: Indices
    products: Floats
    present: Floats  # samples with each
    count: int
    # For every sensor of the site, the sums of its products with the culprit, and of their squares.
    outside: Floats = per_sensor(0.0, 2, P)

    def add(self, innovations: Floats) -> None:
        """Take rows of all sensors, in which 0 is a missing reading."""
        rows = innovations[:, self.sensors]
        self.products += rows.T @ rows
        self.present += np.count_nonzero(rows, 0)
        self.count += len(rows)

    def look_outside(self, innovations: Floats, culprit: int, chance: float) -> None:
        """Take in the sensor that moves most with the culprit, once its z-score is beyond `chance`."""
        products = innovations * innovations[:, [culprit]]
        self.outside += products.sum(0), (products * products).sum(0)
        z = abs(self.outside[0]) / np.sqrt(self.outside[1] + TINY)
        z[[culprit, *self.sensors]] = 0
        if z.max() > chance:
            self.sensors, self.outside[:] = np.append(self.sensors, z.argmax()), 0
            self.products, self.present = np.pad(self.products, (0, 1)), np.append(self.present, 0)

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        places = new_places(source, self.sensors)
        kept = np.flatnonzero(places != NEW)
        self.sensors, self.present = places[kept], self.present[kept]
        self.products = self.products[np.ix_(kept, kept)]
