"""FOLk-DGM at each vertex: how the regression of its innovations on its neighbours has left the reference."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, P, PerSensor, new_places, per_sensor, some
from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.checks.pairs import Pairs
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH, PREDICTORS
from edgewatch.graph.tracker import difference, track

STRANGERS = 3  # more places, for sensors that the pair check suspects of a new relation
PLACES = PREDICTORS + STRANGERS
RIDGE = 0.02  # keeps twins from making any small difference certain


@dataclass
class Vertices(PerSensor):
    taken: Mask = per_sensor(False)  # has a reference
    neighbours: Indices = per_sensor(NEW, P, PLACES, dtype=np.intp)
    reference: Floats = per_sensor(0.0, P, PLACES)  # their weights
    log_weights: Floats = per_sensor(0.0, P, PLACES)
    lasting: Floats = per_sensor(0.0, P, PLACES)  # the difference, averaged as wear is

    def take(self, sensors: Mask, site: Site, usable: Mask) -> None:
        """Make the present correlations the reference of these sensors, with `usable` ones as neighbours."""
        for k, places in site.holding(sensors):
            members, section = site.members[k], site.sections[k]
            own, (near, strength) = members[places], section.nearest(places, usable[members])
            real = strength > 0
            gram = section.reference[near[..., None], near[:, None]] * (real[..., None] & real[:, None])
            values, vectors = np.linalg.eigh(gram)
            cross = np.einsum("mij,mi->mj", vectors, section.reference[places[:, None], near] * real)
            self.neighbours[own], self.taken[own] = NEW, True
            self.reference[own] = self.log_weights[own] = self.lasting[own] = 0
            self.neighbours[own, :PREDICTORS] = np.where(real, members[near], NEW)
            self.reference[own, :PREDICTORS] = np.einsum(
                "mij,mj->mi", vectors, cross / (values.clip(0) + RIDGE)
            )

    def absorb(self, pairs: Pairs, baseline: Baseline, sensors: Sensors) -> None:
        """Learn from the innovations of the full batch."""
        tuning = baseline.tuning
        if some(new := sensors.ready & ~self.taken):
            self.take(new, baseline.site, sensors.ready & ~sensors.blamed)
        self._admit(pairs.partner)
        rows = np.vstack((pairs.rows.T, np.zeros(BATCH, np.float32)))  # the last is that of NEW
        x = rows.take(self.neighbours, 0) * (rows[:-1, None] != 0)
        keep = 1 - BATCH / tuning.folk_memory
        self.log_weights = track(
            self.log_weights, self.reference, x.transpose(2, 0, 1), pairs.rows, tuning.folk_step, keep
        )
        rate = min(BATCH * baseline.tick / tuning.wear_span, BATCH / tuning.run)
        self.lasting += (difference(self.log_weights) - self.lasting) * rate

    def _admit(self, partners: Indices) -> None:
        """Give each sensor's partner a place, instead of the stranger that differs least."""
        own = np.arange(len(partners))
        own = own[(self.neighbours != partners[:, None]).all(1) & (partners != own)]
        places = own, PREDICTORS + abs(self.log_weights[own, PREDICTORS:]).argmin(1)
        self.neighbours[places], self.log_weights[places], self.lasting[places] = partners[own], 0, 0

    def among(self, sensors: Indices) -> tuple[Floats, Floats, Floats]:
        """These sensors' weights as square matrices: the reference, the lasting difference, the latest."""
        is_neighbour = self.neighbours[sensors, :, None] == sensors
        weights = self.reference[sensors], self.lasting[sensors], difference(self.log_weights[sensors])
        reference, lasting, latest = (np.einsum("mk,mkn->mn", each, is_neighbour) for each in weights)
        return reference, lasting, latest

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        places = new_places(source, self.neighbours)
        self.taken &= ~((places != self.neighbours) & (places == NEW))[:, :PREDICTORS].any(1)
        self.neighbours = places
