"""Works in rounds: sketch all sensors, search the sketch for links, and bring related sensors together."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgewatch.detect.arrays import NEW, Indices, Mask, PerSensor, per_sensor, some
from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.baseline.section_sums import SectionSums
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.layout.channels import channels
from edgewatch.detect.layout.links import Links
from edgewatch.detect.layout.placement import SPARE, grouped, machines, packed
from edgewatch.detect.layout.sketch import Sketch
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH, FILL, LARGEST, QUOTA

BLOCKS = 8  # in a round, or half of the model's age if that is less
SHORTEST = 8 * BATCH  # samples in a round
YOUNG = 4  # rounds, within which a sensor or a section has little to lose by a move


class Moves(NamedTuple):
    home: Indices  # each sensor's section after them
    founded: list[SectionSums]  # the sums of the new sections
    newcomers: Mask  # these then start afresh,
    beside: Indices  # each in the section of this sensor


@dataclass
class Layout(PerSensor):
    sketch: Sketch = field(default_factory=Sketch)
    links: Links = field(default_factory=Links)
    complete: bool = False  # the round's samples are all in
    unsearched: Mask = per_sensor(False)  # in this round
    spent: Mask = per_sensor(
        False
    )  # this round is of no more use for it: an incident tainted it, or it has moved

    def absorb(self, baseline: Baseline, sensors: Sensors, block: int) -> None:
        """Take the full batch, if the site has several sections."""
        age = baseline.site.trained.max(initial=0)
        if self.complete or len(baseline.site.members) < 2 or not age:
            return
        self.sketch.add(baseline.tamed(), np.isfinite(baseline.signals.missed))
        self.spent |= sensors.tainted
        if self.sketch.count >= max(
            min((baseline.batch.count - self.sketch.count) / 2, BLOCKS * block), SHORTEST
        ):
            self.complete, self.unsearched = True, self.sketch.present & ~self.spent

    def step(self, baseline: Baseline, sensors: Sensors) -> Moves | None:
        """Do a part of what follows a complete round."""
        if some(self.unsearched):
            own = np.flatnonzero(self.unsearched)[: 4 * QUOTA]
            each = channels(self.sketch, baseline.regressions, self.sketch.present & ~self.spent)
            for channel, (sought, among) in enumerate(each):
                self.links.search(channel, own, sought, among, baseline.site.home)
            self.unsearched[own] = False
            return None
        if (moves := self._moves(baseline, sensors)) is None:
            self.complete = self.spent[:] = False
            self.sketch.clear()
        return moves

    def _moves(self, baseline: Baseline, sensors: Sensors) -> Moves | None:
        site, present = baseline.site, self.sketch.present & ~sensors.away
        fixed = baseline.regressions.related(sensors.blamed) | (sensors.original != NEW) | self.spent
        ends, strength = self.links.confirmed(site.home, sensors.modelled <= YOUNG * self.sketch.count)
        ends, strength = np.hstack((ends, site.forest)), np.append(strength, np.zeros(site.forest.shape[1]))
        usable = present[ends].all(0)
        parts = grouped(machines(ends[:, usable], strength[usable], site.home, fixed))

        beside, split, settled = np.arange(len(present), dtype=np.intp), [], []
        for part in parts:
            homes = site.home[part]
            if (homes == homes[0]).all():
                settled.append(part)
            elif (host := _host(part, site, sensors)) is not None:
                beside[part[homes != site.home[host]]] = host
            else:
                split.append(part)
        # A large site takes several steps. The sections that were emptied most are given up at the end.
        moving = packed(split) or self._gathered(settled, site, present & ~fixed)
        moving = moving[: np.searchsorted(np.cumsum([len(each) for each in moving]), 2 * QUOTA) + 1]
        newcomers, home = beside != np.arange(len(beside)), site.home.copy()
        if not moving and not some(newcomers):
            return None
        for k, members in enumerate(moving, len(site.members)):
            home[members], self.spent[members] = k, True
        founded = [SectionSums.seeded(self.sketch.moments(each), self.sketch.count) for each in moving]
        return Moves(home, founded, newcomers, beside)

    def _gathered(self, parts: list[Indices], site: Site, free: Mask) -> list[Indices]:
        """Fewer sections for the `parts` in small, young ones whose sensors are all `free` to move."""
        free = (
            free & (site.pairing.sizes[site.home] <= FILL / 2) & (site.trained <= YOUNG * self.sketch.count)
        )
        free = ~site.pairing.with_any(~free)
        sections = packed([part for part in parts if free[part[0]]])
        return sections if len(sections) < np.count_nonzero(np.bincount(site.home[free])) else []


def _host(part: Indices, site: Site, sensors: Sensors) -> int | None:
    """A sensor in the section that has all of a machine but some newcomers, if there is room for those."""
    age = sensors.modelled[part]
    host = int(part[age.argmax()])
    outside = site.home[part] != site.home[host]
    fits = outside.sum() <= min(len(part) / 2, LARGEST + SPARE - site.pairing.sizes[site.home[host]])
    return host if fits and age[outside].max() < age.max() / 2 else None
