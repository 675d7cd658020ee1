"""Tables: one row a sample and one column a sensor."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, pairwise
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from edgewatch.ingest.message import Description
from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH
from edgewatch.ingest.recordings.blocks import BlockReader
from edgewatch.ingest.recordings.cells import is_gap, is_number
from edgewatch.ingest.recordings.layout import Layout, Row
from edgewatch.ingest.recordings.source import quote
from edgewatch.ingest.recordings.timeline import Sorter, time_reader, time_text

CLOCK_CHANGE = 3600.0  # seconds that local time steps back when summer time ends
CLASHING = 0.2  # of the rows; fewer that share a time are a logger's jitter


class Table:
    """Iterates (time, values) oldest first, with the values in the order of `names` and NaN for a gap."""

    def __init__(self, layout: Layout, day_first: bool | None) -> None:
        self._layout = layout
        self._read_time = time_reader(layout, day_first)
        self._columns = _Columns(layout)
        self.names = self._columns.names
        self.descriptions = {layout.header[k]: Description(unit=unit) for k, unit in layout.units().items()}
        self._sorter = Sorter() if self._is_newest_first() else None
        self.progress = self._sorter.progress if self._sorter else layout.source.progress

    def __iter__(self) -> Iterator[tuple[float, NDArray[np.float64]]]:
        if self._sorter:
            packed = ((time, line, values.tobytes()) for time, line, values in self._rows())
            for time, _, data in self._sorter.sort(packed):
                yield time, np.frombuffer(data).copy()
            return
        latest = -math.inf
        for time, line, values in self._rows():
            if time > latest:
                latest = time
            elif time < latest - CLOCK_CHANGE:
                raise self._layout.source.error(self._disorder(), line)
            yield time, values

    def _disorder(self) -> str:
        """A long table that is sorted by sensor looks like this, if its titles are not known ones."""
        cause, layout = "the time is before an earlier row's; sort the rows by time", self._layout
        if not layout.text:
            return cause
        return f"{cause}, or title the column {quote(layout.header[layout.text[0]])} `sensor` if it names one"

    def _rows(self) -> Iterator[tuple[float, int, NDArray[np.float64]]]:
        layout, read_time = self._layout, self._read_time
        latest, before, rows, clashes = math.nan, np.empty(0), 0, 0
        for line, text, values in self._columns:
            try:
                time = read_time(text)
            except ValueError as error:
                raise layout.source.error(f"{error}; correct or remove the row", line) from None
            rows += 1
            clashes += time == latest and bool(((before < values) | (before > values)).any())
            latest, before = time, values
            yield time, line, values
        if clashes > CLASHING * rows:
            layout.source.warn(
                f"{clashes:,} of {rows:,} rows have the time of the row before, and a sample takes only one;"
                " export the times with their seconds, and each device in columns of its own"
            )

    def _is_newest_first(self) -> bool:
        times = []
        for row in self._layout.sample:
            with suppress(ValueError):  # reading the row will report it
                times.append(self._read_time(time_text(row, self._layout.time)))
        return sum((after < before) - (after > before) for before, after in pairwise(times)) > 0


def matrix(layout: Layout) -> tuple[list[str], NDArray[np.float64]]:
    columns, values = _Columns(layout), array("d")
    for _, _, row in columns:
        values.frombytes(row.tobytes())
    return columns.names, np.frombuffer(values).reshape(-1, len(columns.names))


class _Columns:
    """Iterates each row's line number, the text of its time, and the values in the sensors' cells."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.names = [layout.header[k] for k in layout.numeric]
        self._check_names()
        self._pick = itemgetter(*layout.numeric, layout.numeric[0])  # always a tuple; the last is dropped
        self._needed = max(layout.numeric + layout.time) + 1
        self._width = len(layout.header)
        # A column that starts with numbers must go on so. One that starts empty may turn out to hold notes.
        self._strict = {k for k in layout.numeric if any(map(is_number, layout.column(k)))}
        self._noted: set[int] = set()
        if layout.text:
            names = ", ".join(quote(layout.header[k]) for k in layout.text[:5])
            layout.source.warn(f"left out {len(layout.text)} column(s) of text: {names}")

    def __iter__(self) -> Iterator[tuple[int, str, NDArray[np.float64]]]:
        layout, plain = self._layout, BlockReader(self._layout)
        for first, lines, rows in layout.blocks():
            if len(lines) > 1 and (block := plain.read(lines)):
                yield from zip(count(first), *block)
            else:
                for line, row in rows:
                    yield line, time_text(row, layout.time), np.array(self._read(line, row))

    def _read(self, line: int, row: Row) -> list[float]:
        if len(row) != self._width and (len(row) < self._needed or "".join(row[self._width :]).strip()):
            raise self._layout.source.error(
                f"the row has {len(row)} cells and the header {self._width}; correct or remove the row", line
            )
        cells = self._pick(row)[:-1]
        try:
            if (mark := self._layout.mark) != ".":  # a point may separate thousands, so it takes the slow way
                cells = "\n".join(cells).replace(".", "?").replace(",", "." if mark else "?").split("\n")
            values = [float(cell) if cell else math.nan for cell in cells]
            if len(values) == len(self.names) and math.inf not in values and -math.inf not in values:
                return values
        except ValueError:
            pass
        return [self._cell(line, k, row[k]) for k in self._layout.numeric]

    def _cell(self, line: int, k: int, cell: str) -> float:
        if (value := self._layout.read(line, k, cell)) is not None:
            return float(value)
        if not (is_gap(cell) or k in self._noted):
            cause = f"{quote(cell)} in column {quote(self._layout.header[k])} is not a number"
            if k in self._strict:
                raise self._layout.source.error(f"{cause}; correct the cell or empty it", line)
            self._layout.source.warn(f"{cause}; text in this column is read as a gap", line)
            self._noted.add(k)
        return math.nan

    def _check_names(self) -> None:
        seen: set[str] = set()
        error, line = self._layout.source.error, self._layout.header_line
        if not self.names:
            raise error("no column has numbers; give a table with one column a sensor", line)
        for name in self.names:
            if name in seen:
                raise error(f"two columns are named {quote(name)}; rename one", line)
            if len(name) > MAX_NAME_LENGTH:
                raise error(f"the name {quote(name)} has over {MAX_NAME_LENGTH} characters; shorten it", line)
            seen.add(name)
