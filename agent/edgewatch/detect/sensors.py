"""Whether each sensor is learned, believed and blamed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, PerSensor, per_sensor


@dataclass
class Sensors(PerSensor):
    context: Mask = per_sensor(False)  # a setpoint or switch, which is only there to explain others
    modelled: Floats = per_sensor(0.0)  # samples that its regressions have trained on
    ready: Mask = per_sensor(False)  # has learned enough
    judged: Mask = per_sensor(False)  # is ready, and may be blamed
    away: Mask = per_sensor(False)  # has stopped reporting
    incident: Indices = per_sensor(0, dtype=np.intp)  # the number of the one that blames it, or 0
    tainted: Mask = per_sensor(False)  # an incident keeps its samples from training

    @property
    def blamed(self) -> Mask:
        return self.incident > 0

    def believes(self, sensors: Indices, others: Indices) -> Mask:
        """Whether `sensors` may be judged by `others`.

        The sensors of one incident are still judged by each other, since their agreement is its end.
        """
        rank = np.where(self.blamed, self.incident, np.inf)
        return np.asarray((sensors == others) | (~self.away[others] & (rank[others] >= rank[sensors])))
