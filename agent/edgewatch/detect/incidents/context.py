"""What an incident needs in order to say something about the latest sample."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from edgewatch.detect.detector import Detector
from edgewatch.events import Label, Suspect, Trouble


class Context(NamedTuple):
    time: float
    detector: Detector
    names: list[str]
    labels: Mapping[str, Label]

    def name(self, column: int) -> str:
        """A stand-in has that of its sensor."""
        return self.names[self.detector.sensors.lineage(column)[-1]]

    def label(self, column: int) -> Label:
        return self.labels.get(self.name(column), Label())

    def title(self, column: int) -> str:
        """What a sentence calls it."""
        return self.title_of(self.name(column))

    def title_of(self, name: str) -> str:
        return self.labels.get(name, Label()).title or name

    def suspect(self, column: int, score: float, kind: Trouble, expected: float) -> Suspect:
        label, reading = self.label(column), float(self.detector.baseline.signals.reading[column])
        numbers = (x * label.factor if math.isfinite(x) else None for x in (reading, expected))
        return Suspect(self.name(column), max(score, 0), kind, next(numbers), next(numbers), label.unit)
