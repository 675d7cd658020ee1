"""Several values in one text, as in `47.5;41.0;-;on`, `t=21.5,h=40` or collectd's `TIME:51.3`."""

from __future__ import annotations

import re
from typing import Any

from edgewatch.ingest.payloads.values import GAPS, read_stamp, read_text

LONGEST = 4096  # characters
_PAIR = re.compile(r"\s*([^\W\d][\w.-]*)\s*[=:]([^=:]*)")


def split(text: str) -> list[Any] | dict[str, Any] | None:
    """The JSON document that says the same as a text of joined values, if it is one.

    >>> split("47.5;-;on"), split("t=21.5,h=40"), split("1780000000:51.3"), split("see 3; or not")
    (['47.5', '-', 'on'], {'t': '21.5', 'h': '40'}, [[1780000000.0, '51.3']], None)
    """
    if len(text) > LONGEST or not (separator := next((mark for mark in ";|\t&,:" if mark in text), None)):
        return None
    parts = text.removesuffix(separator).split(separator)
    if separator == ":":
        time, values = read_stamp(parts[0]), parts[1:]
        return [[time, values if len(values) > 1 else values[0]]] if time and _are_values(values) else None
    if len(parts) < 2:
        return None
    if len(pairs := [pair for pair in map(_PAIR.fullmatch, parts) if pair]) == len(parts):
        return {pair[1]: pair[2] for pair in pairs} if _are_values([pair[2] for pair in pairs]) else None
    # A comma may also be a decimal sign, or stand within a colour or a pair of coordinates.
    if separator == "&" or (separator == "," and not (len(parts) > 2 and "." in text)):
        return None
    return parts if _are_values(parts) else None


def _are_values(parts: list[str]) -> bool:
    """Whether there is a number, and at most half of the parts are other text than a value or a gap."""
    values = [read_text(part) for part in parts]
    texts = sum(v is None and part.strip().lower() not in GAPS for v, part in zip(values, parts, strict=True))
    return any(type(value) is float for value in values) and 2 * texts <= len(parts)
