"""The baseline: compares each sample with what was learned, and learns from the healthy ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgewatch.detect.arrays import Floats, Mask, PerSensor, every, per_sensor, some
from edgewatch.detect.baseline.batch import HOURLY, RESIDUAL, SCALE, Batch
from edgewatch.detect.baseline.clock import DayClock
from edgewatch.detect.baseline.features import KINDS, LEVEL, MOTION, STEP, VALUE
from edgewatch.detect.baseline.fit import Fit
from edgewatch.detect.baseline.hours import Hours
from edgewatch.detect.baseline.regressions import Regressions
from edgewatch.detect.baseline.section_sums import WARM_UP
from edgewatch.detect.baseline.signals import Signals
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH, QUOTA, TUNING, Tuning

GAP = 2.5  # ticks between two samples, beyond which no step leads from one to the other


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
    site: Site
    tuning: Tuning = TUNING
    time: float = -math.inf  # of the latest sample
    clock: DayClock = field(default_factory=DayClock)
    signals: Signals = field(default_factory=Signals)
    batch: Batch = field(default_factory=Batch)
    regressions: Regressions = field(default_factory=Regressions)
    hours: Hours = field(default_factory=Hours)
    presence: Floats = per_sensor(0.0)  # the recent share of samples with a reading
    uncertain: Floats = per_sensor(0.0)  # how far off the latest value may be, if it was filled in

    def __post_init__(self) -> None:
        self.signals.tuning = self.regressions.tuning = self.tuning

    @property
    def tick(self) -> float:
        return self.site.tick

    @property
    def fit(self) -> Fit:
        return self.regressions.fit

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
        least = self.tuning.least_scale * self.site.spread[VALUE]
        return np.asarray(abs(residual) > np.maximum(self.tuning.robust * scale, least))

    def _uncertainty(self) -> Floats:
        """What values that are carried over a hole may add to each residual."""
        spread, before = self.site.spread, self.uncertain
        self.uncertain = 2 * np.minimum(np.minimum(self.signals.missed, BATCH) * spread[STEP], spread[VALUE])
        deviations = np.zeros((KINDS, len(before) + 1))
        deviations[:, :-1] = before, np.maximum(before, self.uncertain), before / 2, self.uncertain
        return self.fit.uncertainty(deviations)

    def _check_clock(self, time: float, sensors: Mask) -> None:
        scale = self.site.precision * sensors
        steps = self.site.surplus(self.batch.features[self.batch.row()])
        self.clock.check(time, self.site.slopes[1:] * scale, steps * scale)

    def expected(self) -> Floats:
        """What each sensor should have read in the latest sample; NaN for one without a model."""
        row = self.batch.row()
        residual = self.batch.notes[row, RESIDUAL, LEVEL]
        # An angle is given on the turn of its reading.
        value = np.where(self.batch.measured[row, LEVEL], self.signals.reading, self.signals.last)
        return np.where(self.fit.unit[LEVEL] > 0, value - residual, np.nan)

    def absorb(self) -> None:
        """Add the full batch to the blocks that are filling."""
        batch, read = self.batch, self.batch.measured[:, LEVEL]
        # A regression that lacks one of its predictors would learn from that one's wrong values.
        trains = batch.fresh & batch.usable[:, None] & self.regressions.complete
        self.regressions.sums.add(batch, trains, self.fit.columns, self.tuning)
        self.hours.add(batch, trains, self.tuning)
        for sums in self.site.sums:
            sums.due -= BATCH
        if (rows := read.any(1)).any():
            usable = batch.usable.all(0) & (self.signals.missed < 2 * BATCH)
            rate = usable / np.clip(self.site.trained / BATCH, 1, BATCH)
            self.presence += (read[rows].mean(0) - self.presence) * rate
            self.site.add(self.tamed()[rows], usable, read[rows][0])

    def tamed(self, leeway: float = 1) -> Floats:
        """The batch's features with the clock's column, and with no outlier too far from its mean.

        The bounds are `leeway` times the usual ones.
        """
        site, features = self.site, self.batch.whole()
        bound = np.where(site.spread > 0, self.tuning.outlier * site.spread, np.inf) * leeway
        bound[STEP] = np.maximum(2 * bound[STEP], self.signals.resolution)
        np.clip(features[..., :-1], site.mean - bound, site.mean + bound, out=features[..., :-1])
        return features

    def discard(self, sensors: Mask, stage: int) -> None:
        """Keep the samples of these sensors from training, from this `stage` of the sums on."""
        self.batch.usable &= ~sensors
        self.site.discard(sensors)
        self.regressions.sums.discard(sensors, stage)
        self.hours.discard(sensors, stage)

    def commit(self, sensors: Sensors, due: Mask) -> None:
        """Learn from the waiting block of the `due` sensors, which are whole sections.

        A young model forgets fast, so its first guesses do not linger.
        """
        tuning, regressions, block = self.tuning, self.regressions, self.site.blocks
        memory, age = tuning.memory * np.maximum(block, tuning.block), sensors.modelled + block
        fading = block / age * np.maximum(1 - age / (tuning.memory * tuning.block), 0)
        trained = regressions.sums.commit(np.flatnonzero(due), memory, fading)
        self.hours.commit(due, np.maximum(tuning.habit / self.tick, memory / 4))
        sensors.modelled += block * trained
        regressions.dropped *= np.exp(-block * trained / np.minimum(age, memory) * 2)
        regressions.choice_due -= block * (due & ~sensors.tainted)
        # One that has lacked a predictor for a while goes on without it.
        impaired = regressions.impaired & due & ~sensors.tainted
        regressions.choice_due[impaired] = np.minimum(regressions.choice_due[impaired], tuning.quarantine)
        for k, _ in self.site.holding(due):
            self.site.sums[k].overdue += 1

    def catch_up(self, sensors: Sensors) -> None:
        """Bring the sections that have waited longest up to date, as many as fit the QUOTA."""
        site, regressions, tuning = self.site, self.regressions, self.tuning
        waits = np.array([sums.overdue for sums in site.sums])
        order = np.argsort(-waits, kind="stable")[: np.count_nonzero(waits)]
        sizes = site.pairing.sizes[order]
        sections = order[np.cumsum(sizes) - sizes < QUOTA]
        site.commit(sections.tolist(), tuning)
        current = np.isin(site.home, sections)
        regressions.solved[current] = False

        ready, left = current & site.known & ~sensors.away, regressions.choice_due
        due = ready & (left <= 0) & ~sensors.blamed
        choosing = site.pairing.with_any(due)
        due |= choosing & ready & (left <= sensors.modelled / 8) & ~sensors.tainted
        self.choose(due | (choosing & site.known & (self.fit.unit[LEVEL] == 0)), sensors)
        left[due] = np.minimum(site.trained / 2, tuning.memory * site.blocks / 2)[due]
        regressions.refit(sensors)

    def choose(self, targets: Mask, sensors: Sensors, samples: float = WARM_UP) -> None:
        """Choose some sensors' predictors anew. One that had none starts as if from so many `samples`."""
        usable = (~sensors.away & ~sensors.blamed) * self.presence**2
        for k, own in self.site.holding(targets):
            members, section = self.site.members[k], self.site.sections[k]
            resolution, age = self.signals.resolution[members], self.site.trained[members]
            # An older sensor that relied on one that is not yet judged would be blamed for its faults.
            established = sensors.ready[members] | (age >= 0.85 * age[own, None])
            trust = usable[members] * (established & ~section.copies(resolution, own))
            used = (self.regressions.sums.parents[:, members[own], :, None] == members).any((0, 2))
            trust[sensors.are_strangers(members[own, None], members) & ~used] *= self.tuning.stranger
            self.regressions.choose(members, section, own, trust, resolution, samples)
