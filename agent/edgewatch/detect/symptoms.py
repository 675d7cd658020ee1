"""Symptoms: per-sample numbers that are larger, on average, when a sensor is in one kind of trouble."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, regrouped
from edgewatch.detect.baseline import Surprise
from edgewatch.detect.model import LEVEL, STEP, Model

HIGH = 0  # the value is above what the other sensors say
LOW = 1  # or below it
ERRATIC = 2  # its steps are further from what the others' steps say
ASTRAY = 3  # its value is further from what the others say, on either side
JITTERY = 4  # its steps undo each other
SLUGGISH = 5  # it moves less than the others say
FROZEN = 6  # it repeats one value while the others say that it should move
REWIRED = 7  # its correlation with some other sensor has changed

TREND = 32  # samples; movement is measured from the average of about so many
HABIT = 2048  # samples over which a sensor's usual movement is averaged
STILL = 0.1  # share of its usual movement below which a sensor counts as at rest
PROFILE_SPANS = np.array([4, 16, 64])  # samples
STEP_MISFIT, LEVEL_MISFIT, LIVELINESS, OFFSET = range(4)  # the rows of a profile


@dataclass
class Symptoms:
    """Measures the symptoms, from the little memory that they need."""

    count: Floats = field(default_factory=lambda: np.zeros(0))  # fresh values
    trend: Floats = field(default_factory=lambda: np.zeros((2, 0)))  # of the value and of its prediction
    swing: Floats = field(default_factory=lambda: np.zeros(0))  # the value's mean square about its trend
    turn: Floats = field(default_factory=lambda: np.zeros(0))  # the last innovation, bounded
    unmoved: Floats = field(default_factory=lambda: np.zeros(0))  # movement called for since it last moved
    # Span × row × sensor. Unlike evidence these averages have no ceiling, so they can rank suspects.
    profile: Floats = field(default_factory=lambda: np.zeros((len(PROFILE_SPANS), 4, 0)))

    def measure(self, surprise: Surprise, model: Model, rewired: Floats) -> Floats:
        """One row for each symptom."""
        fresh, own, predicted, residual, expected, _, repeated = surprise
        seen = fresh[LEVEL]
        result = np.empty((REWIRED + 1, len(seen)), np.float32)
        misfit = residual * residual
        result[HIGH] = residual[LEVEL]
        result[LOW] = -residual[LEVEL]
        result[ERRATIC : ASTRAY + 1] = np.log(2 + misfit) * 2
        result[REWIRED] = rewired

        turn = np.tanh(own[STEP] / 2)
        result[JITTERY] = -5.8 * turn * self.turn  # scaled to unit variance
        self.turn = turn

        self.count += seen
        rate = seen / np.maximum(self.count, 1)
        moved = np.array((own[LEVEL] * model.spread[LEVEL] + model.mean, expected)) - self.trend
        self.trend += moved * np.maximum(rate, seen / TREND)
        moved *= moved * (self.count > 1)
        self.swing += (moved[0] - self.swing) * np.maximum(rate, seen / HABIT)
        # With the unexplained share added, the movement called for stays the same when predictors change.
        unexplained = model.unexplained[LEVEL]
        moved += STILL * self.swing + 0.01 * unexplained * model.spread[LEVEL] ** 2
        result[SLUGGISH] = np.log((moved[1] + UNEXPLAINED * unexplained * self.swing) / moved[0])

        self.unmoved += seen * (STILL + np.minimum(abs(predicted[STEP]), 2))
        self.unmoved *= repeated >= seen
        result[FROZEN] = np.sqrt(self.unmoved)

        latest = np.array((misfit[STEP], misfit[LEVEL], np.minimum(own[STEP] ** 2, 9), residual[LEVEL]))
        self.profile += (latest - self.profile) * (seen / PROFILE_SPANS[:, None, None])
        return result

    def regroup(self, source: Indices) -> None:
        for name, array in vars(self).items():
            setattr(self, name, regrouped(array, source))


UNEXPLAINED = 1.0
