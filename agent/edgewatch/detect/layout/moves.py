"""Brings the parts of each machine into one section, with as much as can be kept of their moments.

- A young machine *founds* a section, with others of its like. The sketch gives it all its moments.
- Otherwise its oldest part is the *host*, and keeps its moments. The others *join* it like late sensors, with
  the sketch for a start.
- A host whose section has no room first *leaves* for a new one, and takes its moments along.
"""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import Indices, Mask
from edgewatch.detect.baseline.section_sums import SectionSums
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.layout.placement import SPARE, packed
from edgewatch.detect.layout.sketch import SUMS, Sketch
from edgewatch.detect.tuning import FILL, LARGEST, QUOTA


@dataclass
class Moves:
    home: Indices  # each sensor's section after them
    sketched: Mask  # the sensors whose moments then come from the sketch
    hosts: Mask
    founded: list[SectionSums] = field(default_factory=list)  # the sums of the new sections

    def found(self, members: Indices, sums: SectionSums, site: Site) -> None:
        self.home[members] = len(site.members) + len(self.founded)
        self.founded.append(sums)


def plan(machines: list[Indices], site: Site, sketch: Sketch, fixed: Mask) -> Moves | None:
    """The next moves, if any are left. A large site takes several turns. The `fixed` sensors stay."""
    moves = Moves(site.home.copy(), np.zeros_like(fixed), np.zeros_like(fixed))
    young = (site.trained <= 2 * max(sketch.count, SUMS)) & ~fixed  # the sketch has most of their past
    founding = []
    for machine in (each for each in machines if np.ptp(site.home[each])):
        if young[machine].all():
            founding.append(machine)
        elif np.count_nonzero(moves.home != site.home) < QUOTA / 4:
            _join(machine, site, fixed, moves)
    sections = packed(founding) or _gathered(machines, site, young & (moves.home == site.home).all())
    for members in sections[: np.searchsorted(np.cumsum([len(each) for each in sections]), 2 * QUOTA) + 1]:
        moves.found(members, SectionSums.seeded(sketch.moments(members), sketch.count), site)
        moves.sketched[members] = True
    return None if (moves.home == site.home).all() else moves


def _join(machine: Indices, site: Site, fixed: Mask, moves: Moves) -> None:
    homes = site.home[machine]
    k = int(np.bincount(homes, np.where(fixed[machine], np.inf, site.trained[machine])).argmax())
    hosts, guests = machine[homes == k], machine[homes != k]
    size = np.count_nonzero(moves.home == k) + len(guests)
    if size > max(LARGEST, len(machine)) and not fixed[hosts].any():
        sums = deepcopy(site.sums[k])
        sums.regroup(site.pairing.rank[hosts])
        moves.found(hosts, sums, site)
    elif size <= max(LARGEST + SPARE, len(machine)):
        moves.home[guests], moves.sketched[guests], moves.hosts[hosts] = k, True, True


def _gathered(machines: list[Indices], site: Site, young: Mask) -> list[Indices]:
    """Fewer sections for what is left in small ones, whose sensors are all `young`."""
    free = ~site.pairing.with_any(~young | (site.pairing.sizes[site.home] > FILL / 2))
    sections = packed([machine for machine in machines if free[machine].all()])
    return sections if len(sections) < np.count_nonzero(np.bincount(site.home[free])) else []
