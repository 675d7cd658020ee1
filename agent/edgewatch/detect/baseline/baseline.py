"""The baseline: compares each sample with what was learned, and learns from the healthy ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, P, PerSensor, every, per_sensor, regrouped, some
from edgewatch.detect.baseline.batch import HOURLY, RESIDUAL, SCALE, Batch
from edgewatch.detect.baseline.clock import DayClock
from edgewatch.detect.baseline.features import (
    CLOCK,
    LEVEL,
    MOTION,
    PREVIOUS,
    STEP,
    SUMMED,
    VALUE,
)
from edgewatch.detect.baseline.fit import Fit, growth_of
from edgewatch.detect.baseline.hours import Hours
from edgewatch.detect.baseline.local_sums import LocalSums
from edgewatch.detect.baseline.selection import choose, ridges
from edgewatch.detect.baseline.signals import Signals
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.baseline.site_sums import WARM_UP, SiteSums
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH, TUNING, Tuning

GAP = 2.5  # ticks between two samples, beyond which no step leads from one to the other
CHUNK = 64  # sensors whose predictors are chosen at once, which bounds the memory


class Comparison(NamedTuple):
    """One sample against the baseline. The first four are 2×p, by view."""

    fresh: Mask  # whether the residual is new evidence
    residual: Floats
    scale: Floats  # the mean absolute residual that the present conditions call for
    z: Floats  # residual / scale
    value: Floats
    step: Floats
    resting: Mask  # repeats zero or an end of its range; that is no evidence while the others agree


@dataclass
class Baseline(PerSensor):
    tick: float
    tuning: Tuning = TUNING
    time: float = -math.inf  # of the latest sample
    clock: DayClock = field(default_factory=DayClock)
    signals: Signals = field(default_factory=Signals)
    batch: Batch = field(default_factory=Batch)
    site_sums: SiteSums = field(default_factory=SiteSums)
    local_sums: LocalSums = field(default_factory=LocalSums)
    hours: Hours = field(default_factory=Hours)
    choice_due: Floats = per_sensor(0.0)  # samples until its predictors are chosen again
    dropped: Floats = per_sensor(0.0, 2, P)  # the share of a residual that its last predictors explained
    uncertain: Floats = per_sensor(0.0)  # how far off the latest value may be, if it was filled in
    site: Site = field(init=False, repr=False)
    fit: Fit = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.signals.tuning = self.tuning
        self.site = Site(self.site_sums, self.tick)

    def compare(self, time: float, values: Floats, held: Mask | None, sensors: Sensors) -> Comparison:
        """Take a sample into the batch, and compare it with what the other sensors say."""
        batch, signals = self.batch, self.signals
        ticks, self.time = (time - self.time) / self.tick, time
        if not -1 < ticks < GAP:
            signals.missed += BATCH
            self.clock.start_check()
        batch.count += 1
        row = batch.row()
        if (spikes := signals.add(values, sensors.context, self.site, batch)) is not None:
            self.uncertain += spikes  # one may have been real, and have moved other sensors too
        if self.clock.checks_left:
            self._check_clock(time, batch.measured[row, MOTION] & ~sensors.blamed)
        batch.clock[row] = *self.clock.phase(time), 1, 0

        notes = batch.notes[row]
        notes[:HOURLY] = self.fit.compare(batch.whole(row))
        notes[HOURLY] = self.hours.factor(batch.clock[row], self.tuning)
        notes[SCALE] *= notes[HOURLY]
        fresh = batch.measured[row] & (self.fit.unit > 0)
        if not every(batch.measured[row]):
            added = self._uncertainty()
            fresh &= added < 2 * notes[SCALE]
            notes[SCALE] = np.hypot(notes[SCALE], added)
        elif np.count_nonzero(self.uncertain):
            self.uncertain[:] = 0
        batch.news[row] = batch.measured[row, MOTION]
        if held is not None:
            fresh &= ~held
            batch.news[row] &= ~held
        batch.fresh[row], batch.usable[row] = fresh, ~sensors.tainted
        residual, scale, features = notes[RESIDUAL], notes[SCALE], batch.features[row]
        z, value, step = residual / scale, features[VALUE], features[STEP]
        if some(resting := (step == 0) & batch.news[row]):
            resting &= signals.may_rest_at(value)
            fresh &= ~resting | self.should_run(residual[LEVEL], scale[LEVEL])
        return Comparison(fresh, residual, scale, z, value, step, resting)

    def should_run(self, residual: Floats, scale: Floats) -> Mask:
        """Whether the others say that a sensor which is at rest should not be."""
        least = self.tuning.least_scale * self.site.spread[VALUE, :-1]
        return np.asarray(abs(residual) > np.maximum(self.tuning.robust * scale, least))

    def _uncertainty(self) -> Floats:
        """What values that are carried over a hole may add to each residual."""
        spread, before = self.site.spread[:, :-1], self.uncertain
        self.uncertain = 2 * np.minimum(np.minimum(self.signals.missed, BATCH) * spread[STEP], spread[VALUE])
        deviations = np.zeros_like(self.site.spread)
        deviations[:, :-1] = before, np.maximum(before, self.uncertain), before / 2, self.uncertain
        return self.fit.uncertainty(deviations)

    def _check_clock(self, time: float, sensors: Mask) -> None:
        model = self.site.innovations
        centred = self.batch.features[self.batch.row()] - self.site.mean[:, :-1]
        cycle = model.slopes[:, 1:].T
        steps = centred[STEP] - model.slopes[:, 0] * centred[PREVIOUS] + self.site.mean[:2, CLOCK] @ cycle
        scale = model.scale * sensors
        self.clock.check(time, cycle * scale, steps * scale)

    def expected(self) -> Floats:
        """What each sensor should have read in the latest sample; NaN for one without a model."""
        row = self.batch.row()
        residual = self.batch.notes[row, RESIDUAL, LEVEL]
        # An angle is given on the turn of its reading.
        value = np.where(self.batch.measured[row, LEVEL], self.signals.reading, self.signals.last)
        return np.where(self.fit.unit[LEVEL] > 0, value - residual, np.nan)

    def absorb(self, sensors: Sensors) -> None:
        """Add the full batch to the blocks that are filling."""
        batch, site = self.batch, self.site
        # A regression that lacks one of its predictors would learn from that one's wrong values.
        complete = (self.fit.used == self.local_sums.chosen).all(2)
        trains = batch.fresh & batch.usable[:, None] & complete
        self.local_sums.add(batch, trains, self.tuning)
        self.hours.add(batch, trains, self.tuning)

        read = batch.measured[:, LEVEL]
        usable = batch.usable.all(0) & (self.signals.missed < 2 * BATCH)
        if usable.any() and (rows := read.any(1)).any():
            bound = np.where(site.spread > 0, self.tuning.outlier * site.spread, np.inf)
            bound[STEP, :-1] = np.maximum(2 * bound[STEP, :-1], self.signals.resolution)
            bound[:, CLOCK] = np.inf
            features = np.clip(batch.whole()[rows], site.mean - bound, site.mean + bound)
            usable &= (self.site_sums.trained > WARM_UP) | (self.site_sums.count > 0) | read[rows][0]
            self.site_sums.add(features[:, :SUMMED].reshape(len(features), -1), usable, read[rows].mean(0))

    def discard(self, sensors: Mask, stage: int) -> None:
        """Keep the samples of these sensors from training, from this `stage` of the sums on."""
        self.batch.usable &= ~sensors
        self.site_sums.usable &= ~sensors
        self.local_sums.discard(sensors, stage)
        self.hours.discard(sensors, stage)

    def train(self, sensors: Sensors, block: int) -> None:
        """Learn from the waiting block. A young model forgets fast, so its first guesses do not linger."""
        tuning = self.tuning
        if self.site_sums.commit(max(tuning.site_memory / self.tick, 2 * tuning.memory * block)):
            self.site = Site(self.site_sums, self.tick)
        memory, age = tuning.memory * max(block, tuning.block), sensors.modelled + block
        fading = block / age * np.maximum(1 - age / (tuning.memory * tuning.block), 0)
        trained = self.local_sums.commit(memory, fading) > 0
        self.hours.commit(max(tuning.habit / self.tick, memory / 4))
        sensors.modelled += block * trained
        self.dropped *= np.exp(-block * trained / np.minimum(age, memory) * 2)
        self.choice_due -= block * ~sensors.tainted
        # One that has lacked a predictor for a while goes on without it.
        impaired = self.impaired & ~sensors.tainted
        self.choice_due[impaired] = np.minimum(self.choice_due[impaired], tuning.quarantine)
        self.refit(sensors)
        due = self.site.known & (self.choice_due <= 0) & ~sensors.blamed & ~sensors.away
        if due.any():
            due |= (
                self.site.known & (self.choice_due <= sensors.modelled / 8) & ~sensors.tainted & ~sensors.away
            )
            self.choose(np.flatnonzero(due | (self.site.known & (self.fit.unit[LEVEL] == 0))), sensors)
            self.choice_due[due] = np.minimum(self.site_sums.trained / 2, tuning.memory * block / 2)[due]

    @property
    def impaired(self) -> Mask:
        """The sensors whose regressions lack a predictor that is away or blamed."""
        return np.asarray((self.fit.used != self.local_sums.chosen).any((0, 2)))

    @property
    def unfamiliar(self) -> Floats:
        """The share of each residual's variance that is new to its history, for lack of a predictor."""
        return 1 - (1 - self.dropped) * (1 - self.fit.lost)

    def refit(self, sensors: Sensors) -> None:
        """Solve the regressions, without the predictors that are not believed."""
        self.fit = self.fit_of(np.arange(len(sensors.away), dtype=np.intp), sensors)

    def fit_of(self, targets: Indices, sensors: Sensors, without: Mask | None = None) -> Fit:
        """The regressions of some sensors, if the sensors `without` were not believed either."""
        parents = self.local_sums.parents[:, targets]
        believed = sensors.believes(targets[:, None], parents)
        if without is not None:
            believed &= ~without[parents] | (parents == targets[:, None])
        return Fit(self.local_sums, targets, believed | (parents == CLOCK), self.tuning)

    def choose(self, targets: Indices, sensors: Sensors, samples: float = WARM_UP) -> None:
        """Choose some sensors' predictors anew. One that had none starts as if from so many `samples`."""
        site, sums = self.site, self.local_sums
        predictors = sums.columns()[..., 1:-1]
        usable = ~sensors.away & ~sensors.blamed
        for start in range(0, len(targets), CHUNK):
            own = targets[start : start + CHUNK]
            # An older sensor that relied on one that is not yet judged would be blamed for its faults.
            established = sensors.ready | (site.samples >= 0.85 * site.samples[own, None])
            trust = (
                usable & established & ~site.copies(self.signals.resolution, own)
            ) * self.site_sums.presence**2
            for view in LEVEL, MOTION:
                predictors[view, own] = choose(site, view, own, trust, predictors[view, own], self.tuning)
        impaired = self.impaired[:, None]
        before = (
            self.whole_fit().unexplained * impaired if impaired.any() else np.zeros((2, len(impaired), 1))
        )
        sums.restructure(site, predictors, samples)
        sums.ridge = np.take_along_axis(ridges(site, self.tuning)[:, None], predictors, 2)
        sums.rounding = np.nan_to_num(self.signals.resolution, posinf=0) / math.sqrt(12)
        after = self._widen(before)
        sums.place_knots(after.gate, self.tuning.reach)
        self.refit(sensors)

    def whole_fit(self) -> Fit:
        """The regressions on all their predictors."""
        sums = self.local_sums
        return Fit(sums, np.arange(len(sums.rounding), dtype=np.intp), sums.chosen, self.tuning)

    def _widen(self, variance: Floats) -> Fit:
        """Widen the scales of regressions that leave more unexplained than `variance`, unless that is 0."""
        fit = self.whole_fit()
        now = fit.unexplained
        growth = growth_of(np.divide(now, variance, out=np.ones_like(now), where=variance > 0))
        self.local_sums.errors[..., 1] *= np.sqrt(growth[..., :-1])
        self.dropped = 1 - (1 - self.dropped) / growth[..., -1]
        return fit

    def links(self) -> tuple[Indices, Indices]:
        """Pairs of a sensor and another that its regressions rest on."""
        parents = self.local_sums.parents
        own = np.broadcast_to(np.arange(parents.shape[1], dtype=np.intp)[:, None], parents.shape)
        linked = (parents != CLOCK) & (parents != own)
        return own[linked], parents[linked]

    def main_predictor(self, sensor: int) -> int | None:
        """The other sensor that says most about this one, if any says much."""
        parents = self.local_sums.parents[:, sensor]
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
        """It takes a `refit` to go on."""
        del self.site, self.fit  # they would keep the old arrays in memory beside the new ones
        variance = regrouped(self.whole_fit().unexplained, source, [1])
        had = regrouped(self.local_sums.chosen.sum(2), source, [1])
        super().regroup(source)
        self.choice_due[(self.local_sums.chosen.sum(2) < had).any(0)] = 0
        self._widen(variance)
        self.site = Site(self.site_sums, self.tick)
