"""Recordings: tables, long tables and captures, from files or standard input, in flat memory."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TypedDict, Unpack

import numpy as np

from edgewatch.errors import InputError
from edgewatch.ingest.columns import Floats
from edgewatch.ingest.recordings.captures import capture_line, is_capture, read_capture
from edgewatch.ingest.recordings.files import Files
from edgewatch.ingest.recordings.layout import Layout
from edgewatch.ingest.recordings.long_tables import read_long_table
from edgewatch.ingest.recordings.merge import merge
from edgewatch.ingest.recordings.recording import Capture, Readings, Recording, Table
from edgewatch.ingest.recordings.scales import Scales
from edgewatch.ingest.recordings.series import find_series
from edgewatch.ingest.recordings.source import NoTable, Source, log
from edgewatch.ingest.recordings.states import find_states
from edgewatch.ingest.recordings.tables import Columns, read_table
from edgewatch.ingest.recordings.timeline import Timeline, require_time
from edgewatch.ingest.recordings.zones import given_zone

__all__ = ["Capture", "Readings", "Recording", "Table", "capture_line", "open_recording", "read_matrix"]

WIDE = "it has one reading a row; give a table with one column a sensor"


class Hints(TypedDict, total=False):
    """What a file may leave open."""

    day_first: bool | None  # how to read 01/02/2026
    comma: bool | None  # whether 1,234 is a fraction
    timezone: str | None  # of times that name none
    encoding: str | None
    by_file: bool  # whether the sensors of a table are named after its file too


@contextmanager
def open_recording(*paths: str | Path, empty_ok: bool = False, **hints: Unpack[Hints]) -> Iterator[Recording]:
    """Opens files, or standard input for `-`, as one recording of whichever kind they are.

    With `empty_ok` an empty file is a capture of a quiet broker. Opening and iterating raise InputError.
    """
    with Files(hints.get("encoding")) as files:
        yield _read(paths, [files.open(path) for path in paths], hints, empty_ok)


def read_matrix(*paths: str | Path, **hints: Unpack[Hints]) -> tuple[list[str], Floats]:
    """A whole table's names and values, with NaN for gaps. Only several tables need a time, to join them."""
    with Files(hints.get("encoding")) as files:
        opened = [files.open(path) for path in paths]
        if len(opened) == len(opened[0]) == 1:
            [[source]] = opened
            if is_capture(source) or find_series(layout := Layout(source, hints.get("comma")), None):
                raise source.error(WIDE)
            columns = Columns(layout, find_states([layout]), Scales())
            names, rows = columns.names, (values for _, _, values in columns)
        elif isinstance(table := _read(paths, opened, hints), Table):
            names, rows = table.names, (values for _, values in table)
        else:
            raise InputError(f"{', '.join(map(str, paths))}: {WIDE}")
        matrix = array("d")
        for values in rows:
            matrix.frombytes(values.tobytes())
        return names, np.frombuffer(matrix).reshape(-1, len(names))


def _read(
    paths: Sequence[str | Path], opened: list[list[Source]], hints: Hints, empty_ok: bool = False
) -> Recording:
    zone = given_zone(name) if (name := hints.get("timezone")) else None
    found = [
        part
        for path, sources in zip(paths, opened, strict=True)
        for part in _parts(path, sources, hints, empty_ok)
    ]
    layouts = [part for part in found if isinstance(part, Layout)]
    timelines = {layout: Timeline(layout, hints.get("day_first"), zone, layouts) for layout in layouts}
    series = {layout: find_series(layout, timelines[layout]) for layout in layouts}
    states, scales = find_states(layout for layout in layouts if not series[layout]), Scales()

    def read(part: Source | Layout) -> Recording:
        if isinstance(part, Source):
            return read_capture(part)
        prefix = PurePath(part.source.name.removesuffix(".gz")).stem + "/" if hints.get("by_file") else ""
        if naming := series[part]:
            return read_long_table(part, timelines[part], naming, scales, prefix)
        return read_table(part, timelines[part], Columns(part, states, scales, prefix))

    names = [(part if isinstance(part, Source) else part.source).name for part in found]
    return merge(list(map(read, found)), names)


def _parts(path: str | Path, sources: list[Source], hints: Hints, empty_ok: bool) -> list[Source | Layout]:
    """A file's captures, and the layouts of its tables."""
    parts: list[Source | Layout] = []
    for source in sources:
        try:
            if is_capture(source) or (empty_ok and len(sources) == 1 and source.is_empty()):
                parts.append(source)
            else:
                require_time(layout := Layout(source, hints.get("comma")))
                parts.append(layout)
        except NoTable as error:
            if len(sources) == 1:
                raise
            log.warning("skipped %s", error)
    if not parts:
        raise InputError(f"{path}: it holds no table with dates and times")
    return parts
