"""Symptoms: per-sample numbers that are larger, on average, when a sensor is in one kind of trouble."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, regrouped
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
# The rows of a profile: the squared residuals, the level's residual, the bounded square of the innovation,
# the square of its prediction, and the product of that prediction and its residual.
STEP_MISFIT, LEVEL_MISFIT, OFFSET, LIVELINESS, CALLED_FOR, SHORTFALL = range(6)


@dataclass
class Symptoms:
    """Measures the symptoms, from the little memory that they need."""

    count: Floats = field(default_factory=lambda: np.zeros(0))  # fresh values
    trend: Floats = field(default_factory=lambda: np.zeros((2, 0)))  # of the value and of its prediction
    habit: Floats = field(default_factory=lambda: np.zeros((3, 0)))  # mean products of their moves from it
    turn: Floats = field(default_factory=lambda: np.zeros(0))  # the last innovation, bounded
    # Since the value last changed: the movement called for, and the fresh values.
    unmoved: Floats = field(default_factory=lambda: np.zeros((2, 0)))
    # Span × row × sensor. Unlike evidence these averages have no ceiling, so they can rank suspects.
    profile: Floats = field(default_factory=lambda: np.zeros((len(PROFILE_SPANS), 6, 0)))

    def measure(self, surprise: Surprise, model: Model, rewired: Floats, aside: Mask) -> Floats:
        """One row for each symptom."""
        fresh, own, predicted, residual, _, expected, _, repeated, extreme = surprise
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

        result[SLUGGISH] = self._sluggishness(np.array((surprise.value, expected)), seen, aside, model)

        # At the end of its range a sensor may be resting: a pump that is off, a lux meter at night.
        self.unmoved[0] += (seen > extreme) * (STILL + np.minimum(abs(predicted[STEP]), 2))
        self.unmoved[1] += seen
        self.unmoved *= repeated >= seen
        result[FROZEN] = np.sqrt(self.unmoved[0])

        called = predicted[STEP]
        lively = np.minimum(own[STEP] ** 2, 9)
        latest = np.array((*misfit, residual[LEVEL], lively, called * called, called * residual[STEP]))
        self.profile += (latest - self.profile) * (seen / PROFILE_SPANS[:, None, None])
        return result

    def _sluggishness(self, values: Floats, seen: Mask, aside: Mask, model: Model) -> Floats:
        """The log of the movement that the prediction calls for, over the sensor's own.

        The call is scaled by how the two have moved together, so it stays the same when predictors change.
        """
        self.count += seen
        early = seen / np.maximum(self.count, 1)
        moved = (values - self.trend) * (self.count > 1)
        self.trend += (values - self.trend) * np.maximum(early, seen / TREND)
        products = moved[[0, 0, 1]] * moved[[0, 1, 1]]
        self.habit += (products - self.habit) * np.maximum(early, (seen > aside) / HABIT)
        own, together, called = self.habit
        rest = STILL * own + 0.01 * model.unexplained[LEVEL] * model.spread[LEVEL] ** 2
        gain = together / (called + 1e-3 * rest)
        return np.asarray(
            np.log((gain * gain * products[2] + own - gain * together + rest) / (products[0] + rest))
        )

    def regroup(self, source: Indices) -> None:
        for name, array in vars(self).items():
            setattr(self, name, regrouped(array, source))
