"""Long tables: one reading a row, with columns that name its sensor."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from edgewatch.ingest.message import Reading
from edgewatch.ingest.payloads.shapes import Shape
from edgewatch.ingest.recordings.cells import is_ambiguous, is_gap, read_cell
from edgewatch.ingest.recordings.layout import Layout, Row
from edgewatch.ingest.recordings.source import quote
from edgewatch.ingest.recordings.timeline import Sorter, time_reader, time_text

INFLUX_OWN = ("", "result", "table", "_start", "_stop", "_time", "time", "_value", "_measurement", "_field")
UNNAMED = ("value", "_value", "state", "val")  # columns of values whose title adds nothing to a name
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
        return _influx(layout.header, layout.text)
    if "entity_id" in lower:  # Home Assistant; a thermostat has further columns
        states = [k for k in layout.text if lower[k] in UNNAMED]
        return _Columns([(lower.index("entity_id"), "")], states + layout.numeric)
    return _general(layout)


def _influx_time(row: Row) -> int | None:
    """The time's column, if the row is a header from InfluxDB 2 or 1."""
    if "_time" in row and ("_field" in row or "_measurement" in row):
        return row.index("_time")
    return row.index("time") if row[0] == "name" and "time" in row[1:3] else None


def _influx(header: Row, text: list[int]) -> _Columns:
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

    def recurs(k: int, least: int) -> bool:
        cells = layout.column(k)
        return least <= len(set(cells)) <= len(cells) / 2

    naming = [
        k
        for title, test in shape.naming
        if ((k := header.index(title)) in layout.text and test(layout.column(k)[0]))
        or (title.lower().endswith(("id", "channel")) and recurs(k, 1))
    ]
    values = [k for k in layout.numeric if k not in naming and header[k] not in shape.aside]
    shared_times = 2 * len({time_text(row, layout.time) for row in layout.sample}) <= len(layout.sample) + 1
    if not naming and (shared_times or len(values) == 1):
        naming = [k for k in layout.text if recurs(k, 2) and header[k] not in shape.aside]
    if shape.value:
        values = sorted({*values, header.index(shape.value)})
    elif not any(len(set(layout.column(k))) > 1 for k in naming) and len(values) > 1:
        return None
    return _Columns([(k, "") for k in naming], values) if naming else None


class Readings:
    """Iterates (time, Reading) oldest first. A value that is no number or state is a gap."""

    def __init__(self, layout: Layout, day_first: bool | None) -> None:
        self._layout = layout
        self._read_time = time_reader(layout, day_first)
        self._sorter = Sorter()
        self.progress = self._sorter.progress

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
        for line, row in layout.rows(headers=influx):
            if influx and (column := _influx_time(row)) is not None:  # each series may have its own columns
                header, times, columns = row, [column], None
                continue
            if "".join(row[len(header) :]).strip():
                raise error(f"the row has {len(row)} cells and the header {len(header)}; correct it", line)
            row += [""] * (len(header) - len(row))
            if columns is None:
                text = [k for k, cell in enumerate(row) if not is_gap(cell) and read_cell(cell, ".") is None]
                columns = _influx(header, text)
            try:
                time = self._read_time(time_text(row, times))
            except ValueError as cause:
                raise error(f"{cause}; correct or remove the row", line) from None
            if shape.qualities and not influx and shape.is_bad(dict(zip(header, row, strict=False))):
                continue
            sensor = "/".join([label + cell for k, label in columns.naming if (cell := row[k].strip())])
            for k in columns.values:
                if (value := read_cell(row[k], layout.mark)) is not None and sensor:
                    name = sensor if header[k].lower() in UNNAMED else f"{sensor}/{header[k]}"
                    if not name.isascii() and name != name.encode(errors="replace").decode():
                        raise error("the name is not UTF-8 text; save the file as CSV UTF-8", line)
                    yield time, name, value
                elif is_ambiguous(row[k]) and not layout.mark:
                    raise error(
                        f"{quote(row[k])} could have a decimal or a thousands comma; use a point", line
                    )
