"""Recordings: tables, long tables and captures, from a file or standard input, in flat memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgewatch.ingest.recordings.captures import Capture, capture_line, is_capture
from edgewatch.ingest.recordings.layout import Layout
from edgewatch.ingest.recordings.long_tables import Readings, is_long
from edgewatch.ingest.recordings.source import open_source
from edgewatch.ingest.recordings.tables import Table, matrix

__all__ = ["Capture", "Readings", "Recording", "Table", "capture_line", "open_recording", "read_matrix"]

Recording = Table | Readings | Capture


@contextmanager
def open_recording(
    path: str | Path, *, day_first: bool | None = None, comma: bool | None = None, empty_ok: bool = False
) -> Iterator[Recording]:
    """Opens a file, or standard input for `-`, as whichever kind of recording it is.

    `day_first` says how to read 01/02/2026 if the data cannot, and `comma` whether 1,234 is a fraction.
    With `empty_ok` an empty file is a capture of a quiet broker. Opening and iterating raise InputError.
    """
    with open_source(path) as source:
        if is_capture(source) or (empty_ok and source.is_empty()):
            yield Capture(source)
        else:
            layout = Layout(source, comma)
            yield Readings(layout, day_first) if is_long(layout) else Table(layout, day_first)


def read_matrix(path: str | Path, comma: bool | None = None) -> tuple[list[str], NDArray[np.float64]]:
    """A whole table's names and values, with NaN for gaps. A time column is optional, and is left out."""
    with open_source(path) as source:
        if is_capture(source) or is_long(layout := Layout(source, comma)):
            raise source.error("it has one reading a row; give a table with one column a sensor")
        return matrix(layout)
