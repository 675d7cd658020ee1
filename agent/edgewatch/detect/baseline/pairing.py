"""The pairs of sensors that share a section. An array with one number for each pair is *packed*."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import field
from functools import lru_cache
from typing import Any

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask


def per_pair(*shape: int) -> Any:
    """Declare a packed array, with these axes before that of the pairs."""
    return field(default_factory=np.zeros((*shape, 0), np.float32).copy)


class Pairing:
    """The pairs come section by section, each in the reading order of its matrix's lower triangle."""

    def __init__(self, members: list[Indices]) -> None:
        self.members = members
        self.sizes: Indices = np.array([len(each) for each in members], np.intp)
        self.home: Indices = np.zeros(self.sizes.sum(), np.intp)  # each sensor's section
        self.rank: Indices = np.zeros_like(self.home)  # and its place there
        ends = [np.zeros((2, 0), np.intp)]
        for k, each in enumerate(members):
            self.home[each], self.rank[each] = k, np.arange(len(each))
            ends.append(each[np.array(np.nonzero(_below(len(each))))])
        self.ends: Indices = np.concatenate(ends, 1)  # 2×pairs
        self.starts: Indices = np.append(0, np.cumsum(self.sizes * (self.sizes - 1) // 2))

    def __len__(self) -> int:
        return len(self.ends[0])

    def places(self, a: Indices, b: Indices) -> Indices:
        """Where the pairs of `a` and `b`, which are broadcast, lie; NEW for two that are no pair."""
        home, rank = np.append(self.home, NEW), np.append(self.rank, 0)
        low, high = np.minimum(rank[a], rank[b]), np.maximum(rank[a], rank[b])
        paired = (home[a] == home[b]) & (low < high)
        return np.where(paired, self.starts[home[a]] + high * (high - 1) // 2 + low, NEW)

    def pack(self, matrices: Iterable[Floats]) -> Floats:
        """From a symmetric matrix for each section."""
        return np.concatenate([np.zeros(0, np.float32), *(each[_below(len(each))] for each in matrices)])

    def square(self, packed: Floats, sensors: Indices, fill: float = 0) -> Floats:
        """The matrix of some sensors. It has `fill` on the diagonal, and between sections."""
        places = self.places(sensors[:, None], sensors)
        matrix = np.full(places.shape, fill, packed.dtype)
        matrix[places != NEW] = packed[places[places != NEW]]
        return matrix

    def products(self, x: Floats, y: Floats) -> Floats:
        """xᵀy, which must be symmetric, packed."""
        return self.pack(x.T[each] @ y[:, each] for each in self.members)

    def with_any(self, sensors: Mask) -> Mask:
        """The sensors that share a section with any of these."""
        return np.asarray(np.bincount(self.home[sensors], minlength=len(self.members))[self.home] > 0)


@lru_cache(maxsize=128)
def _below(size: int) -> Mask:
    return np.tri(size, k=-1, dtype=bool)
