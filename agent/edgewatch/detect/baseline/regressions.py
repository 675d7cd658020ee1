"""Each sensor's regressions: their sums and their solution, kept in step as the predictors change."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, P, PerSensor, per_sensor, regrouped, strips
from edgewatch.detect.baseline.features import CLOCK, LEVEL, MOTION
from edgewatch.detect.baseline.fit import Fit, gate, whole
from edgewatch.detect.baseline.local_sums import LocalSums
from edgewatch.detect.baseline.section import Section
from edgewatch.detect.baseline.selection import choose, ridges
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import TUNING, Tuning


@dataclass
class Regressions(PerSensor):
    """A sensor's predictors are all in its own section."""

    tuning: Tuning = TUNING
    sums: LocalSums = field(default_factory=LocalSums)
    choice_due: Floats = per_sensor(0.0)  # samples until its predictors are chosen again
    dropped: Floats = per_sensor(0.0, 2, P)  # the share of a residual that its last predictors explained
    fit: Fit = field(init=False, repr=False)
    solved: Mask = field(init=False, repr=False)  # whether `fit` has its latest sums

    def __post_init__(self) -> None:
        self.fit, self.solved = Fit(), np.zeros(len(self.choice_due), bool)
        self.fit.regroup(np.arange(len(self.solved), dtype=np.intp))

    @property
    def complete(self) -> Mask:
        """The regressions (2×p) that lack no predictor for being away or blamed."""
        return np.asarray((self.fit.used == self.sums.chosen()).all(2))

    @property
    def impaired(self) -> Mask:
        """The sensors with a regression that is not complete."""
        return np.asarray(~self.complete.all(0))

    @property
    def unfamiliar(self) -> Floats:
        """The share of each residual's variance that is new to its history, for lack of a predictor."""
        return 1 - (1 - self.dropped) * (1 - self.fit.lost)

    def refit(self, sensors: Sensors) -> None:
        """Solve the regressions that are not solved, or not on the predictors that are now believed."""
        everyone = np.arange(len(self.solved), dtype=np.intp)
        changed = (self.fit.used != self.sums.chosen() & self._believed(everyone, sensors)).any((0, 2))
        due = np.flatnonzero(changed | ~self.solved)
        for strip in strips(len(due)):
            self.fit.put(due[strip], self.fit_of(due[strip], sensors))
        self.fit.frame, self.solved[:] = self.sums.frame(), True

    def fit_of(self, targets: Indices, sensors: Sensors, without: Mask | None = None) -> Fit:
        """The regressions of some sensors, if the sensors `without` were not believed either."""
        return Fit.solve(self.sums, targets, self._believed(targets, sensors, without), self.tuning)

    def _believed(self, targets: Indices, sensors: Sensors, without: Mask | None = None) -> Mask:
        parents = self.sums.parents[:, targets]
        believed = sensors.believes(targets[:, None], parents)
        if without is not None:
            believed &= ~without[parents] | (parents == targets[:, None])
        return np.asarray(believed | (parents == CLOCK))

    def choose(
        self,
        members: Indices,
        section: Section,
        own: Indices,
        trust: Floats,
        resolution: Floats,
        samples: float,
    ) -> None:
        """Choose predictors anew for the sensors at the places `own` in a section. It takes a `refit` after.

        One that had none starts as if from so many `samples`. See `selection.choose` for `trust`.
        """
        sums, places = self.sums.part(members), np.arange(len(members), dtype=np.intp)
        predictors = sums.columns()[..., 1:-1]
        for view in LEVEL, MOTION:
            predictors[view, own] = choose(section, view, own, trust, predictors[view, own], self.tuning)
        impaired = np.flatnonzero((self.fit.used[:, members] != sums.chosen()).any((0, 2)))
        before = whole(sums, impaired, self.tuning)[1]
        sums.restructure(section, predictors, samples)
        sums.ridge = np.take_along_axis(ridges(section, self.tuning)[:, None], predictors, 2)
        sums.rounding = np.nan_to_num(resolution, posinf=0) / math.sqrt(12)
        weights, after = whole(sums, places, self.tuning)
        self._note_growth(members[impaired], sums.widen(impaired, before, after[:, impaired]))
        sums.place_knots(gate(weights), self.tuning.reach)
        self.sums.put(members, sums)
        self.solved[members] = False

    def separate(self, home: Indices) -> None:
        """Give up the predictors that will not have their sensor's `home`. It takes a `refit` after."""
        parents = self.sums.parents
        foreign = (parents != CLOCK) & (home[parents] != home[:, None])
        affected = np.flatnonzero(foreign.any((0, 2)) & (home >= 0))
        for strip in strips(len(affected)):
            own, places = affected[strip], np.zeros_like(foreign)
            places[:, own], before = foreign[:, own], whole(self.sums, own, self.tuning)[1]
            self.sums.cut(places)
            after = whole(self.sums, own, self.tuning)[1]
            self._note_growth(own, self.sums.widen(own, before, after))
        self.choice_due[affected], self.solved[affected] = 0, False

    def _note_growth(self, sensors: Indices, growth: Floats) -> None:
        self.dropped[:, sensors] = 1 - (1 - self.dropped[:, sensors]) / growth

    def links(self) -> tuple[Indices, Indices]:
        """Pairs of a sensor and another that its regressions rest on."""
        parents = self.sums.parents
        own = np.broadcast_to(np.arange(parents.shape[1], dtype=np.intp)[:, None], parents.shape)
        linked = (parents != CLOCK) & (parents != own)
        return own[linked], parents[linked]

    def main_predictor(self, sensor: int) -> int | None:
        """The other sensor that says most about this one, if any says much."""
        parents = self.sums.parents[:, sensor]
        weights = abs(self.fit.weights[:, sensor, 1:]) * (parents != CLOCK) * (parents != sensor)
        weights[MOTION] *= not weights[LEVEL].any()
        return int(parents.flat[weights.argmax()]) if weights.max() > 0.2 else None

    def dependants(self, sensors: Mask) -> Mask:
        """The sensors whose regressions rest on these."""
        own, parents = self.links()
        return np.bincount(own[sensors[parents]], minlength=len(sensors)) > 0

    def predictors(self, sensors: Mask) -> Mask:
        """The sensors that the regressions of these rest on."""
        own, parents = self.links()
        return np.bincount(parents[sensors[own]], minlength=len(sensors)) > 0

    def related(self, sensors: Mask) -> Mask:
        return sensors | self.dependants(sensors) | self.predictors(sensors)

    def regroup(self, source: Indices) -> None:
        """It takes a `separate` before, if any sensors leave, and a `refit` after."""
        super().regroup(source)
        self.solved, self.fit.columns = regrouped(self.solved, source, [0]), self.sums.columns()
