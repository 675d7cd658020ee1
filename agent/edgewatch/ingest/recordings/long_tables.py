"""Long tables: one reading a row, with columns that name its sensor."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from edgewatch.ingest.message import Description, Reading
from edgewatch.ingest.payloads.rules import spell
from edgewatch.ingest.payloads.shapes import VALUES, Shape, Test
from edgewatch.ingest.payloads.units import as_title, as_unit, unit_key
from edgewatch.ingest.payloads.values import unit_in_value
from edgewatch.ingest.recordings.cells import is_gap, read_cell
from edgewatch.ingest.recordings.layout import Layout, Row
from edgewatch.ingest.recordings.source import Source, quote
from edgewatch.ingest.recordings.timeline import Sorter, time_reader, time_text

INFLUX_OWN = ("", "result", "table", "_start", "_stop", "_time", "time", "_value", "_measurement", "_field")
UNNAMED = ("_value", "state", *VALUES.split())  # columns of values whose title adds nothing to a name
ID_TITLE = re.compile(r"[/_](?:id|channel|ch|serial|address|addr|slave)/")
ROW_ID = re.compile(r"[/_]id/$")  # if it names no sensor, it numbers the rows
CLASHES = 100  # readings that contradict another of the same time; fewer are repeats and clock changes


class _Columns(NamedTuple):
    """A sensor's name is its cells under `naming`, each after its label, and then the title of its value."""

    naming: list[tuple[int, str]]
    values: list[int]


def is_long(layout: Layout) -> bool:
    return bool(layout.time) and _columns(layout) is not None


def _columns(layout: Layout) -> _Columns | None:
    lower = [title.lower() for title in layout.header]
    if _influx_time(layout.header) is not None and (lower[0] != "name" or 0 in layout.text):
        return _influx(layout.header, layout.text + _numbered_tags(layout))
    if entities := [k for k, title in enumerate(layout.header) if spell(title) == "/entity_id/"]:
        # Home Assistant; a thermostat has further columns
        states = [k for k in layout.text if lower[k] in UNNAMED]
        return _Columns([(entities[0], "")], states + layout.numeric)
    return _general(layout)


def _influx_time(row: Row) -> int | None:
    """The time's column, if the row is a header from InfluxDB 2 or 1."""
    if "_time" in row and ("_field" in row or "_measurement" in row):
        return row.index("_time")
    return row.index("time") if row[0] == "name" and "time" in row[1:3] else None


def _recurs(layout: Layout, k: int, least: int) -> bool:
    cells = layout.column(k)
    return least <= len(set(cells)) <= len(cells) / 2


def _numbered_tags(layout: Layout) -> list[int]:
    """Columns of whole numbers that name a series: by their title, or by telling apart rows of one time."""
    whole = [
        k
        for k in layout.numeric
        if layout.header[k].lower() not in INFLUX_OWN + UNNAMED
        and all(map(str.isdigit, layout.column(k)))
        and _recurs(layout, k, 1)
    ]
    tags = [k for k in whole if ID_TITLE.search(spell(layout.header[k]))]

    def distinct(*more: int) -> int:
        return len({time_text(row, [*layout.time, *layout.text, *tags, *more]) for row in layout.sample})

    if 3 * distinct() > 2 * len(layout.sample):  # a few repeated rows are no second series
        return tags
    whole.sort(key=lambda k: len(set(layout.column(k))))
    return tags + [k for k in whole if distinct(k) == len(layout.sample)][:1]


def _influx(header: Row, text: list[int]) -> _Columns:
    """`text` has the columns that are tags, unless the export has one value a row and so needs no telling."""
    rest = [k for k, title in enumerate(header) if title not in INFLUX_OWN and (k or title != "name")]
    if "_value" in header:
        values, tags = [header.index("_value")], rest
    else:
        tags = [k for k in rest if header[k] == "tags" or (k in text and header[k] not in UNNAMED)]
        values = [k for k in rest if k not in tags]
    first = [
        (k, "") for k, title in enumerate(header) if title == "_measurement" or (k, title) == (0, "name")
    ]
    labelled = [
        (k, "" if header[k] == "tags" else f"{header[k]}=") for k in sorted(tags, key=header.__getitem__)
    ]
    return _Columns(
        first + labelled + [(k, "") for k, title in enumerate(header) if title == "_field"], values
    )


def _general(layout: Layout) -> _Columns | None:
    """Any table with columns like `sensor` and `value`, or with several devices' rows at each time."""
    header, shape = layout.header, Shape(tuple(layout.header))

    def names(k: int, test: Test) -> bool:
        if k in layout.text and test(layout.column(k)[0]):
            return True
        if not _recurs(layout, k, 1):
            return False
        numbered = shape.value and all(cell.isdecimal() and test(int(cell)) for cell in layout.column(k))
        return bool(numbered) or header[k].lower().endswith(("id", "channel"))

    naming = [k for title, test in shape.naming if names(k := header.index(title), test)]
    if not naming:
        naming = [k for title, _ in shape.resorts if _recurs(layout, k := header.index(title), 2)][:1]
    values = [
        k
        for k in layout.numeric
        if k not in naming and header[k] not in shape.aside and not ROW_ID.search(spell(header[k]))
    ]
    shared_times = 2 * len({time_text(row, layout.time) for row in layout.sample}) <= len(layout.sample) + 1
    if not naming and (shared_times or len(values) == 1):
        naming = [k for k in layout.text if _recurs(layout, k, 2) and header[k] not in shape.aside]
    if shape.value:
        values = sorted({*values, header.index(shape.value)})
    elif not any(len(set(layout.column(k))) > 1 for k in naming) and len(values) > 1:
        return None
    return _Columns([(k, "") for k in naming], values) if naming else None


