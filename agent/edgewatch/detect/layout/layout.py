"""Works in rounds: sketch all sensors, search the sketch for links, and bring related sensors together."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import NEW, Mask, PerSensor, per_sensor, some
from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.layout.channels import channels
from edgewatch.detect.layout.links import Links
from edgewatch.detect.layout.moves import Moves, plan
from edgewatch.detect.layout.placement import grouped, machines
from edgewatch.detect.layout.sketch import Sketch
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH

BLOCKS = 8  # in a round, or a third of the model's age if that is less
SHORTEST = 8 * BATCH  # samples in a round
# Samples of a model's youth, in which the sketch goes on from round to round unless it lacks a sensor. A
# machine that is found by then has all its past there, whatever it has been doing lately.
YOUTH = 4096
LEEWAY = 30  # times the usual bound on an outlier, in the first round
COMPARED = 5_000_000  # pairs in one step of the search, which bounds the pause


@dataclass
class Layout(PerSensor):
    sketch: Sketch = field(default_factory=Sketch)
    links: Links = field(default_factory=Links)
    searched: int = 0  # of the sketch's samples, in earlier rounds
    complete: bool = False  # the round's samples are all in
    unsearched: Mask = per_sensor(False)  # in this round
    moved: Mask = per_sensor(False)  # likewise

    def absorb(self, baseline: Baseline, sensors: Sensors) -> None:
        """Take the full batch, if the site has several sections."""
        if self.complete or len(baseline.site.members) < 2 or not baseline.site.trained.any():
            return
        # At first, sections have spreads of different ages. Tight bounds would break a close relation.
        leeway = LEEWAY if baseline.batch.count <= 2 * SHORTEST else 1
        self.sketch.add(baseline.tamed(leeway), np.isfinite(baseline.signals.missed) & ~sensors.tainted)
        length = min(baseline.batch.count / 3, BLOCKS * baseline.site.blocks.min())
        if self.sketch.count - self.searched >= max(length, SHORTEST):
            self.complete, self.unsearched = True, self.sketch.present.copy()

    def step(self, baseline: Baseline, sensors: Sensors) -> Moves | None:
        """Do a part of what follows a complete round."""
        site, sketch = baseline.site, self.sketch
        if some(self.unsearched):
            own = np.flatnonzero(self.unsearched)[: COMPARED // len(site.home) + 1]
            each = channels(sketch, baseline.regressions, 1 - self.searched / sketch.count)
            for channel, (sought, among) in enumerate(each):
                self.links.search(channel, own, sought, among, site.home)
            self.unsearched[own] = False
            return None
        # A move would end what an incident rests on, or lose what is known of a sensor that is now at rest.
        fixed = baseline.regressions.related(sensors.blamed) | (sensors.original != NEW) | self.moved
        fixed |= ~sketch.present | (site.known & (sketch.powers[0] == 0))
        ends, strength = self.links.confirmed(site.home)
        ends, strength = np.hstack((ends, site.forest)), np.append(strength, np.zeros(site.forest.shape[1]))
        usable = ~sensors.away[ends].any(0)
        sensors.machine = machines(ends[:, usable], strength[usable], site.home, fixed)
        if moves := plan(grouped(sensors.machine), site, sketch, fixed):
            self.moved |= moves.sketched
        else:
            self.complete = self.moved[:] = False
            if baseline.batch.count >= YOUTH or some(site.known & ~sketch.present & ~sensors.tainted):
                sketch.clear()
            self.searched = sketch.count
        return moves
