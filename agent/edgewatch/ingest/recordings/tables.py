"""Tables: one row a sample and one column a sensor."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count

import numpy as np

from edgewatch.ingest.columns import Floats
from edgewatch.ingest.message import Description, Kind
from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH
from edgewatch.ingest.payloads.units import as_unit
from edgewatch.ingest.recordings.blocks import BlockReader
from edgewatch.ingest.recordings.cells import is_gap, is_number, read_cell, unit_in_cell
from edgewatch.ingest.recordings.layout import Layout, Row, time_text
from edgewatch.ingest.recordings.recording import Table
from edgewatch.ingest.recordings.scales import Scales
from edgewatch.ingest.recordings.sorter import Sorter
from edgewatch.ingest.recordings.source import quote
from edgewatch.ingest.recordings.states import States
from edgewatch.ingest.recordings.timeline import CLOCK_CHANGE, Timeline

CLASHING = 0.2  # of the rows; fewer that share a time are a logger's jitter
LISTED = 5  # titles that a warning spells out

Rows = Iterator[tuple[float, int, Floats]]  # with their line numbers


def read_table(layout: Layout, timeline: Timeline, columns: Columns) -> Table:
    rows, progress = _timed(layout, timeline, columns), layout.source.progress
    if not timeline.in_order:
        sorter = Sorter(progress)
        packed = sorter.sort((time, line, values.tobytes()) for time, line, values in rows)
        rows, progress = (
            ((time, line, np.frombuffer(data).copy()) for time, line, data in packed),
            sorter.progress,
        )
    checked = _checked(layout, rows, timeline.in_order)
    return Table(columns.names, columns.kinds, columns.descriptions, checked, progress)


def _timed(layout: Layout, timeline: Timeline, columns: Columns) -> Rows:
    read_time = timeline.reader()
    for line, text, values in columns:
        try:
            time = read_time(text)
        except ValueError as error:
            raise layout.source.error(f"{error}; correct or remove the row", line) from None
        yield time, line, values


def _checked(layout: Layout, rows: Rows, in_order: bool) -> Iterator[tuple[float, Floats]]:
    """Looks for rows that contradict each other. Sorting them would mix several devices into one."""
    latest, before, total, clashes = math.nan, np.empty(0), 0, 0
    for time, line, values in rows:
        if time < latest - CLOCK_CHANGE:
            raise layout.source.error(
                "the time is before an earlier row's; give a file, which is sorted", line
            )
        total += 1
        if time == latest:
            clashes += bool(((before < values) | (before > values)).any())
            if not in_order and np.array_equal(before, values, equal_nan=True):  # exports that overlap
                continue
        latest, before = time, values
        yield time, values
    if clashes > CLASHING * total:
        layout.source.warn(
            f"{clashes:,} of {total:,} rows have the time of the row before, and a sample takes only one;"
            " export the times with their seconds, and each device in columns of its own"
        )


class Columns:
    """Iterates each row's line number, the text of its time, and the values in the sensors' cells."""

    def __init__(
        self, layout: Layout, states: Mapping[str, States], scales: Scales, prefix: str = ""
    ) -> None:
        header = layout.header
        self._layout, self._scales = layout, scales
        self._states = {
            k: states[header[k]]
            for k in sorted(layout.text + layout.numeric)
            if header[k] in states and not any(map(is_number, layout.column(k)))
        }
        self._numbers = sorted(set(layout.numeric).difference(self._states, layout.numbering))
        self._names = {k: prefix + header[k] for k in sorted([*self._numbers, *self._states])}
        self.names = list(self._names.values())
        self.kinds: dict[str, Kind] = {self._names[k]: "state" for k in self._states}
        self._places = {k: place for place, k in enumerate(self._names) if k in self._states}
        self._check_names()
        self._needed = max([*self._names, *layout.time]) + 1
        # A column that starts with numbers must go on so. One that starts empty may turn out to hold notes.
        self._strict = {k for k in self._numbers if any(map(is_number, layout.column(k)))}
        self._noted: set[int] = set()
        self.descriptions = self._choose_units()
        self._tell()

    def __iter__(self) -> Iterator[tuple[int, str, Floats]]:
        layout, plain = self._layout, BlockReader(self._layout, self._numbers, self._states)
        for first, lines, rows in layout.blocks():
            if len(lines) > 1 and (block := plain.read(lines)):
                yield from zip(count(first), *block)
            else:
                for line, row in rows:
                    yield line, time_text(row, layout.time), np.array(self._read(line, row))

    def _read(self, line: int, row: Row) -> list[float]:
        width = len(self._layout.header)
        if len(row) != width and (len(row) < self._needed or "".join(row[width:]).strip()):
            raise self._layout.source.error(
                f"the row has {len(row)} cells and the header {width}; correct or remove the row", line
            )
        values = self._read_numbers(line, row)
        for k, place in self._places.items():
            values.insert(place, self._state(line, k, row[k]))
        return values

    def _read_numbers(self, line: int, row: Row) -> list[float]:
        cells = [row[k] for k in self._numbers]
        try:
            if (mark := self._layout.mark) != ".":  # a point may separate thousands, so it takes the slow way
                cells = "\n".join(cells).replace(".", "?").replace(",", "." if mark else "?").split("\n")
            values = [float(cell) if cell else math.nan for cell in cells]
            if len(values) == len(self._numbers) and math.inf not in values and -math.inf not in values:
                return values
        except ValueError:
            pass
        return [self._number(line, k, row[k]) for k in self._numbers]

    def _number(self, line: int, k: int, cell: str) -> float:
        if (value := self._layout.read(line, k, cell)) is None:
            if k in self._strict and any(map(str.isdigit, cell)) and not is_gap(cell):
                cause = f"{quote(cell)} in column {quote(self._layout.header[k])} is not a number"
                raise self._layout.source.error(f"{cause}; correct the cell or empty it", line)
            return self._gap(line, k, cell, "a number")
        try:
            return (
                self._scales.convert(self._names[k], value, unit)
                if (unit := unit_in_cell(cell))
                else float(value)
            )
        except ValueError as error:
            raise self._layout.source.error(f"{error}; export it in one unit", line) from None

    def _state(self, line: int, k: int, cell: str) -> float:
        value = self._states[k].get(cell.strip().lower())
        if value is None and self._is_switch(k):  # the start of a pipe may show only one of the two
            value = self._layout.read(line, k, cell)
        return self._gap(line, k, cell, "one of its states") if value is None else float(value)

    def _is_switch(self, k: int) -> bool:
        return all(read_cell(word, ".") is not None for word in self._states[k])

    def _gap(self, line: int, k: int, cell: str, wanted: str) -> float:
        if not (k in self._noted or is_gap(cell)):
            cause = f"{quote(cell)} in column {quote(self._layout.header[k])} is not {wanted}"
            self._layout.source.warn(f"{cause}; such text in this column is read as a gap", line)
            self._noted.add(k)
        return math.nan

    def _choose_units(self) -> dict[str, Description]:
        layout, units = self._layout, self._layout.units()
        for k in self._numbers:
            spelt = dict.fromkeys(map(unit_in_cell, layout.column(k)))
            if None in spelt and "K" in spelt:
                raise layout.source.error(
                    f"column {quote(layout.header[k])} has K after some numbers only, which may mean"
                    " thousands; export it without formatting"
                )
            self._scales.choose(self._names[k], filter(None, spelt))
        found = {
            name: units.get(k) or as_unit(self._scales.units.get(name)) for k, name in self._names.items()
        }
        return {name: Description(unit=unit) for name, unit in found.items() if unit}

    def _tell(self) -> None:
        layout = self._layout
        text = [k for k in layout.text if k not in self._states]
        for columns, what in (
            (text, "of text"),
            (layout.numbering, "of row numbers, ids or parts of the date"),
        ):
            if columns:
                layout.source.warn(f"left out {len(columns)} column(s) {what}: {self._titles(columns)}")
        alike = defaultdict[str, list[int]](list)
        for k, states in self._states.items():
            if not self._is_switch(k):
                alike[", ".join(f"{word} as {code:g}" for word, code in states.items())].append(k)
        for codes, columns in alike.items():
            layout.source.warn(f"read the states of {self._titles(columns)}: {codes}")

    def _titles(self, columns: list[int]) -> str:
        more = f" and {len(columns) - LISTED:,} more" * (len(columns) > LISTED)
        return ", ".join(quote(self._layout.header[k]) for k in columns[:LISTED]) + more

    def _check_names(self) -> None:
        error, line = self._layout.source.error, self._layout.header_line
        if not self.names:
            raise error("no column has numbers; give a table with one column a sensor", line)
        if len(set(self.names)) < len(self.names):
            raise error("two columns have the same name; rename one", line)
        for name in self.names:
            if len(name) > MAX_NAME_LENGTH:
                raise error(f"the name {quote(name)} has over {MAX_NAME_LENGTH} characters; shorten it", line)
