"""What a check is, and what it finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from edgewatch.detect.arrays import Floats, Mask, PerSensor
from edgewatch.detect.baseline.baseline import Baseline, Comparison
from edgewatch.detect.baseline.features import LEVEL
from edgewatch.detect.sensors import Sensors
from edgewatch.events import Trouble


def surprise(z: Floats) -> Floats:
    """Minus the log-density of Student's t, up to constants. A burst counts for little more than a bump."""
    return np.log(4 + z * z)


class Finding(NamedTuple):
    """The evidence of one check against one sensor."""

    sensor: int
    size: float  # 1 is an alarm
    onset: float  # samples ago
    kind: Trouble | None  # if the check can tell
    own: bool  # no neighbour could have caused it
    partner: int | None  # the other sensor, if it is about two


@dataclass
class Check(PerSensor):
    """A symptom is larger, on average, when a sensor is in trouble. Its averages have limits."""

    name: ClassVar[str]  # in the thresholds and the saved state
    noise: ClassVar[float]  # the least standard deviation that the symptom is taken to have
    view: ClassVar[int | None] = LEVEL  # the residual that must be fresh for the symptom to count
    signed: ClassVar[bool] = False  # whether it is zero when healthy, and trouble moves it either way
    kind: ClassVar[Trouble | None] = None
    own: ClassVar[bool] = False
    habituates: ClassVar[bool] = True  # whether its limits widen with each alarm that passes by itself

    def measure(self, seen: Comparison, baseline: Baseline) -> Floats:
        """The symptom of the latest sample."""
        raise NotImplementedError

    def absorb(self, baseline: Baseline, sensors: Sensors) -> None:
        """Work on the full batch."""

    def describe(self, finding: Finding) -> Finding:
        """Add what only this check knows."""
        return finding

    def is_undecided(self, sensors: Mask) -> bool:
        """Whether it is still testing a suspicion against any of these sensors."""
        return False

    def restrain(self, sensors: Mask, ceiling: Floats) -> None:
        """Keep the symptoms of blamed `sensors` from storing up more than a `ceiling` for each."""

    def reset(self, sensors: Mask) -> None:
        """Drop the evidence against these sensors."""
