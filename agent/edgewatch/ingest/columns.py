"""State with one column a sensor, as sensors come and go."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Series: TypeAlias = "array[float]"


def series(numbers: Iterable[float] = ()) -> Series:
    """Numbers that are written one at a time, as quickly as in a list, and that NumPy reads in place."""
    return array("d", numbers)


def column(fill: float | bool | np.float32, *rows: int) -> Any:
    """Declare an array whose last axis is the sensors. A new sensor starts with `fill`."""
    return field(default_factory=lambda: np.full((*rows, 0), fill), metadata={"fill": fill})


@dataclass
class Columns:
    def resize(self, keep: list[int], extra: int) -> None:
        """Keep the sensors at `keep` in every array that `column` declares, and add `extra` at the end."""
        for declared in fields(self):
            if "fill" in declared.metadata:
                kept = getattr(self, declared.name)[..., keep]
                added = np.full((*kept.shape[:-1], extra), declared.metadata["fill"])
                setattr(self, declared.name, np.ascontiguousarray(np.concatenate([kept, added], axis=-1)))

    def copy_columns(self, other: Columns, sensors: list[int]) -> None:
        """Overwrite the last sensors with those at `sensors` in `other`."""
        for declared in fields(self):
            if "fill" in declared.metadata:
                own = getattr(self, declared.name)
                own[..., own.shape[-1] - len(sensors) :] = getattr(other, declared.name)[..., sensors]
