"""Keeps each sensor in one unit, where an export writes 952 W in one row and 1.06 kW in the next."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from edgewatch.ingest.payloads.units import SPELLINGS
from edgewatch.ingest.recordings.source import quote

PREFIXES = {
    "n": -9,
    "µ": -6,
    "μ": -6,
    "u": -6,
    "m": -3,
    "c": -2,
    "d": -1,
    "h": 2,
    "k": 3,
    "K": 3,
    "M": 6,
    "G": 9,
}
SECONDS = {"ns": 1e-9, "µs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0}


class Scales:
    """`units` has each sensor's: the smallest among its first rows, or else the first that it comes with."""

    def __init__(self) -> None:
        self.units: dict[str, str] = {}

    def choose(self, name: str, units: Iterable[str]) -> None:
        """Note the units of a sensor's first rows."""
        for unit in units:
            if (_factor(unit, self.units.setdefault(name, unit)) or 1) < 1:
                self.units[name] = unit

    def convert(self, name: str, value: float, unit: str) -> float:
        """The value in its sensor's unit. Raises ValueError if the two measure differently."""
        if unit == (own := self.units.setdefault(name, unit)):
            return value
        if (factor := _factor(unit, own)) is None:
            raise ValueError(f"{quote(name)} is in {quote(unit)} here, and in {quote(own)} elsewhere")
        return float(f"{value * factor:.15g}")


@lru_cache(maxsize=256)
def _factor(unit: str, other: str) -> float | None:
    """How many of the `other` make one `unit`.

    >>> _factor("kW", "W"), _factor("MWh", "kwh"), _factor("min", "s"), _factor("°F", "°C")
    (1000.0, 1000.0, 60.0, None)
    """
    if unit in SECONDS and other in SECONDS:
        return SECONDS[unit] / SECONDS[other]
    for power, base in _splits(unit):
        for other_power, other_base in _splits(other):
            if base == other_base:
                return 10.0 ** (power - other_power)
    return None


def _splits(unit: str) -> list[tuple[int, str]]:
    """The ways to read a unit as a power of ten and a base. The prefix of cm³ is no plain factor."""
    unit = unicodedata.normalize("NFKC", SPELLINGS.get(unit, unit)).replace(" ", "").rstrip(".")
    prefixed = unit[:1] in PREFIXES and re.fullmatch(r"[^\W\d]+(?:[/·*].*)?", unit[1:])
    return [(PREFIXES[unit[0]], unit[1:].lower()), (0, unit.lower())] if prefixed else [(0, unit.lower())]
