"""Array types, and arrays that follow the sensors when some join or leave."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Item = TypeVar("Item", bound=np.generic)

NEW = -1  # in a `source`, a sensor with no past
P = -1  # in a shape, an axis of sensors
TINY = 1e-30  # keeps a divisor above zero, and an average of zeros from decaying into slow denormal numbers
STRIP = 128  # sensors that are worked on at once, which bounds the memory and suits the processor's cache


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

    def part(self, sensors: Indices) -> Self:
        """A copy that has only these sensors. It is for a class without parts of its own."""
        part = copy(self)
        part.regroup(sensors)
        return part

    def put(self, sensors: Indices, part: Self) -> None:
        """Overwrite these sensors with those of a `part`."""
        for declared in fields(self):
            if declared.metadata:
                (axis,) = declared.metadata["axes"]
                getattr(self, declared.name)[(slice(None),) * axis + (sensors,)] = getattr(
                    part, declared.name
                )


def regrouped(array: NDArray[Item], source: Indices, axes: list[int], fill: float = 0) -> NDArray[Item]:
    """Along `axes`, entry k comes from `source[k]`, or is `fill` where that is NEW."""
    if not array.size:
        return np.full(
            [len(source) if k in axes else n for k, n in enumerate(array.shape)], fill, array.dtype
        )
    for axis in axes:
        array = array.take(source, axis)
        array[(slice(None),) * axis + (source == NEW,)] = fill
    return array


def strips(sensors: int, size: int = STRIP) -> Iterator[slice]:
    """Slices that cover so many sensors."""
    return (slice(start, start + size) for start in range(0, sensors, size))


def new_places(source: Indices, sensors: Indices) -> Indices:
    """Where these sensors are after a `regroup`; NEW for those that are gone, or that were NEW."""
    places = np.full(max(source.max(initial=0), sensors.max(initial=0)) + 2, NEW, np.intp)
    places[source[source != NEW]] = np.flatnonzero(source != NEW)
    return places[sensors]


def mirror(matrix: Floats) -> None:
    """Make a matrix symmetric to the last bit, from its lower triangle, which is all that is saved."""
    np.copyto(matrix.T, matrix, where=np.tri(len(matrix), k=-1, dtype=bool))


def bounded(values: Floats, bound: Floats | float) -> Floats:
    """`np.clip(values, -bound, bound)`, in a third of its time on short arrays."""
    return np.minimum(np.maximum(values, -bound), bound)


def some(mask: Mask) -> bool:
    """`mask.any()`, in a tenth of its time on short arrays."""
    return 1 in mask.tobytes()


def every(mask: Mask) -> bool:
    """`mask.all()`, likewise."""
    return 0 not in mask.tobytes()
