"""Times and values as callers of the library give them, turned into what the detector takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgewatch.errors import InputError

LATEST = 1e11  # Unix seconds, in the year 5138; a larger time counts in a finer unit

Time = float | datetime | np.datetime64
Values = ArrayLike | Mapping[str, Any]  # or a pandas Series


def seconds(time: Time) -> float:
    """Unix seconds. A datetime without a zone is UTC."""
    try:
        if isinstance(time, datetime):
            count = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
        elif isinstance(time, np.datetime64):
            count = float((time - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        else:
            count = float(time)
    except (TypeError, ValueError, OverflowError):
        count = np.nan
    if not -LATEST / 10 < count < LATEST:
        raise InputError(f"the time is {time!r:.80}; give Unix seconds or a datetime")
    return count


def aligned(values: Any, names: Sequence[str], absent: float = np.nan) -> NDArray[np.float64]:
    """One value for each of `names`: by name from a dict or a Series, and else by position."""
    if type(values) is not np.ndarray and hasattr(values, "items"):
        named = {str(key): value for key, value in values.items()}
        if len(named) < len(values):
            raise InputError("the sample has a name twice; give each sensor one value")
        if not (unknown := named.keys() - set(names)):
            values = [named.get(name, absent) for name in names]
        elif isinstance(values, Mapping) or list(values.keys()) != list(range(len(names))):
            raise InputError(f"the monitor has no sensor {min(unknown)!r:.80}; `add` it, or leave it out")
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        array = np.array([_number(value) for value in np.atleast_1d(np.asarray(values, object))])
    if array.shape != (len(names),):
        raise InputError(f"a sample needs one value for each of the {len(names)} sensors")
    return array


def _number(value: Any) -> float:
    try:
        return np.nan if value is None or repr(value) == "<NA>" else float(value)  # the second is pandas' gap
    except (TypeError, ValueError):
        raise InputError(f"{value!r:.80} is not a number; give NaN or None for a missing value") from None
