"""Array types, and arrays that follow the sensors when some join or leave."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Item = TypeVar("Item", bound=np.generic)

NEW = -1  # in a `source`, a sensor with no past
P = -1  # in a shape, an axis of sensors
TINY = 1e-30  # keeps a divisor above zero, and an average of zeros from decaying into slow denormal numbers


def per_sensor(fill: float, *shape: int, dtype: DTypeLike | None = None) -> Any:
    """Declare an array of this shape, by default (P,), in which a new sensor starts with `fill`."""
    shape = shape or (P,)
    axes = [axis for axis, length in enumerate(shape) if length == P]
    empty = np.full([max(length, 0) for length in shape], fill, dtype)
    return field(default_factory=empty.copy, metadata={"fill": fill, "axes": axes})


@dataclass
class PerSensor:
    """Holds arrays that `per_sensor` declares, and parts that hold more."""

    def regroup(self, source: Indices) -> None:
        """Follow a change of sensors: sensor k was `source[k]`, or starts afresh where that is NEW."""
        for declared in fields(self):
            value: Any = getattr(self, declared.name, None)
            if declared.metadata:
                setattr(self, declared.name, regrouped(value, source, **declared.metadata))
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, PerSensor):
                    part.regroup(source)


def regrouped(array: NDArray[Item], source: Indices, axes: list[int], fill: float = 0) -> NDArray[Item]:
    """Along `axes`, entry k comes from `source[k]`, or is `fill` where that is NEW."""
    result = np.full([len(source) if k in axes else n for k, n in enumerate(array.shape)], fill, array.dtype)
    old = np.flatnonzero(source != NEW)
    before = (slice(None),) * axes[0]
    for strip in np.array_split(old, 1 + len(old) // 64):  # so that no second copy of the whole is made
        others = len(axes) - 1
        result[before + np.ix_(strip, *[old] * others)] = array[
            before + np.ix_(source[strip], *[source[old]] * others)
        ]
    return result


def new_places(source: Indices, sensors: Indices) -> Indices:
    """Where these sensors are after a `regroup`; NEW for those that are gone, or that were NEW."""
    places = np.full(max(source.max(initial=0), sensors.max(initial=0)) + 2, NEW, np.intp)
    places[source[source != NEW]] = np.flatnonzero(source != NEW)
    return places[sensors]


def add_products(matrix: Floats, rows: Floats) -> None:
    """`matrix += rowsᵀ rows`, in strips that fit the processor's cache."""
    columns, strip = rows.T.copy(), 1 + 65536 // (1 + len(matrix))
    for start in range(0, len(matrix), strip):
        matrix[start : start + strip] += columns[start : start + strip].dot(rows)


def bounded(values: Floats, bound: Floats | float) -> Floats:
    """`np.clip(values, -bound, bound)`, in a third of its time on short arrays."""
    return np.minimum(np.maximum(values, -bound), bound)


def some(mask: Mask) -> bool:
    """`mask.any()`, in a tenth of its time on short arrays."""
    return 1 in mask.tobytes()


def every(mask: Mask) -> bool:
    """`mask.all()`, likewise."""
    return 0 not in mask.tobytes()
