"""From readings to features: codes are dropped, angles unwrapped, spikes undone and holes filled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, Indices, Mask, P, PerSensor, every, per_sensor, some
from edgewatch.detect.baseline.batch import Batch
from edgewatch.detect.baseline.features import LEVEL, MOTION, STEP, VALUE
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.quantities import ANGLE, UNKNOWN
from edgewatch.detect.tuning import BATCH, TUNING, Tuning

LARGEST = 1e15  # no reading is larger, and the square of one that was would overflow float32
RESTS = 4  # values at which a sensor may be known to stay
TURN = 360.0  # degrees


def is_stop(values: Floats) -> Mask:
    """Whether each value is zero or 100 per cent, at which any sensor may stand still."""
    return np.asarray((values == 0) | (values == 100))


@dataclass
class Signals(PerSensor):
    tuning: Tuning = TUNING
    reading: Floats = per_sensor(np.nan)  # the latest, as it came
    missed: Floats = per_sensor(np.inf)  # samples since the latest one that was believed
    skipped: Floats = per_sensor(0.0)  # the same, one sample earlier
    implausible: Mask = per_sensor(False)  # the latest reading is taken for a code
    arrived: Mask = per_sensor(False)  # a reading came, the last time that not all were plausible
    size: Floats = per_sensor(0.0)  # about the largest absolute value that was believed
    support: Floats = per_sensor(0.0)  # changes to a value of about that size
    resolution: Floats = per_sensor(np.inf)  # the least step
    extent: Floats = per_sensor(-np.inf, 2, P)  # minus the least value, and the greatest
    plateau: Floats = per_sensor(np.nan)  # the value that it has been repeating
    plateau_length: Floats = per_sensor(0.0)  # in batches
    rests: Floats = per_sensor(np.nan, RESTS, P)  # its habitual plateaus
    rest_lengths: Floats = per_sensor(0.0, RESTS, P)  # by how many batches they lead other plateaus
    quantity: Indices = per_sensor(UNKNOWN, dtype=np.intp)  # what its name says that it measures
    may_wrap: Mask = per_sensor(True)  # its readings have all been from 0 to 360, or from -180 to 180
    angle: Mask = per_sensor(False)
    last: Floats = per_sensor(0.0)  # the latest value, as the model sees it
    lag: Floats = per_sensor(0.0)

    @property
    def switches(self) -> Mask:
        """The sensors that have only ever had two values."""
        return np.asarray(self.extent.sum(0) < 1.5 * self.resolution)

    def often_rests_at(self, values: Floats, sensors: Indices | slice = slice(None)) -> Mask:
        """Whether each value is zero, 100 per cent, or one at which its sensor often stays."""
        habitual = (values[..., None, :] == self.rests[:, sensors]).any(-2)
        return np.asarray(is_stop(values) | habitual)

    def may_rest_at(self, values: Floats) -> Mask:
        """The same, or an end of its range."""
        ends = (-values >= self.extent[0]) | (values >= self.extent[1])
        return np.asarray(self.often_rests_at(values) | ends)

    def add(self, values: Floats, exempt: Mask, site: Site, batch: Batch) -> Floats | None:
        """Write a sample's features into the batch's latest row. Any value of the `exempt` is believed.

        If it shows that the sample before had spikes, their sizes are returned.
        """
        present = abs(values) <= self.size
        complete = every(present)
        if not complete or some(self.implausible):
            present = self._believe(values, exempt)
        self.reading = values.copy() if complete else np.where(self.arrived, values, self.reading)
        value = values.copy() if complete else np.where(present, values, self.last)
        stepped, self.skipped = present, self.missed
        if not complete or np.count_nonzero(self.missed):
            back = present & (self.missed >= BATCH)
            self.last[back] = self.lag[back] = value[back]
            stepped = present & (self.missed == 0)
            self.missed = np.where(present, 0, self.missed + 1)
        if some((abs(value - self.last) > TURN / 2) & self.may_wrap):
            self._find_angles(value)
        if some(self.angle):
            self._unwrap(value, site)
        if (spikes := self._undo_spike(value, site, batch)) is not None:
            stepped = stepped & (spikes == 0)
        row = batch.row()
        batch.features[row] = self.last, value - self.last, self.lag, value
        batch.measured[row] = present, stepped
        self.last = value
        self.lag += (value - self.lag) / self.tuning.lag
        return spikes

    def _believe(self, values: Floats, exempt: Mask) -> Mask:
        """Codes are far larger than any reading, and repeat. Large values that vary widen the size."""
        size = abs(values)
        believed = (size < LARGEST) & (
            (size <= self.tuning.implausible * self.size) | (self.size == 0) | exempt
        )
        growing = believed | (self.implausible & (values != self.reading) & (size < LARGEST))
        grown = np.where(self.size > 0, np.minimum(size, 2 * self.size), size)
        np.maximum(self.size, grown, out=self.size, where=growing)
        self.arrived = np.isfinite(values)
        self.implausible = np.where(self.arrived, ~believed, self.implausible)
        return np.asarray(believed)

    def _find_angles(self, value: Floats) -> None:
        """An angle takes a short step across north. A machine that starts or stops has a reading of zero."""
        across = TURN - abs(value - self.last)
        wrapped = (across < self.tuning.wrap) & (value != 0) & (self.last != 0)
        self.angle |= (
            self.may_wrap & (across >= 0) & (wrapped | ((self.quantity == ANGLE) & (across < TURN / 2)))
        )

    def _unwrap(self, value: Floats, site: Site) -> None:
        """Put all angles on the turn that is nearest to their means, where they can be compared."""
        if some(angles := self.angle & (self.missed < BATCH)):
            mean, last = site.mean[VALUE][angles], self.last[angles]
            apart = np.radians(value[angles] - mean)
            centre = mean + np.degrees(np.arctan2(np.sin(apart).sum(), np.cos(apart).sum()))
            value[angles] += TURN * np.rint((centre - value[angles]) / TURN)
            turns = TURN * np.rint((value[angles] - last) / TURN)
            self.last[angles] += turns
            self.lag[angles] += turns

    def _undo_spike(self, value: Floats, site: Site, batch: Batch) -> Floats | None:
        """If this value returns from a lone spike, treat the spike as a missing reading."""
        before = batch.features[batch.row(1)]
        step = before[STEP]
        if not some(leapt := abs(step) * site.scale[STEP] > self.tuning.spike):
            return None
        spike = leapt & (abs(value - self.last + step) < abs(step) / self.tuning.spike)
        sizes: Floats = abs(step) * spike
        self.last[spike] -= step[spike]
        self.lag[spike] -= step[spike] / self.tuning.lag
        before[VALUE, spike], before[STEP, spike] = self.last[spike], 0
        batch.measured[batch.row(1), :, spike] = batch.fresh[batch.row(1), :, spike] = False
        return sizes

    def learn(self, batch: Batch) -> Mask:
        """Follow each sensor's range and resolution. Returns those whose first value proves to be a code."""
        values, steps = batch.features[:, VALUE], abs(batch.features[:, STEP])
        changed = batch.measured[:, MOTION] & (steps > 1e-12 * abs(values))
        self.resolution = np.minimum(self.resolution, np.where(changed, steps, np.inf).min(0))
        sides = np.where(batch.measured[:, LEVEL], np.array((-values, values)), -np.inf)
        self.extent = np.maximum(self.extent, sides.max(1))
        low, high = -self.extent[0], self.extent[1]
        self.may_wrap = ((low >= 0) & (high <= TURN)) | ((low >= -TURN / 2) & (high <= TURN / 2))
        self.angle &= ~(abs(self.reading) > TURN) | self.implausible
        self.lag += TINY
        self._follow_plateaus(values)

        large = abs(values) * self.tuning.implausible > self.size
        self.support += (changed & large).sum(0)
        return np.asarray((self.support < BATCH / 2) & ~large.any(0) & (changed.sum(0) > 2))

    def _follow_plateaus(self, values: Floats) -> None:
        """A plateau that has ended votes for its value, or else against the habitual ones."""
        flat = (values == values[0]).all(0)
        ended = (self.plateau_length > 0) & (values[-1] != self.plateau)
        for sensor in np.flatnonzero(ended):
            rests, leads, votes = (
                self.rests[:, sensor],
                self.rest_lengths[:, sensor],
                self.plateau_length[sensor],
            )
            if self.plateau[sensor] not in rests:
                weakest, against = leads.argmin(), min(votes, leads.min())
                leads -= against
                if votes := votes - against:
                    rests[weakest] = self.plateau[sensor]
            leads[:] = np.minimum(leads + votes * (rests == self.plateau[sensor]), self.tuning.block)
        self.plateau_length = (self.plateau_length * ~ended + 1) * flat
        self.plateau = values[-1].copy()