def _description(header: Row, row: Row, k: int, only: bool) -> Description:
    """What a row says of the sensor whose value is in column `k`, which may be the `only` such column."""
    title, unit = None, as_unit(unit_in_value(row[k]))
    if only or header[k].lower() in UNNAMED:
        for heading, cell in zip(header, row, strict=False):
            unit = unit or (as_unit(cell) if unit_key(heading) == "" else None)
            title = title or (as_title(cell) if spell(heading) == "/friendly_name/" else None)
    return Description(title, unit)


class _Slips:
    """Finds slips among the values and names, which show only once every series is read."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}  # how many each sensor has
        self._counts: Counter[str] = Counter()
        self._first: dict[tuple[str, bool], tuple[int, str]] = {}  # by sensor, and whether it has a digit

    def add(self, line: int, name: str, cell: str) -> None:
        self._counts[name] += 1
        self._first.setdefault((name, any(map(str.isdigit, cell))), (line, cell))

    def judge(self, source: Source) -> None:
        """Stops at a mistyped number, as a table does. A word may be a historian's or a thermostat's own."""
        for (name, digits), (line, cell) in self._first.items():
            if digits and self.numbers.get(name, 0) >= self._counts[name]:
                raise source.error(
                    f"{quote(cell)} for {quote(name)} is not a number; correct the cell or empty it", line
                )
        for (name, _), (line, cell) in self._first.items():
            count = f"{self._counts.total():,} value(s) of text in {len(self._counts):,} sensor(s)"
            source.warn(f"left out {count}, starting with {quote(cell)} for {quote(name)}", line)
            break
        spellings: dict[str, str] = {}
        for name in self.numbers:
            first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
            if first != name:
                source.warn(
                    f"{quote(first)} and {quote(name)} are two sensors; if they are one, spell them alike"
                )
                break


class Readings:
    """Iterates (time, Reading) oldest first. `descriptions` is complete before the first."""

    def __init__(self, layout: Layout, day_first: bool | None) -> None:
        self._layout = layout
        self._read_time = time_reader(layout, day_first)
        self._sorter = Sorter()
        self.progress = self._sorter.progress
        self.descriptions: dict[str, Description] = {}

    def __iter__(self) -> Iterator[tuple[float, Reading]]:
        latest, clashes = None, 0
        values: dict[str, float] = {}
        for count, (time, name, value) in enumerate(self._sorter.sort(self._unsorted())):
            if time != latest:
                latest, values = time, {}
            clashes += values.setdefault(name, value) != value
            if clashes > CLASHES and 5 * clashes > count:
                raise self._layout.source.error(
                    f"{quote(name)} has several values at one time; give the column that tells them apart"
                    " a title like `device_id`, or write the times with their seconds"
                )
            yield time, Reading(name, float(value), "state" if type(value) is int else None)

    def _unsorted(self) -> Iterator[tuple[float, str, float | bool]]:
        layout, error = self._layout, self._layout.source.error
        header, times, columns = layout.header, layout.time, _columns(layout)
        shape, influx = Shape(tuple(header)), _influx_time(header) is not None
        slips, grouped = _Slips(), list[int]()
        table = header.index("table") if influx and "table" in header else None
        spans: dict[str, tuple[Row, float]] = {}  # each sensor's latest table in InfluxDB 2, and time
        for line, row in layout.rows(headers=influx):
            if influx and row[0] == "#group":  # marks the tags
                grouped, columns = [k for k, cell in enumerate(row) if cell == "true"], None
                continue
            if influx and (column := _influx_time(row)) is not None:  # each series may have its own columns
                if row != header:
                    header, times, columns = row, [column], None
                continue
            if "".join(row[len(header) :]).strip():
                raise error(f"the row has {len(row)} cells and the header {len(header)}; correct it", line)
            row += [""] * (len(header) - len(row))
            if columns is None:
                text = [k for k, cell in enumerate(row) if not is_gap(cell) and read_cell(cell, ".") is None]
                text += [k for k, title in enumerate(header) if ID_TITLE.search(spell(title))]
                columns = _influx(header, grouped or text)
            try:
                time = self._read_time(time_text(row, times))
            except ValueError as cause:
                raise error(f"{cause}; correct or remove the row", line) from None
            if shape.qualities and not influx and shape.is_bad(dict(zip(header, row, strict=False))):
                continue
            sensor = "/".join([label + cell for k, label in columns.naming if (cell := row[k].strip())])
            if table is not None:
                part = row[: table + 1]
                before, end = spans.get(sensor, (part, time))
                if part != before and time < end:
                    raise error(
                        f"a second series is also {quote(sensor)}; export one result, with its annotations",
                        line,
                    )
                spans[sensor] = part, time
            for k in columns.values:
                name = sensor if header[k].lower() in UNNAMED else f"{sensor}/{header[k]}"
                if (value := layout.read(line, k, row[k])) is None:
                    if not is_gap(row[k]):
                        slips.add(line, name, row[k])
                    continue
                if not sensor:
                    raise error("the row names no sensor; fill in the name or remove the row", line)
                if not name.isascii() and name != name.encode(errors="replace").decode():
                    raise error("the name is not UTF-8 text; save the file as CSV UTF-8", line)
                if name not in slips.numbers:
                    self.descriptions[name] = _description(header, row, k, len(columns.values) == 1)
                slips.numbers[name] = slips.numbers.get(name, 0) + 1
                yield time, name, value
        slips.judge(layout.source)
