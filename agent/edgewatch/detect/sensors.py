"""Whether each sensor is learned, believed and blamed.

A sensor that an incident blames keeps its old baseline, so that a repair can be seen. If the incident lasts,
the sensor gets a *stand-in*: one more column, with the same readings, which learns their present behaviour
and is watched like any newcomer. The detector takes it for a sensor of its own. Stand-ins come last.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, PerSensor, new_places, per_sensor, some


@dataclass
class Sensors(PerSensor):
    context: Mask = per_sensor(False)  # a setpoint or switch, which is only there to explain others
    modelled: Floats = per_sensor(0.0)  # samples that its regressions have trained on
    ready: Mask = per_sensor(False)  # has learned enough
    judged: Mask = per_sensor(False)  # is ready, and may be blamed
    away: Mask = per_sensor(False)  # has stopped reporting
    incident: Indices = per_sensor(0, dtype=np.intp)  # the number of the one that blames it, or 0
    tainted: Mask = per_sensor(False)  # an incident keeps its samples from training
    original: Indices = per_sensor(NEW, dtype=np.intp)  # the column that it stands in for, if any
    machine: Indices = per_sensor(NEW, dtype=np.intp)  # a number that its machine shares, once that is known

    @property
    def blamed(self) -> Mask:
        return self.incident > 0

    @property
    def source(self) -> Indices:
        """The real sensor behind each column."""
        source = np.arange(len(self.original), dtype=np.intp)
        while some(further := self.original[source] != NEW):
            source[further] = self.original[source[further]]
        return source

    def lineage(self, column: int) -> list[int]:
        """A column, the one that it stands in for, and so on up to the real sensor."""
        return (
            [column] if self.original[column] == NEW else [column, *self.lineage(int(self.original[column]))]
        )

    def stand_ins(self, columns: Mask) -> Mask:
        """Those of these columns, and theirs in turn."""
        direct: Mask = (self.original != NEW) & columns[self.original]
        return direct | self.stand_ins(direct) if direct.any() else direct

    def believes(self, sensors: Indices, others: Indices) -> Mask:
        """Whether `sensors` may be judged by `others`.

        The sensors of one incident are still judged by each other, since their agreement is its end.
        """
        trusted = (self.incident[others] == 0) | (self.incident[others] == self.incident[sensors])
        return np.asarray((sensors == others) | (~self.away[others] & trusted))

    def are_strangers(self, sensors: Indices, others: Indices) -> Mask:
        """Whether `sensors` and `others` are known to be in different machines."""
        own, theirs = self.machine[self.source[sensors]], self.machine[self.source[others]]
        return np.asarray((own != theirs) & (own != NEW) & (theirs != NEW))

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        self.original = new_places(source, self.original)
