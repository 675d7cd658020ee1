"""Sums of products of some sensors' innovations, since some moment."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, PerSensor, new_places


@dataclass
class Window(PerSensor):
    sensors: Indices
    products: Floats
    present: Floats  # samples with each sensor
    count: int

    def add(self, innovations: Floats) -> None:
        """Take rows of all sensors, in which 0 is a missing reading."""
        rows = innovations[:, self.sensors]
        self.products += rows.T @ rows
        self.present += np.count_nonzero(rows, 0)
        self.count += len(rows)

    def regroup(self, source: Indices) -> None:
        places = new_places(source, self.sensors)
        kept = np.flatnonzero(places != NEW)
        self.sensors, self.products, self.present = (
            places[kept],
            self.products[np.ix_(kept, kept)],
            self.present[kept],
        )
