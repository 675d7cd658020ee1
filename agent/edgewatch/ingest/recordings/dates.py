"""Times as recordings spell them. dateutil reads them; this holds it to whole dates in one order."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from dateutil import parser

from edgewatch.ingest.recordings.source import quote
from edgewatch.ingest.recordings.zones import offset_of

DAY = 86400.0
LATEST = 253402300800.0 - 366 * DAY  # Unix seconds; the year 9999 is the last that can be printed
FINER_UNIT = 1e11  # a Unix time beyond this (the year 5138) counts milliseconds or less
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"
EPOCH = datetime(1970, 1, 1)
LONGEST = 80  # characters of a time

_NUMBERS = re.compile(r"(?<![\w:./-])(\d{4}|\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])")
_PLAIN_NUMBER = re.compile(r"\d+|[-+]?\d{0,7}[.,]\d+")  # eight digits before the mark may be a date
_COMPACT = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d([T _]?[0-2]\d(?:[0-6]\d){0,2}Z?)?")
_MIDNIGHT = re.compile(
    r"[ T](?:00?:00[:.0]*|12:00[:.0]* ?AM)(?= \d\d?:)"
)  # of a date, before its time of day
_CLOCK = re.compile(
    r"(?<![^\sT_])(\d\d?)(:|(?<=\d[ T_]\d\d)[-.h])([0-5]\d)"  # hours, separator and minutes
    r"(?:\2([0-6]\d(?:[.,:]\d+)?))?(?!\d)"
)
# After the clock: an interval's end, a zone's long name, and the GMT of GMT+1, which dateutil takes for -1.
_UNREAD = re.compile(r" [-–] .*|\s*[(\[].*|(?:GMT|UTC)(?= ?[-+])")


class _Calendar(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """As strptime has it. dateutil's own rule depends on today's date."""
        return year if century_specified or year > 99 else year + (1900 if year >= 69 else 2000)


_PARSER = parser.parser(_Calendar())


def is_date(text: str) -> bool:
    """Whether a text is a date, with or without a time of day."""
    text = text.strip()
    return not _PLAIN_NUMBER.fullmatch(text) and any(
        _seconds(text, order) is not None for order in _orders(text)
    )


def is_compact(text: str) -> bool:
    return bool(_COMPACT.fullmatch(text.strip()))


def is_time_of_day(text: str) -> bool:
    return bool(_CLOCK.match(text.strip())) and is_date(f"2000-01-01 {text.strip()}")


def has_time_of_day(text: str) -> bool:
    compact = _COMPACT.fullmatch(text)
    return bool(compact[1] if compact else _CLOCK.search(text) and is_date(text))


def is_midnight(text: str) -> bool:
    return bool(_MIDNIGHT.search(f"{text} 0:"))


def needs_order(text: str) -> bool:
    """Whether the spelling leaves the order of day, month and year open."""
    return bool((numbers := _NUMBERS.search(text)) and len(numbers[1]) < 4)


def unix_seconds(count: float) -> float:
    """Seconds from a count of seconds, or of milli-, micro- or nanoseconds."""
    for _ in range(3):
        if count >= FINER_UNIT:
            count /= 1000
    return checked(count)


def checked(seconds: float) -> float:
    if not -FINER_UNIT / 10 < seconds < LATEST:
        raise ValueError(f"{seconds:g} is not a Unix time")
    return seconds


def to_seconds(moment: datetime) -> float:
    """A time without a zone is UTC, so results do not depend on the machine."""
    return checked(moment.timestamp() if moment.tzinfo else (moment - EPOCH).total_seconds())


def read_unix_or_iso(value: str | float) -> float:
    if isinstance(value, str) and not value.replace(".", "", 1).isdecimal():
        return to_seconds(read_date(value, YEAR_FIRST))
    return unix_seconds(float(value))


def read_date(text: str, order: str, zone: tzinfo | None = None) -> datetime:
    """`order` applies where the spelling leaves it open, and `zone` says what letters like CST mean.

    >>> print(read_date("2 Jan 1970 1:00 PM", DAY_FIRST), read_date("01/02/70 13", MONTH_FIRST))
    1970-01-02 13:00:00 1970-01-02 13:00:00
    """
    if text[4:5] == "-":
        try:
            return datetime.fromisoformat(text.replace("Z+", "+").replace("Z-", "-"))
        except ValueError:
            pass
    text = _MIDNIGHT.sub("", text)
    try:
        if not (clock := _CLOCK.search(text, 0, LONGEST)):
            return _parse(text, "", order, zone)
        # dateutil is slow, so it reads each hour once, and the rest is added.
        hours, _, minutes, seconds = clock.groups("0")
        late = hours == "24"
        before = f"{text[: clock.start()]}{'00' if late else hours.zfill(2)}:00"
        rest = DAY * late + 60 * int(minutes) + float(seconds.replace(",", ".").replace(":", "."))
        return _parse(before, text[clock.end() :], order, zone) + timedelta(0, rest)
    except (ValueError, ArithmeticError):
        raise ValueError(f"{quote(text)} is not a time like 2026-03-14 09:27:00") from None


@lru_cache(maxsize=256)
def _parse(before: str, after: str, order: str, zone: tzinfo | None) -> datetime:
    """The text up to the end of its clock, and the rest."""
    text = before.upper().replace("_", " ") + _UNREAD.sub(" ", after.upper())
    # dateutil takes an order as a hint only, and would change it from row to row.
    if numbers := _NUMBERS.search(text):
        order = YEAR_FIRST if len(numbers[1]) == 4 else order
        year, month, day = (numbers.group(1, 3, 4)[order.index(letter)] for letter in "ymd")
        if len(year) == 1 or len(day) > 2 or not 0 < int(month) <= 12:
            raise ValueError(text)
        iso = f"{_PARSER.info.convertyear(int(year), len(year) > 2):04}-{month:0>2}-{day:0>2}"
        text = text[: numbers.start()] + iso + text[numbers.end() :]
    elif compact := _COMPACT.fullmatch(text):
        text = f"{text[:8]} {(compact[1] or '').lstrip('T ')}"
    elif not (_COMPACT.match(text) or any(map(_PARSER.info.month, re.findall("[A-Z]{3,}", text)))):
        raise ValueError(text)
    if len(text) > LONGEST:
        raise ValueError(text)

    def zone_of(letters: str | None, seconds: int | None) -> tzinfo | None:
        if seconds is not None:
            return timezone(timedelta(seconds=seconds))
        return timezone(offset_of(letters, zone)) if letters else None

    moment = _PARSER.parse(text, datetime.min, tzinfos=zone_of)
    if moment.year < 1900:  # it has none
        raise ValueError(text)
    return moment


def settle_order(texts: Iterable[str]) -> str | None:
    """The order of day and month that the times show, reading no further than it must; None if they do not.

    An order is ruled out by a date that it makes impossible, and proved by rows that run on over midnight.
    """
    latest: dict[str, float] = {}
    travelled = dict.fromkeys((DAY_FIRST, MONTH_FIRST, YEAR_FIRST), 0.0)
    longest_step, matters, dotted = 0.0, False, False
    for text in texts:
        times = {order: time for order in travelled if (time := _seconds(text, order)) is not None}
        if not times:
            continue  # reading the row will report it
        if len(times) == 1 or not needs_order(text):
            return next(iter(times))
        steps = {order: abs(time - latest[order]) for order, time in times.items() if latest}
        if len(set(steps.values())) == 1 and min(steps.values()) < DAY:
            longest_step = max(longest_step, *steps.values())
        elif len(near := [order for order, step in steps.items() if step <= 2 * longest_step]) == 1:
            return near[0]
        travelled = {order: travelled[order] + steps.get(order, 0.0) for order in times}
        matters |= times.get(DAY_FIRST) != times.get(MONTH_FIRST)
        latest, dotted = times, bool((numbers := _NUMBERS.search(text)) and numbers[2] == ".")
    # A short year rarely comes first, so that order needs to be the only one that keeps the rows together.
    if travelled.pop(YEAR_FIRST, float("inf")) * 10 < min(travelled.values()):
        return YEAR_FIRST
    return next(iter(travelled)) if len(travelled) == 1 or dotted or not matters else None


def _orders(text: str) -> tuple[str, ...]:
    return (DAY_FIRST, MONTH_FIRST, YEAR_FIRST) if needs_order(text) else (DAY_FIRST,)


def _seconds(text: str, order: str) -> float | None:
    """The time on its own clock. The letters of its zone are left for the row to look up."""
    with suppress(ValueError):
        return to_seconds(read_date(re.sub(r"(?<=[\dMm] )[A-Z]{2,3}[TZ]$", "", text).strip(), order))
    return None
