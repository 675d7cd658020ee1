"""Gives each row of a table its time, and says whether the rows are in order."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import chain

from edgewatch.errors import InputError
from edgewatch.ingest.payloads.rules import spell
from edgewatch.ingest.recordings import dates
from edgewatch.ingest.recordings.cells import is_number, read_cell
from edgewatch.ingest.recordings.layout import TIME_NAME, Layout, time_text
from edgewatch.ingest.recordings.source import NoTable, quote
from edgewatch.ingest.recordings.zones import given_zone, zone_in_title

UNITS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "hours": 3600.0}  # seconds
SERIAL_DAYS = (32874.0, 73051.0)  # 1990 to 2100, as spreadsheets count days
SERIAL_EPOCH = 25569.0  # 1970-01-01
CLOCK_CHANGE = 3600.0  # seconds that local time steps back when summer time ends


class Timeline:
    """`others` are the tables that are read with this one, whose dates may settle the order of its own."""

    def __init__(
        self, layout: Layout, day_first: bool | None, zone: tzinfo | None, others: Sequence[Layout] = ()
    ) -> None:
        self._layout = layout
        self._zone = zone_in_title(" ".join(layout.header[k] for k in layout.time), zone)
        cells = layout.column(layout.time[0])
        self._parse: Callable[[str], float | datetime]
        if is_number(cells[0]) and not all(map(dates.is_compact, cells)):
            self._parse = _counted(spell(layout.header[layout.time[0]]), cells)
        else:
            order = _order(layout, day_first, others)
            self._parse = lambda text: dates.read_date(text, order, zone)

    def reader(self) -> Callable[..., float]:
        """For one pass over the rows: gives Unix seconds for the text of a time, or raises ValueError.

        When summer time ends, local time has an hour twice. A row is in the one that continues its `series`.
        """
        parse, zone = self._parse, self._zone
        latest: dict[str, tuple[float, bool]] = {}  # each series' time, and whether it has been rising

        def read(text: str, series: str = "") -> float:
            moment = parse(text)
            if not isinstance(moment, datetime):
                return moment
            if moment.tzinfo or zone is None or zone is UTC:
                return dates.to_seconds(moment)
            time, second = (dates.to_seconds(moment.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
            before, rising = latest.get(series, (-math.inf, True))
            if time < second and (second < before or (rising and time <= before)):
                time = second
            latest[series] = time, time >= before
            return time

        return read

    @cached_property
    def in_order(self) -> bool:
        """Whether time never steps back, except as a clock does when summer time ends."""
        latest, step = -math.inf, math.inf
        for time in self._times():
            if time > latest:
                step = time - latest
            elif time < latest and not max(step, CLOCK_CHANGE - 1.5 * step) <= latest - time <= CLOCK_CHANGE:
                return False
            latest = time
        return True

    def _times(self) -> Iterator[float]:
        read, columns = self.reader(), self._layout.time
        for row in self._layout.survey(max(columns)):
            try:
                yield read(time_text(row, columns))
            except ValueError:  # reading the row will report it
                continue


def require_time(layout: Layout) -> None:
    if layout.time:
        return
    for k in layout.text:
        if TIME_NAME.fullmatch(spell(layout.header[k])):
            raise layout.source.error(
                f"{quote(layout.column(k)[0])} is not a time; write times like 2026-03-14 09:27:00",
                next(layout.rows(ahead=True))[0],
            )
    raise layout.source.error(
        "no column has dates and times; add one, in ISO 8601 or Unix seconds, named `time`",
        layout.header_line,
        NoTable,
    )


def read_limit(flag: str, text: str, timezone: str | None, whole_day: bool = False) -> float:
    """The time that a flag gives. With `whole_day`, a date alone stands for its last moment."""
    try:
        if text.isdecimal() and not dates.is_compact(text):
            return dates.unix_seconds(float(text))
        if dates.needs_order(text):
            raise ValueError(f"{quote(text)} does not begin with its year; write it like 2026-03-14")
        zone = given_zone(timezone) if timezone else UTC
        moment = dates.read_date(text, dates.YEAR_FIRST, zone)
        if whole_day and not dates.has_time_of_day(text):
            moment += timedelta(days=1, milliseconds=-1)
        return dates.to_seconds(moment.replace(tzinfo=moment.tzinfo or zone))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"{flag}: {error}") from None


def _order(layout: Layout, day_first: bool | None, others: Sequence[Layout]) -> str:
    def texts(each: Layout) -> Iterator[str]:
        return (time_text(row, each.time) for _, row in each.rows(ahead=True))

    if day_first is not None:
        return dates.DAY_FIRST if day_first else dates.MONTH_FIRST
    alike = (each for each in others if dates.needs_order(each.column(each.time[0])[0]))
    order = dates.settle_order(texts(layout)) or (
        len(others) > 1 and dates.settle_order(chain.from_iterable(map(texts, alike)))
    )
    if not order:
        raise layout.source.error(
            f"{quote(layout.column(layout.time[0])[0])} could be day-first or month-first, and no other date"
            " settles it; give --day-first or --month-first",
            next(layout.rows(ahead=True))[0],
        )
    return order


def _counted(name: str, cells: list[str]) -> Callable[[str], float | datetime]:
    """Times that are numbers: Unix time, time elapsed in the header's unit, or a spreadsheet's days."""

    def count(text: str) -> float:
        if type(number := read_cell(text, "," if "," in text else ".")) is not float:
            raise ValueError(f"{quote(text)} is not a number, as the other times are")
        return number

    def day(text: str) -> datetime:
        return dates.EPOCH + timedelta(seconds=round(dates.checked((count(text) - SERIAL_EPOCH) * dates.DAY)))

    if unit := UNITS.get(name.strip("/").rpartition("_")[2]):
        return lambda text: dates.checked(count(text) * unit)
    # Seconds are rarely written to five decimals, while days need them.
    precise = any(re.search(r"[.,]\d{4}\d*[1-9]", cell) for cell in cells)
    if SERIAL_DAYS[0] < count(cells[0]) < SERIAL_DAYS[1] and (precise or "dat" in name):
        return day
    return lambda text: dates.unix_seconds(count(text))
