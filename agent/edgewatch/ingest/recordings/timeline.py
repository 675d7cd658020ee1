"""Gives each row of a table its time, and puts rows in order where the file has another."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from edgewatch.errors import EdgewatchError
from edgewatch.ingest.payloads.rules import spell
from edgewatch.ingest.recordings import dates
from edgewatch.ingest.recordings.cells import is_number, read_cell
from edgewatch.ingest.recordings.layout import TIME_NAME, Layout, Row
from edgewatch.ingest.recordings.source import quote

UNITS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "hours": 3600.0}  # seconds
SERIAL_DAYS = (32874.0, 73051.0)  # 1990 to 2100, as spreadsheets count days
SERIAL_EPOCH = 25569.0  # 1970-01-01


def time_reader(layout: Layout, day_first: bool | None) -> Callable[[str], float]:
    """The function that turns the text of a row's time into Unix seconds, or raises ValueError."""
    if not layout.time:
        for k in layout.text:
            if TIME_NAME.fullmatch(spell(layout.header[k])):
                raise layout.source.error(
                    f"{quote(layout.column(k)[0])} is not a time; write times like 2026-03-14 09:27:00",
                    next(layout.rows(ahead=True))[0],
                )
        raise layout.source.error(
            "no column has dates and times; add one, in ISO 8601 or Unix seconds, named `time`",
            layout.header_line,
        )
    cells = layout.column(layout.time[0])
    if is_number(cells[0]) and not all(map(dates.is_compact, cells)):
        return _counted(spell(layout.header[layout.time[0]]), cells)
    if day_first is not None:
        order: str | None = dates.DAY_FIRST if day_first else dates.MONTH_FIRST
    else:
        order = dates.settle_order(time_text(row, layout.time) for _, row in layout.rows(ahead=True))
    if order is None:
        raise layout.source.error(
            f"{quote(cells[0])} could be day-first or month-first, and no other date settles it;"
            " give --day-first or --month-first",
            next(layout.rows(ahead=True))[0],
        )
    return lambda text: dates.read_date(text, order)


def time_text(row: Row, columns: list[int]) -> str:
    return " ".join([row[k].strip() for k in columns if k < len(row)])


def _counted(name: str, cells: list[str]) -> Callable[[str], float]:
    """Times that are numbers: Unix time, time elapsed in the header's unit, or a spreadsheet's days."""

    def count(text: str) -> float:
        if type(number := read_cell(text, "," if "," in text else ".")) is not float:
            raise ValueError(f"{quote(text)} is not a number, as the other times are")
        return number

    if unit := UNITS.get(name.strip("/").rpartition("_")[2]):
        return lambda text: dates.checked(count(text) * unit)
    # Seconds are rarely written to five decimals, while days need them.
    precise = any(re.search(r"[.,]\d{4}\d*[1-9]", cell) for cell in cells)
    if SERIAL_DAYS[0] < count(cells[0]) < SERIAL_DAYS[1] and (precise or "dat" in name):
        return lambda text: dates.checked(float(round((count(text) - SERIAL_EPOCH) * dates.DAY)))
    return lambda text: dates.unix_seconds(count(text))


class Sorter:
    """Sorts (time, key, value) by time in a temporary file, so memory stays flat. Ties keep their order."""

    def __init__(self) -> None:
        self._total = self._given = 0

    def progress(self) -> float:
        return self._given / self._total if self._total else 0.0

    def sort(self, items: Iterable[tuple[float, Any, Any]]) -> Iterator[tuple[float, Any, Any]]:
        import sqlite3

        try:
            with closing(sqlite3.connect("")) as database:
                database.execute("CREATE TABLE items (time, key, value)")
                self._total = database.executemany("INSERT INTO items VALUES (?, ?, ?)", items).rowcount
                for item in database.execute("SELECT * FROM items ORDER BY time, rowid"):
                    self._given += 1
                    yield item
        except sqlite3.OperationalError as error:
            raise EdgewatchError(f"cannot sort the rows: {error}; set TMPDIR to a folder with room") from None
