"""One incident: its sensors, and whether their fault is still there."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from edgewatch.detect.arrays import NEW, Indices, Mask, PerSensor, new_places, per_sensor, some
from edgewatch.detect.detector import Detector
from edgewatch.detect.incidents.context import Context
from edgewatch.detect.incidents.diagnosis import Diagnosis
from edgewatch.events import Event
from edgewatch.lifecycle import Cause, Stage

# A "dismissed" incident goes on until its fault ends, to learn all of it. A "quiet" one is like one that was.
Voice = Literal["published", "dismissed", "quiet"]


@dataclass
class Incident(PerSensor):
    number: int  # its place among the open ones, counting from the oldest
    event: Event  # the latest one
    diagnosis: Diagnosis
    took: float  # samples from the onset to the first alarm
    near: Mask = per_sensor(False)  # the columns that were related to a member when it joined
    members: list[int] = field(default_factory=list)  # the columns that it blames, likeliest culprit first
    stage: Stage = "new"
    voice: Voice = "published"
    age: int = 0  # samples since the first alarm
    grown: int = 0  # its age when a member last joined, or lost its stand-in
    peak: float = 0.0  # of its members' slow averages, when that last grew by a tenth
    worsened: int = 0  # its age then
    shown: int = 0  # its age when it last had evidence; while that lies ahead, it waits for some
    calm: float = 0.0  # samples since then, weighted by their exposure
    pause: int = 0  # samples since it began to recover
    lull: float = 0.0  # the longest pause after which the fault has come back

    def mask(self, detector: Detector) -> Mask:
        return np.asarray(detector.sensors.incident == self.number)

    def follow(self, detector: Detector) -> Cause:
        """Count one more sample, and say what it means."""
        tuning, members = detector.tuning, np.array(self.members, np.intp)
        self.age += 1
        if self.age <= self.shown:
            return "shows"
        weights, suspect = detector.witnesses(members), detector.score[members] >= tuning.calm
        if some(suspect & (weights > tuning.witness)):
            self.lull, self.pause = max(self.lull, self.pause), 0
            self.shown, self.calm = self.age, 0
        elif self.stage == "recovering" or not some(suspect) or some(weights > tuning.witness):
            strength = detector.exposure.strength[members].clip(1)
            self.calm += float(np.average(weights * ~suspect, weights=strength**2))
            self.pause += 1
        if not self.pause:
            detector.exposure.learn(members, detector.baseline)
            return "shows"
        shown = detector.exposure.shown[members].max()
        patience = min(max(tuning.patience * shown, tuning.longest_calm / 2), tuning.longest_calm)
        hold = min(tuning.lull * self.lull, tuning.return_time / detector.baseline.tick)
        if self.stage != "recovering" or self.calm < patience or self.pause < hold:
            return "calm"
        undecided = any(check.is_undecided(self.mask(detector)) for check in detector.checks)
        return "calm" if undecided else "stayed calm"

    def is_growing(self, detector: Detector) -> bool:
        """Whether it has lately become worse, and so may yet reach more sensors."""
        return self.age - self.worsened < detector.tuning.settled

    def is_standing(self, detector: Detector) -> bool:
        """Whether it has outlasted the time in which most pass by themselves."""
        return self.age >= detector.tuning.quarantine

    def tainted(self, context: Context) -> Mask:
        """The columns whose samples must not train. At first a fault may reach further than the blame."""
        members = self.mask(context.detector)
        if self.is_standing(context.detector):
            return members
        return self.near | self.edge_ends(context)

    def edge_ends(self, context: Context) -> Mask:
        ends = {name for edge in self.event.edges for name in (edge.a, edge.b)}
        return np.array([name in ends for name in context.names], bool)[context.detector.sensors.source]

    def regroup(self, source: Indices) -> None:
        super().regroup(source)
        self.members = [k for k in new_places(source, np.array(self.members, np.intp)).tolist() if k != NEW]
