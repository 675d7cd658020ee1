"""Array types, and how arrays follow the sensors when some join or leave."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Item = TypeVar("Item", bound=np.generic)

NEW = -1  # in a `source`, a sensor with no past


def regrouped(array: NDArray[Item], source: Indices, axes: int = 1, fill: float = 0) -> NDArray[Item]:
    """Rearrange the last `axes` axes: sensor k comes from `source[k]`, or is `fill` where that is NEW."""
    result = np.full(array.shape[:-axes] + (len(source),) * axes, fill, array.dtype)
    old = np.flatnonzero(source != NEW)
    result[(..., *np.ix_(*[old] * axes))] = array[(..., *np.ix_(*[source[old]] * axes))]
    return result


def add_outer(matrix: Floats, vector: Floats) -> None:
    """`matrix += vector vectorᵀ`, in strips that fit the processor's cache."""
    rows = 1 + 32768 // (1 + len(vector))
    for start in range(0, len(vector), rows):
        matrix[start : start + rows] += np.einsum("i,j->ij", vector[start : start + rows], vector)
