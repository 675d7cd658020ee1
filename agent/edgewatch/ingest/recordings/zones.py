"""Time zones: by name, by offset, and by the letters that the tz database gives them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from edgewatch.errors import InputError
from edgewatch.ingest.recordings.source import log
from edgewatch.settings import suggest

SEASONS = datetime(2025, 1, 15), datetime(2025, 7, 15)  # a zone's letters are those of these two days

_OFFSET = re.compile(r"(?:(?:UTC|GMT) ?|^|(?<=[(\[ ]))([-+−])([01]?\d)(?::?([0-5]\d))?(?!\d)", re.IGNORECASE)
_NAME = re.compile(r"[A-Z][a-z]+(?:/[A-Z][\w-]+)+")
_LETTERS = re.compile(r"(?<![A-Za-z])(?:[A-Z]{2,3}T|UTC|utc|gmt)(?![A-Za-z])")


def given_zone(text: str) -> tzinfo:
    """The zone that `--timezone` names."""
    if offset := _OFFSET.fullmatch(text):
        return _fixed(offset)
    names = {name.lower(): name for name in available_timezones()}
    if text.lower() not in names:
        advice = suggest(text, names.values(), "give one like Europe/Berlin or +01:00")
        raise InputError(f"--timezone {text!r:.80} is not known; {advice}")
    return ZoneInfo(names[text.lower()])


def zone_in_title(title: str, given: tzinfo | None) -> tzinfo | None:
    """The zone of the times under a title, which is the `given` one unless the title names another.

    >>> print(zone_in_title("Date Time, GMT-06:00", None), zone_in_title("Time (Asia/Tokyo)", None))
    UTC-06:00 Asia/Tokyo
    """
    if offset := _OFFSET.search(title):
        return _fixed(offset)
    if (name := _NAME.search(title)) and name[0] in available_timezones():
        return ZoneInfo(name[0])
    letters = [found.upper() for found in _LETTERS.findall(title)]
    if {"UTC", "GMT"}.intersection(letters) and len(letters) == 1:
        return UTC
    if given is None:
        for zone in _zones() if len(letters) == 2 else ():  # CET/CEST stands for a zone with summer time
            if set(letters) == _offsets(zone).keys():
                return zone
        for each in letters:
            if each in _meanings():
                return timezone(offset_of(each, None))
    return given


@cache
def offset_of(letters: str, given: tzinfo | None) -> timedelta:
    """What letters like CST mean in the `given` zone, or else in most zones. ValueError if in none."""
    if given and letters in (own := _offsets(given)):
        return own[letters]
    if not (meanings := _meanings().get(letters)):
        raise ValueError(letters)
    [(offset, _)] = meanings.most_common(1)
    if len(meanings) > 1:
        log.warning(
            "%s has several meanings, and is read as %s; --timezone sets another", letters, timezone(offset)
        )
    return offset


def _fixed(offset: re.Match[str]) -> tzinfo:
    size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    return timezone(size if offset[1] == "+" else -size)


def _offsets(zone: tzinfo) -> dict[str, timedelta]:
    return {zone.tzname(day) or "": zone.utcoffset(day) or timedelta() for day in SEASONS}


def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in sorted(available_timezones()) if "/" in name]


@cache
def _meanings() -> dict[str, Counter[timedelta]]:
    """How many zones give each offset to some letters."""
    meanings = defaultdict[str, Counter[timedelta]](Counter)
    for zone in _zones():
        for letters, offset in _offsets(zone).items():
            meanings[letters][offset] += 1
    return dict(meanings)
