"""Several recordings as one. They may follow each other, overlap, or have different sensors."""

from __future__ import annotations

import heapq
import math
from collections import ChainMap, Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, repeat
from operator import itemgetter
from statistics import fmean

import numpy as np

from edgewatch.errors import InputError
from edgewatch.ingest.columns import Floats
from edgewatch.ingest.message import Reading
from edgewatch.ingest.recordings.recording import Capture, Readings, Recording, Table
from edgewatch.ingest.recordings.source import quote

DISAGREEMENTS = 10  # of two files about one sensor; fewer are averages that an export's end cut short


def merge(parts: Sequence[Recording], files: Sequence[str]) -> Recording:
    """`files` names the parts."""
    if len(parts) == 1:
        return parts[0]

    def progress() -> float:
        return fmean(part.progress() or 0.0 for part in parts)

    if captures := [part for part in parts if isinstance(part, Capture)]:
        if len(captures) < len(parts):
            raise InputError(f"{files[parts.index(captures[0])]}: a capture cannot be read with tables")
        return Capture(heapq.merge(*captures, key=itemgetter(0)), progress)
    tabular = [part for part in parts if not isinstance(part, Capture)]
    descriptions = ChainMap(*(part.descriptions for part in tabular))
    if len(tables := [part for part in parts if isinstance(part, Table)]) < len(parts):
        return Readings(descriptions, _readings(tabular, _Overlap(files)), progress)
    names = list(dict.fromkeys(name for table in tables for name in table.names))
    kinds = {name: kind for table in tables for name, kind in table.kinds.items()}
    return Table(names, kinds, descriptions, _rows(tables, names, _Overlap(files)), progress)


class _Overlap:
    """Where files overlap they must agree, or else one name stands for two sensors."""

    def __init__(self, files: Sequence[str]) -> None:
        self._files, self._counts = files, Counter[tuple[str, int]]()

    def disagree(self, name: str, part: int) -> None:
        self._counts[name, part] += 1
        if self._counts[name, part] >= DISAGREEMENTS:
            raise InputError(
                f"{self._files[part]}: another file has other values of {quote(name)} at the same times;"
                " if they are different sensors, give --by-file"
            )


def _rows(tables: list[Table], names: list[str], overlap: _Overlap) -> Iterator[tuple[float, Floats]]:
    index = {name: k for k, name in enumerate(names)}
    places = [np.array([index[name] for name in table.names]) for table in tables]
    numbered = (zip(table, repeat(k)) for k, table in enumerate(tables))
    for time, rows in groupby(heapq.merge(*numbered, key=lambda row: row[0][0]), lambda row: row[0][0]):
        merged, first = np.full(len(names), math.nan), None
        for (_, values), k in rows:
            known, first = merged[places[k]], k if first is None else first
            for column in np.flatnonzero(abs(known - values) > 0) if k != first else ():
                overlap.disagree(tables[k].names[column], k)
            merged[places[k]] = np.where(np.isnan(values), known, values)
        yield time, merged


def _readings(parts: list[Table | Readings], overlap: _Overlap) -> Iterator[tuple[float, Reading]]:
    numbered = (zip(part.readings(), repeat(k)) for k, part in enumerate(parts))
    for time, rows in groupby(heapq.merge(*numbered, key=lambda row: row[0][0]), lambda row: row[0][0]):
        seen: dict[str, tuple[int, float]] = {}
        for (_, reading), k in rows:
            first, value = seen.setdefault(reading.name, (k, reading.value))
            if first == k:
                yield time, reading
            elif value != reading.value:
                overlap.disagree(reading.name, k)
