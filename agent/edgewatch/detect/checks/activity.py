"""A sensor's steps are smaller or larger than usual, while those of the sensors that move with it are not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import Floats, Mask, per_sensor
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.batch import RESIDUAL, SCALE
from edgewatch.detect.baseline.features import LEVEL, MOTION, PREVIOUS, STEP, VALUE
from edgewatch.detect.baseline.signals import is_stop
from edgewatch.detect.checks.check import Check
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH

STILL = 0.08  # of the steps' standard deviation, added to their mean so that rest has a logarithm
ALONE = 0.01  # the weight of a sensor's own habit, beside its peers' correlations to the fourth power


@dataclass
class Activity(Check):
    """Activity is the log of a batch's mean absolute step, less its usual value.

    The symptom is a sensor's activity less the weighted mean of its peers'. No regression enters it, so a
    faulty predictor hardly moves it, and it tells a culprit from its victims.
    """

    name, noise, view, signed, own = "activity", 1.0, MOTION, True, True

    count: Floats = per_sensor(0.0)  # batches
    habit: Floats = per_sensor(0.0)
    symptom: Floats = per_sensor(0.0)

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        return self.symptom

    def absorb(self, baseline: Baseline, sensors: Sensors) -> None:
        batch, site, tuning = baseline.batch, baseline.site, baseline.tuning
        # A start, a stop, and rest with which the others agree say nothing of how it moves when it runs.
        resting = is_stop(batch.features[:, [PREVIOUS, VALUE]]).any(1)
        notes = batch.notes[:, :, LEVEL]
        running = batch.news & (~resting | baseline.should_run(notes[:, RESIDUAL], notes[:, SCALE]))
        steps = np.minimum(abs(batch.features[:, STEP]) * site.scale[STEP], tuning.robust) * running
        read = running.sum(0)
        seen = (read >= BATCH / 4) & site.known
        activity = np.log(steps.sum(0) / np.maximum(read, 1) + STILL) - self.habit
        learns = seen & ~sensors.tainted
        self.count += learns
        self.habit += activity * learns / np.clip(self.count, 1, tuning.block)
        seen &= self.count > 2

        peers, correlations = site.peers, site.likeness
        own, source = np.arange(len(peers))[:, None], sensors.source
        weights = correlations**4 * (source[peers] != source[own])
        present = weights * (seen[peers] & sensors.believes(own, peers))
        # It shrinks with the share of the peers that is missing.
        excess = (present * (activity[own] - activity[peers])).sum(1) + ALONE * activity
        self.symptom = excess / (weights.sum(1) + ALONE) * seen

    def rescale(self, old: Floats, new: Floats) -> None:
        """Keep the habits, though the scale of the steps has gone from `old` to `new` at once."""
        ratio = np.divide(new, old, out=np.ones_like(new), where=old * new > 0)
        self.habit += np.log1p((ratio - 1) * np.maximum(1 - STILL * np.exp(-self.habit), 0))

    def reset(self, sensors: Mask) -> None:
        self.symptom[sensors] = 0
