"""Long tables: one reading a row, with columns that name its sensor."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterator

from edgewatch.ingest.message import Description, Reading
from edgewatch.ingest.payloads.rules import spell
from edgewatch.ingest.payloads.shapes import Shape
from edgewatch.ingest.payloads.units import as_title, as_unit, unit_key
from edgewatch.ingest.payloads.values import unit_in_value
from edgewatch.ingest.recordings.cells import is_gap, read_cell, unit_in_cell
from edgewatch.ingest.recordings.layout import Layout, Row, time_text
from edgewatch.ingest.recordings.recording import Readings
from edgewatch.ingest.recordings.scales import Scales
from edgewatch.ingest.recordings.series import (
    ID_TITLE,
    UNNAMED,
    Series,
    influx_series,
    influx_time,
    plain_titles,
)
from edgewatch.ingest.recordings.sorter import Sorter
from edgewatch.ingest.recordings.source import Source, quote
from edgewatch.ingest.recordings.timeline import Timeline

CLASHES = 100  # readings that contradict another of the same time; fewer are repeats and clock changes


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


def read_long_table(
    layout: Layout, timeline: Timeline, series: Series, scales: Scales, prefix: str
) -> Readings:
    """`prefix` comes before each name."""
    sorter, descriptions = Sorter(layout.source.progress), dict[str, Description]()
    rows = sorter.sort(_unsorted(layout, timeline, series, scales, prefix, descriptions))
    return Readings(descriptions, _checked(layout.source, rows), sorter.progress)


def _checked(source: Source, rows: Iterator[tuple[float, str, float]]) -> Iterator[tuple[float, Reading]]:
    latest, clashes = None, 0
    values: dict[str, float] = {}
    for count, (time, name, value) in enumerate(rows):
        if time != latest:
            latest, values = time, {}
        clashes += values.setdefault(name, value) != value
        if clashes > CLASHES and 5 * clashes > count:
            raise source.error(
                f"{quote(name)} has several values at one time; give the column that tells them apart"
                " a title like `device_id`, or write the times with their seconds"
            )
        yield time, Reading(name, float(value), "state" if type(value) is int else None)


def _unsorted(
    layout: Layout,
    timeline: Timeline,
    series: Series,
    scales: Scales,
    prefix: str,
    descriptions: dict[str, Description],
) -> Iterator[tuple[float, str, float | bool]]:
    error, read_time, times = layout.source.error, timeline.reader(), layout.time
    influx = influx_time(layout.header) is not None
    header = layout.header if influx else plain_titles(layout.header)
    columns: Series | None = series
    shape, validity = (
        Shape(tuple(header)),
        header.index("valid") if "valid" in header and not influx else None,
    )
    units = (
        [k for k, title in enumerate(header) if unit_key(title) == ""]
        if len(series.values) == 1 and not influx
        else []
    )
    slips, grouped = _Slips(), list[int]()
    table = header.index("table") if influx and "table" in header else None
    spans: dict[str, tuple[Row, float]] = {}  # each sensor's latest table in InfluxDB 2, and time
    for line, row in layout.rows(headers=influx):
        if influx and row[0] == "#group":  # marks the tags
            grouped, columns = [k for k, cell in enumerate(row) if cell == "true"], None
            continue
        if influx and (column := influx_time(row)) is not None:  # each series may have its own columns
            if row != header:
                header, times, columns = row, [column], None
            continue
        if "".join(row[len(header) :]).strip():
            raise error(f"the row has {len(row)} cells and the header {len(header)}; correct it", line)
        row += [""] * (len(header) - len(row))
        if columns is None:
            text = [k for k, cell in enumerate(row) if not is_gap(cell) and read_cell(cell, ".") is None]
            text += [k for k, title in enumerate(header) if ID_TITLE.search(spell(title))]
            columns = influx_series(header, grouped or text)
        sensor = "/".join([label + cell for k, label in columns.naming if (cell := row[k].strip())])
        try:
            time = read_time(time_text(row, times), sensor)
        except ValueError as cause:
            raise error(f"{cause}; correct or remove the row", line) from None
        if shape.qualities and not influx and shape.is_bad(dict(zip(header, row, strict=False))):
            continue
        if sensor[:1] == "$" or (
            validity is not None and row[validity] == "0"
        ):  # $RT_OFF$ is a logger's own mark
            continue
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
            name = prefix + (sensor if header[k].lower() in UNNAMED else f"{sensor}/{header[k]}")
            if (value := layout.read(line, k, row[k])) is None:
                if not is_gap(row[k]):
                    slips.add(line, name, row[k])
                continue
            if not sensor:
                raise error("the row names no sensor; fill in the name or remove the row", line)
            if type(value) is float and (unit := unit_in_cell(row[k]) or (units and as_unit(row[units[0]]))):
                try:
                    value = scales.convert(name, value, unit)
                except ValueError as cause:
                    raise error(f"{cause}; export it in one unit", line) from None
            if name not in slips.numbers:
                descriptions[name] = _description(header, row, k, len(columns.values) == 1)
            slips.numbers[name] = slips.numbers.get(name, 0) + 1
            yield time, name, value
    slips.judge(layout.source)
