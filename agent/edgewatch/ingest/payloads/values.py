"""Numbers, two-state words and timestamps, as devices spell them."""

from __future__ import annotations

import re
from datetime import datetime

LARGEST = 1e30  # beyond any measurement; PLCs send the largest float32 to mean "no value"
EARLIEST_STAMP = 1e9  # Unix seconds (2001); a clock that was never set counts from 1970 or 2000
LATEST_STAMP = 1e10  # Unix seconds (2286); anything later is in a finer unit

STATES = {
    word: value
    for value, words in (
        (1.0, "on true yes open opened active running detected occupied wet home lock locked"),
        (0.0, "off false no closed close inactive stopped clear unoccupied dry not_home unlock unlocked"),
    )
    for word in words.split()
}
PIN_LEVELS = {"HIGH": 1.0, "LOW": 0.0}  # in lower case they are two of a fan's three speeds
# Ways to say that there is no value at the moment.
GAPS = frozenset(
    {"", "-", "--", "---", "?", "???", "na", "n/a", "nan", "-nan", "inf", "+inf", "-inf", "infinity"}
    | {"-infinity", "nil", "none", "null", "undefined", "unavailable", "unknown", "error"}
)

# Units are listed because "2nd floor", "404 Not Found" and "7c11aa" also begin with a number.
_UNIT = (
    r"(?:[°º] ?[CFK]?|[℃℉%‰]|% ?rh|rh|deg(?:rees?)? ?[CF]?|pp[mbt]|[rlgb]pm|cfm|psi[ag]?|(?:mm|in)Hg|inH2O"
    r"|GWh?|GJ|dB[Am]?|lux|lx|ft|in|mi|mph|kph|kn|gal|lbs?|pH|NTU|min|sec|watts?|volts?|amps?|percent"
    r"|[µμumcdhkn]?(?:VArh?|VAh?|[WA]h?|V(?:[AD]C)?|Hz|Pa|bar|ohms?|Ω|Nm|Sv|[mglsJNthCFK])[23²³]?)"
)
UNIT = rf"{_UNIT}(?:[/·*]{_UNIT}){{0,2}}"
_QUANTITY = re.compile(rf"([-+]?(?:[0-9][0-9.,]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)\s?({UNIT})?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:(,)\d{3})+(?:\.\d+)?|[-+]?[1-9]\d{0,2}(?:(\.)\d{3})+,\d+")
_LONGEST = 64  # characters of a number with its unit


def read_text(text: str) -> float | bool | None:
    """The number or state that a text spells, if any.

    >>> [read_text(text) for text in ("-3,25 °C", "OFF", "1,234.5", "1,234", "2nd floor")]
    [-3.25, False, 1234.5, None, None]
    """
    text = text.strip()
    if len(text) > _LONGEST:
        return None
    if (state := STATES.get(text.lower(), PIN_LEVELS.get(text))) is not None:
        return bool(state)
    if not (quantity := _QUANTITY.fullmatch(text.replace("−", "-"))):
        return None
    digits = quantity[1]
    if "," in digits:
        if grouped := _GROUPED.fullmatch(digits):
            if "." not in digits:  # 1,234 may be a fraction, and 255,128,100 a colour
                return None
            digits = digits.replace(grouped[1] or grouped[2], "")
        digits = digits.replace(",", ".")
    try:
        number = float(digits)
    except ValueError:
        return None
    return number if abs(number) < LARGEST else None


def unit_in_value(text: str) -> str | None:
    """The unit that follows a number.

    >>> unit_in_value("820 m³/h"), unit_in_value("820")
    ('m³/h', None)
    """
    quantity = len(text) <= _LONGEST and _QUANTITY.fullmatch(text.strip().replace("−", "-"))
    return quantity[2] if quantity else None


def read_stamp(value: object) -> float | None:
    """Unix seconds from a count of seconds or finer units, or from ISO 8601 with a time zone."""
    if type(value) is str:
        try:
            if value[4:5] == "-":
                moment = datetime.fromisoformat(value)
                value = moment.timestamp() if moment.tzinfo else None
            else:
                value = float(value)
        except ValueError:
            return None
    if not isinstance(value, int | float) or not value < LATEST_STAMP * 1e9:
        return None
    while value >= LATEST_STAMP:
        value /= 1000
    return float(value) if value >= EARLIEST_STAMP else None
