"""All sensors, in sections. Dense sums are kept only within a section, so their cost is linear in the site.

A small site is one section. In a large one, a section holds one machine or several (see `detect/layout/`).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, new_places
from edgewatch.detect.baseline.features import CLOCK, COSINE, KINDS, PREVIOUS, SINE, STEP, SUMMED
from edgewatch.detect.baseline.pairing import Pairing
from edgewatch.detect.baseline.section import Section
from edgewatch.detect.baseline.section_sums import WARM_UP, SectionSums
from edgewatch.detect.tuning import BATCH, DAY, PREDICTORS, TUNING, Tuning
from edgewatch.graph.covariance import RunningCovariance

LONGEST_BLOCK = 16384  # samples that float32 can sum well enough


@dataclass
class Site:
    """What the sections say is gathered here, in arrays that end in an axis of all sensors."""

    tick: float
    members: list[Indices] = field(default_factory=list)  # of each section, in ascending order
    sums: list[SectionSums] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.pairing = Pairing(self.members)
        self.sections = [Section(sums, self.tick) for sums in self.sums]
        self._gather()

    @property
    def home(self) -> Indices:
        """The section of each sensor."""
        return self.pairing.home

    @property
    def blocks(self) -> Indices:
        """The samples in each sensor's block."""
        return np.array([sums.block for sums in self.sums], np.intp)[self.home]

    @property
    def due(self) -> Indices:
        """The samples until it is full."""
        return np.array([sums.due for sums in self.sums], np.intp)[self.home]

    def add(self, features: Floats, usable: Mask, read: Mask) -> None:
        """Add rows of features, with the clock's column. `read` marks the readings in the first row."""
        for members, sums in zip(self.members, self.sums, strict=True):
            rows = features[:, :SUMMED].take(np.append(members, CLOCK), 2)
            sums.add(rows.reshape(len(rows), -1), usable[members], read[members])

    def discard(self, sensors: Mask) -> None:
        """Let these sensors sit out the block."""
        for k, _ in self.holding(sensors):
            self.sums[k].usable &= ~sensors[self.members[k]]

    def commit(self, sections: Iterable[int], tuning: Tuning) -> None:
        """Train some sections on their blocks."""
        for k in sections:
            self.sums[k].overdue = 0
            if self.sums[k].commit(
                max(tuning.site_memory / self.tick, 2 * tuning.memory * self.sums[k].block)
            ):
                self.sections[k] = Section(self.sums[k], self.tick)
        self._gather()

    def begin_blocks(self, sensors: Mask, learning: Mask, tuning: Tuning) -> None:
        """In the sections of these sensors, as long as suits the youngest one that is `learning`.

        Blocks grow with age, so that a drift over hours cannot creep into a model of fast sensors.
        """
        for k, _ in self.holding(sensors):
            sums = self.sums[k]
            youngest = sums.trained.min(where=learning[self.members[k]], initial=sums.trained.max())
            grown = min(youngest / 32, DAY / self.tick, LONGEST_BLOCK)
            sums.due = sums.block = (
                int(max(min(max(youngest / 8, WARM_UP), tuning.block), grown)) // BATCH * BATCH
            )

    def arrange(self, source: Indices, home: Indices, founded: Iterable[SectionSums] = ()) -> None:
        """Sensor k was `source[k]`, and is now in section `home[k]`. It keeps its sums only if it stays.

        The sections beyond the present ones start with the `founded` sums, or else with none.
        """
        seeds, old = iter(founded), list(zip(self.members, self.sums, self.sections, strict=True))
        self.members, self.sums, self.sections = [], [], []
        for k in np.flatnonzero(np.bincount(home)).tolist():
            members = np.flatnonzero(home == k)
            if k < len(old):
                before, sums, section = old[k]
                if not np.array_equal(before, source[members]):
                    sums.regroup(new_places(before, source[members]))
                    sums.due = min(sums.due, TUNING.block)  # a newcomer need not wait for a long one
                    section = Section(sums, self.tick)
            else:
                sums = next(seeds, None) or SectionSums.empty(len(members))
                section = Section(sums, self.tick)
            self.members.append(members)
            self.sums.append(sums)
            self.sections.append(section)
        self.pairing = Pairing(self.members)
        self._gather()

    def adopt(
        self, guests: Mask, hosts: Mask, recent: Callable[[Indices], RunningCovariance], trained: Floats
    ) -> None:
        """Give sensors that have just joined a section moments, from the `recent` ones of its members."""
        for k, places in self.holding(guests & self.pairing.with_any(hosts)):
            members, sums = self.members[k], self.sums[k]
            if sums.moments.spans:
                sums.moments.adopt(moments := recent(members), guests[members], hosts[members])
                sums.trained[places], sums.weight[places] = trained[members[places]], moments.count
                self.sections[k] = Section(sums, self.tick)
        self._gather()

    def holding(self, sensors: Mask) -> Iterator[tuple[int, Indices]]:
        """Each section that has some of these sensors, and their places in it."""
        for k in np.flatnonzero(np.bincount(self.home[sensors])).tolist():
            yield k, np.flatnonzero(sensors[self.members[k]])

    def innovate(self, features: Floats, clock: Floats) -> Floats:
        """The standardised innovations in rows of features."""
        return np.asarray(
            (self.surplus(features) - clock[:, [SINE, COSINE]] @ self.slopes[1:]) * self.precision
        )

    def surplus(self, features: Floats) -> Floats:
        """The steps in features, less their forecasts without the time of day."""
        return np.asarray(
            features[..., STEP, :] - self.intercept - self.slopes[0] * features[..., PREVIOUS, :]
        )

    def copies(self, resolution: Floats, sensor: int) -> Mask:
        """The sensors that are the same probe as this one."""
        members, same = self.members[self.home[sensor]], np.zeros(len(self.home), bool)
        section = self.sections[self.home[sensor]]
        same[members] = section.copies(resolution[members], self.pairing.rank[[sensor]])[0]
        return same

    def _gather(self) -> None:
        sections = self.sections
        models = [section.innovations for section in sections]
        both = list(zip(self.members, sections, strict=True))
        self.mean: Floats = self._joined((each.mean[:, :-1] for each in sections), KINDS)
        self.spread: Floats = self._joined((each.spread[:, :-1] for each in sections), KINDS)
        self.scale: Floats = self._joined((each.scale[:, :-1] for each in sections), KINDS)
        self.known: Mask = self._joined(each.known for each in sections) > 0
        self.trained: Floats = self._joined(sums.trained for sums in self.sums)
        self.intercept: Floats = self._joined(model.intercept for model in models)
        self.slopes: Floats = self._joined((model.slopes.T for model in models), 3)
        self.precision: Floats = self._joined(model.scale for model in models)
        self.reference: Floats = self.pairing.pack(each.reference for each in sections)
        # For each sensor, the others whose innovations are most like its own, and those correlations.
        near = self._joined((members[each.peers[0].T] for members, each in both), PREDICTORS)
        self.peers: Indices = near.T.astype(np.intp)
        self.likeness: Floats = self._joined((each.peers[1].T for each in sections), PREDICTORS).T
        edges = [members[np.array(each.forest[:2])] for members, each in both]
        self.forest: Indices = np.concatenate([np.full((2, 0), NEW, np.intp), *edges], 1)  # 2×edges

    def _joined(self, parts: Iterable[NDArray[Any]], *shape: int) -> Floats:
        whole = np.empty((*shape, len(self.home)))
        for members, part in zip(self.members, parts, strict=True):
            whole[..., members] = part
        return whole
