"""The reference for wear: each sensor's value regression, as it was when the sensor was young."""

from __future__ import annotations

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
from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.baseline.batch import RESIDUAL, SCALE, USUAL_SCALE
from edgewatch.detect.baseline.features import CLOCK, LEVEL, STEP, VALUE, column, feature
from edgewatch.detect.baseline.fit import INPUTS, KNOT, evaluate
from edgewatch.detect.baseline.local_sums import FARTHEST, TERMS
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH, KNOTS, PREDICTORS

# The rows of the means: the residual in scales and in the sensor's units, the value, and the seconds ago.
Z, DEPARTURE, READING, AGE = range(4)
SPANS = np.array([[1.0], [3.0]])  # of the means, in wear spans; the two together give a rate


@dataclass
class Reference(PerSensor):
    taken: Mask = per_sensor(False)
    kinds: Indices = per_sensor(0, P, TERMS, dtype=np.intp)  # the terms, as in `LocalSums`
    parents: Indices = per_sensor(CLOCK, P, TERMS, dtype=np.intp)
    frame: Floats = per_sensor(0.0, 2, P, TERMS)  # their origins and scales
    position: Floats = per_sensor(0.0, P, INPUTS, dtype=np.float32)  # the solution, as in `Fit`
    bend: Floats = per_sensor(0.0, dtype=np.float32)
    unit: Floats = per_sensor(0.0, dtype=np.float32)
    knots: Floats = per_sensor(0.0, P, KNOTS, *KNOT, dtype=np.float32)
    limit: Floats = per_sensor(np.inf)  # of the mean residual, in scales
    least: Floats = per_sensor(np.inf)  # departure that counts in full
    basis: Floats = per_sensor(0.0, P, PREDICTORS)  # the weights of the overall regression
    carried: Floats = per_sensor(0.0)  # the departure from an earlier reference, whose predictors have gone
    age: Floats = per_sensor(0.0)  # seconds since the first
    weight: Floats = per_sensor(0.0, 2, P)  # seconds behind the means, by span
    means: Floats = per_sensor(0.0, 4, 2, P)

    @property
    def departure(self) -> Floats:
        """In each sensor's own units; NaN where it is not known."""
        return np.where(self.weight[0] > 0, self.means[DEPARTURE, 0], np.nan)

    @property
    def score(self) -> Floats:
        """1 is an alarm."""
        material = np.minimum(abs(self.means[DEPARTURE, 0]) / self.least, 1)
        return np.asarray(abs(self.means[Z, 0]) / self.limit * material)

    def rate(self, sensor: int) -> float:
        """The growth of the departure in a second."""
        (quick, slow), (young, old) = self.means[[DEPARTURE, AGE], :, sensor]
        return float((quick - slow) / max(old - young, 1))

    def take(self, sensors: Mask, baseline: Baseline, wander: Floats) -> None:
        """Copy these sensors' present regressions. `wander` is that of their mean residuals, in scales."""
        sums, fit, tuning = baseline.regressions.sums, baseline.fit, baseline.tuning
        columns = sums.columns()[LEVEL, sensors]
        self.kinds[sensors], self.parents[sensors] = feature(columns, len(sensors))
        self.frame[:, sensors] = np.array(sums.frame())[:, columns]
        self.position[sensors], self.bend[sensors] = fit.position[LEVEL, sensors], fit.bend[LEVEL, sensors]
        self.unit[sensors], self.knots[sensors] = fit.unit[LEVEL, sensors], fit.knots[LEVEL, sensors]
        unexplained = np.sqrt(fit.variance[LEVEL, sensors, -1])
        limit = tuning.wear * np.exp(tuning.wear_doubt * (wander[sensors] + unexplained))
        # One that goes on from another keeps its limit, since wear may have raised the wander.
        self.limit[sensors] = np.where(self.age[sensors] > 0, self.limit[sensors], limit)
        self.least[sensors] = tuning.least_wear * baseline.site.spread[VALUE][sensors] + TINY
        self.basis[sensors] = fit.weights[LEVEL, sensors, 1:]
        self.taken |= sensors

    def main_predictors(self, sensor: int) -> list[int]:
        """The one or two other sensors that say most about this one."""
        parents = self.parents[sensor, 1:-1]
        weights = np.bincount(parents[parents != CLOCK], self.basis[sensor, parents != CLOCK])
        return [k for k in np.argsort(-abs(weights))[:2].tolist() if abs(weights[k]) > 0.2]

    def reset(self, sensors: Mask) -> None:
        """Forget how far these sensors have departed."""
        self.weight[:, sensors] = self.means[..., sensors] = self.carried[sensors] = self.age[sensors] = 0

    def renew(self, sensors: Mask) -> None:
        """Let these sensors take new references, and depart from those."""
        self.taken &= ~sensors
        self.reset(sensors)

    def drop(self, sensors: Mask) -> None:
        """Let these sensors take new references, which go on from their present departures."""
        self.carried[sensors & self.taken] = self.means[DEPARTURE, 0, sensors & self.taken]
        self.taken &= ~sensors

    def rests_on(self, sensors: Mask) -> Mask:
        """Those whose reference has one of these sensors among its terms, which include itself."""
        return np.asarray((sensors[self.parents] & (self.parents != CLOCK)).any(1))

    def compare(self, baseline: Baseline, sensors: Sensors) -> tuple[Floats, Floats, Mask]:
        """The batch's residuals, the same in scales, and which of them say anything about wear."""
        batch = baseline.batch
        features, columns = (
            batch.whole().reshape(BATCH, -1),
            column(self.kinds, self.parents, len(self.taken)),
        )
        notes = np.concatenate([self._notes(features, columns, strip) for strip in strips(len(columns))], -1)
        read = np.column_stack((batch.measured[:, LEVEL], np.ones(BATCH, bool)))[:, self.parents].all(2)
        resting = (batch.features[:, STEP] == 0) & baseline.signals.often_rests_at(batch.features[:, VALUE])
        familiar = notes[SCALE] < 2 * notes[USUAL_SCALE]
        counted = read & ~resting & familiar & self.taken & ~self.rests_on(sensors.blamed)
        residual = notes[RESIDUAL] + self.carried
        return residual, residual / (notes[SCALE] + TINY), counted

    def _notes(self, features: Floats, columns: Indices, strip: slice) -> Floats:
        origin, scale = self.frame[:, strip]
        terms = bounded((features[:, columns[strip]] - origin) * scale, FARTHEST).astype(np.float32)
        return evaluate(terms, self.position[strip], self.bend[strip], self.unit[strip], self.knots[strip])

    def absorb(self, baseline: Baseline, sensors: Sensors) -> None:
        """Add the full batch to the means. They stand still while a machine does."""
        tuning, (residual, z, counted) = baseline.tuning, self.compare(baseline, sensors)
        # Bounded about the mean, so that no brief event counts for much.
        near = self.means[Z, 0] + bounded(z - self.means[Z, 0], 2 * tuning.robust)
        residual = residual * np.minimum(abs(near) / (abs(z) + TINY), 1)
        sums = (np.array((near, residual, baseline.batch.features[:, VALUE], 0 * z)) * counted).sum(1)
        count, seconds = counted.sum(0), BATCH * baseline.tick
        span = max(tuning.wear_span, 8 * seconds) * SPANS
        self.weight = np.maximum(self.weight * np.exp(-seconds / span), np.minimum(self.weight, span / 4))
        self.weight += count * baseline.tick
        self.means[AGE] += seconds
        self.age += seconds * self.taken
        # A young reference starts from no departure.
        least = np.array([1, 1, 0, 1])[:, None, None] * span / 4
        self.means += (
            (sums[:, None] - count * self.means) * baseline.tick / np.maximum(self.weight + TINY, least)
        )

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        places = new_places(source, self.parents)
        self.drop(((places == NEW) & (self.parents != CLOCK)).any(1))
        self.parents = np.where(places == NEW, CLOCK, places)
