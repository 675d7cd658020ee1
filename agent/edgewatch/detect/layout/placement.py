"""Which section each sensor should be in."""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask
from edgewatch.detect.tuning import FILL, LARGEST

FEW, SPARE = 8, 28  # so few sensors may join a machine that is full, until it has so many more


def with_newcomers(home: Indices, sections: int) -> Indices:
    """Give the sensors whose `home` is NEW a section, until their machines are known."""
    new, home = np.flatnonzero(home == NEW), home.copy()
    if sections <= 1 and len(home) <= LARGEST:
        return np.zeros_like(home)
    sizes = np.bincount(home[home != NEW], minlength=max(sections, 1))
    room = max(FILL - sizes.min(), 0)
    home[new[:room]] = sizes.argmin()
    home[new[room:]] = len(sizes) + np.arange(len(new[room:])) // FILL
    return home


def machines(ends: Indices, strength: Floats, home: Indices, fixed: Mask) -> Indices:
    """A number for each sensor, which those of one machine share. `ends` (2×links) are related sensors.

    Links within a section always hold. The others join two parts unless those would be too large together,
    or both have `fixed` sensors. Each sensor's strongest comes first, so that no cut leaves it alone.
    """
    inside, best = home[ends[0]] == home[ends[1]], np.zeros(len(home))
    np.maximum.at(best, ends[0], strength)
    order = np.lexsort((-strength, strength < best[ends[0]], ~inside))
    part, held = list(range(len(home))), fixed.tolist()
    members = [[sensor] for sensor in part]
    for a, b, within in zip(*ends[:, order].tolist(), inside[order].tolist(), strict=True):
        large, small = part[a], part[b]
        if large == small:
            continue
        if len(members[large]) < len(members[small]):
            large, small = small, large
        room = LARGEST + SPARE * (len(members[small]) <= FEW) - len(members[large])
        if within or (len(members[small]) <= room and not (held[large] and held[small])):
            for sensor in members[small]:
                part[sensor] = large
            members[large] += members[small]
            held[large] |= held[small]
    return np.array(part, np.intp)


def packed(parts: list[Indices]) -> list[Indices]:
    """Sections that hold these machines, the largest first, each in the first one that it fits into."""
    sections: list[list[int]] = []
    for part in sorted(parts, key=len, reverse=True):
        section = next((each for each in sections if len(each) + len(part) <= FILL), None)
        if section is None:
            sections.append(section := [])
        section += part.tolist()
    return [np.array(sorted(section), np.intp) for section in sections]


def grouped(numbers: Indices) -> list[Indices]:
    """The places of each number, in ascending order."""
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
