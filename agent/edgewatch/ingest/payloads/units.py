"""Units and titles as people write them. They are only shown, and never converted."""

from __future__ import annotations

import re

from edgewatch.ingest.payloads.rules import any_of, spell
from edgewatch.ingest.payloads.values import GAPS, UNIT

LONGEST_UNIT, LONGEST_TITLE = 24, 100  # characters
WORDS = any_of("units? uom einheit unit_of_measure(?:ment)? eng(?:ineering)?_units?")
# Where a degree sign is hard to send. SenML writes Cel.
SPELLINGS = {
    spelling: unit
    for unit, spellings in (("°C", "C Cel degC ℃ ºC celsius"), ("°F", "F degF ℉ ºF fahrenheit"))
    for spelling in spellings.split()
}

_KNOWN = re.compile(
    rf"{UNIT}|[\w²³]{{0,4}}[/°%][\w²³/]{{0,6}}|[MG]?(?:J|BTU)|Cel|celsius|fahrenheit", re.IGNORECASE
)
_UNIT_KEY = re.compile(rf"/\$?(?:(\w+?)_)??{WORDS}/")
_BRACKETED = re.compile(r"(.*[^\s/])\s*[(\[]([^()\[\]]+)[)\]]", re.DOTALL)


def as_title(value: object) -> str | None:
    """Text on one line, without control characters."""
    if not isinstance(value, str):
        return None
    text = "".join(c if c.isprintable() else " " for c in value[: 2 * LONGEST_TITLE])
    return " ".join(text.split())[:LONGEST_TITLE] or None


def as_unit(value: object) -> str | None:
    """The unit in a field that is meant to hold one. A number there is a device's address."""
    text = as_title(value) or ""
    if len(text) > LONGEST_UNIT or text.isdigit() or text.lower() in GAPS:
        return None
    return SPELLINGS.get(text, text)


def known_unit(value: object) -> str | None:
    """The same where a field may hold something else, and so must look like a unit."""
    return unit if (unit := as_unit(value)) and _KNOWN.fullmatch(unit) else None


def unit_key(key: str) -> str | None:
    """If a key or a title announces a unit, the words that say whose.

    >>> unit_key("TempUnit"), unit_key("unit_of_measurement"), unit_key("community")
    ('temp', '', None)
    """
    found = _UNIT_KEY.fullmatch(spell(key))
    return (found[1] or "") if found else None


def split_title(name: str) -> tuple[str, str | None] | None:
    """What stands before a name's last brackets, and the unit in them, if that is one.

    >>> split_title("Flow [m3/h]"), split_title("Flow (north)"), split_title("Flow")
    (('Flow', 'm3/h'), ('Flow', None), None)
    """
    found = name.endswith((")", "]")) and _BRACKETED.fullmatch(name)
    return (found[1], known_unit(found[2])) if found else None
