"""Long tables: one reading a row, with columns that name its sensor. Exports list one sensor after another."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from edgewatch.ingest.message import Reading
from edgewatch.ingest.payloads.shapes import Shape
from edgewatch.ingest.recordings.cells import is_ambiguous, read_cell
from edgewatch.ingest.recordings.layout import Layout
from edgewatch.ingest.recordings.source import quote
from edgewatch.ingest.recordings.timeline import Sorter, time_reader, time_text

FLUX_OWN = ("", "result", "table", "_start", "_stop", "_time", "_value", "_measurement", "_field")
UNNAMED = ("value", "_value", "state", "val")  # columns of values whose title adds nothing to a name


@dataclass(frozen=True)
class _Columns:
    """A sensor's name is its cells under `naming`, each after its label, and then the title of its value."""

    naming: list[tuple[int, str]]
    values: list[int]


def _columns(header: list[str], layout: Layout) -> _Columns | None:
    lower = [title.lower() for title in header]
    values = [k for k in layout.numeric if k < len(lower) and lower[k] not in FLUX_OWN]
    if "_measurement" in lower or "_field" in lower:  # InfluxDB 2, pivoted or not
        if "_value" in lower:
            values = [lower.index("_value")]
        tags = sorted(
            (title, k) for k, title in enumerate(header) if lower[k] not in FLUX_OWN and k not in values
        )
        first, last = ([(lower.index(own), "")] if own in lower else [] for own in ("_measurement", "_field"))
        return _Columns([*first, *((k, f"{title}=") for title, k in tags), *last], values)
    if "entity_id" in lower:  # Home Assistant; a thermostat has further columns
        states = [k for k, title in enumerate(lower) if title in UNNAMED and k not in values]
        return _Columns([(lower.index("entity_id"), "")], states + values)
    if lower[0] == "name" and "time" in lower[1:3] and 0 in layout.text:  # InfluxDB 1
        tags = sorted((header[k], k) for k in layout.text[1:] if lower[k] not in UNNAMED)
        naming = [(k, "" if title == "tags" else f"{title}=") for title, k in tags]
        return _Columns([(0, ""), *naming], [k for k in values if lower[k] != "tags"])
    return _general(header, layout)


def _general(header: list[str], layout: Layout) -> _Columns | None:
    """Any table with columns like `sensor` and `value`, or with several devices' rows at each time."""
    shape = Shape(tuple(header))
    naming = []
    for title, test in shape.naming:
        k = header.index(title)
        cells = layout.column(k)
        numbered = title.lower().endswith(("id", "channel")) and 2 * len(set(cells)) <= len(cells)
        if cells and test(cells[0]) and (k in layout.text or numbered):
            naming.append(k)
    values = [k for k in layout.numeric if k not in naming and header[k] not in shape.aside]
    if shape.value:
        values = sorted({*values, header.index(shape.value)})
    elif not any(len(set(layout.column(k))) > 1 for k in naming):
        return None
    return _Columns([(k, "") for k in naming], values) if naming else None


def is_long(layout: Layout) -> bool:
    return bool(layout.time) and _columns(layout.header, layout) is not None


class Readings:
    """Iterates (time, Reading) oldest first. A value that is no number or state is a gap."""

    def __init__(self, layout: Layout, day_first: bool | None) -> None:
        self._layout = layout
        self._read_time = time_reader(layout, day_first)
        self._sorter = Sorter()
        self.progress = self._sorter.progress

    def __iter__(self) -> Iterator[tuple[float, Reading]]:
        for time, name, value in self._sorter.sort(self._unsorted()):
            yield time, Reading(name, float(value), "state" if type(value) is int else None)

    def _unsorted(self) -> Iterator[tuple[float, str, float | bool]]:
        layout, error = self._layout, self._layout.source.error
        header, times = layout.header, layout.time
        columns, shape = _columns(header, layout), Shape(tuple(header))
        for line, row in layout.rows():
            if "_time" in row and "_value" in row:  # Flux starts a new table for each set of tags
                header, times = row, [row.index("_time")]
                columns = _columns(header, layout)
                continue
            if columns is None or "".join(row[len(header) :]).strip():
                raise error(f"the row has {len(row)} cells and the header {len(header)}; correct it", line)
            row += [""] * (len(header) - len(row))
            try:
                time = self._read_time(time_text(row, times))
            except ValueError as cause:
                raise error(f"{cause}; correct or remove the row", line) from None
            if shape.qualities and shape.is_bad(dict(zip(header, row, strict=False))):
                continue
            sensor = "/".join([label + cell for k, label in columns.naming if (cell := row[k].strip())])
            if not sensor.isascii() and sensor != sensor.encode(errors="replace").decode():
                raise error("the name is not UTF-8 text; save the file as CSV UTF-8", line)
            for k in columns.values:
                if (value := read_cell(row[k], layout.mark)) is not None and sensor:
                    yield time, sensor if header[k].lower() in UNNAMED else f"{sensor}/{header[k]}", value
                elif is_ambiguous(row[k]) and not layout.mark:
                    raise error(
                        f"{quote(row[k])} could have a decimal or a thousands comma; use a point", line
                    )
