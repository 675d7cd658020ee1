"""Runs the pipeline over a recording, on the recording's clock."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from edgewatch.events import Event, utc
from edgewatch.ingest.message import Reading
from edgewatch.ingest.recordings import Capture, Recording, Table
from edgewatch.ingest.recordings.timeline import CLOCK_CHANGE
from edgewatch.ingest.tick import table_period
from edgewatch.pipeline import Pipeline
from edgewatch.pipeline.scheduler import OnSample
from edgewatch.pipeline.tables import open_table

FIRST_ROWS = 12  # settle a table's tick: fewer than any event needs, so that none depends on a later row
SPRING = 3, 9, 10  # months in which summer time starts, in the north and in the south
SUNDAY = 6

T = TypeVar("T")


def replay(recording: Recording, pipeline: Pipeline, on_sample: OnSample | None = None) -> Iterator[Event]:
    """The events of a recording. `on_sample(time, monitor, values)` is called after each sample."""
    pipeline.scheduler.on_sample = on_sample
    if not isinstance(recording, Capture):
        pipeline.roster.recorded = recording.descriptions
    if isinstance(recording, Table):
        yield from _table(recording, pipeline)
    elif isinstance(recording, Capture):
        for message in recording:
            if pipeline.roster.settings.subscribes(message.topic):
                yield from pipeline.receive(message)
    else:
        for time, reading in _over_summer_time(recording, pipeline):
            yield from pipeline.receive_readings(time, (reading,))


def _table(table: Table, pipeline: Pipeline) -> Iterator[Event]:
    rows = iter(table)
    if not (first := list(islice(rows, FIRST_ROWS))):
        return
    times = [time for time, _ in first]
    filled = np.isfinite([values for _, values in first])
    # Where no column is in most rows, a row is one device's report and not a sample of the site.
    whole = 2 * filled.sum(0).max(initial=0) >= filled.any(1).sum()
    sampled = open_table(
        pipeline.roster, times[0], table.names, table.kinds, table_period(times) if whole else None
    )
    for time, values in _over_summer_time(chain(first, rows), pipeline):
        yield from pipeline.receive_row(time, table.names, values)
        if sampled:
            cells = values.tolist()
            readings = [
                Reading(table.names[k], cells[k], table.kinds.get(table.names[k]))
                for k in sampled
                if math.isfinite(cells[k])
            ]
            yield from pipeline.receive_readings(time, readings)


def _over_summer_time(rows: Iterable[tuple[float, T]], pipeline: Pipeline) -> Iterator[tuple[float, T]]:
    """Local time lacks an hour when summer time starts, and that hour is nobody's silence."""
    latest, longest = math.nan, 0.0
    for row in rows:
        gap = row[0] - latest
        if gap < CLOCK_CHANGE:
            longest = max(longest, gap)
        elif gap <= CLOCK_CHANGE + longest and _starts_summer_time(latest, row[0]):
            pipeline.skip(latest + CLOCK_CHANGE)
        latest = row[0]
        yield row


def _starts_summer_time(start: float, end: float) -> bool:
    """Whether a gap holds the whole hour after 1, 2 or 3 o'clock on a Sunday in spring."""
    hour = (start // CLOCK_CHANGE + 1) * CLOCK_CHANGE
    at = utc(hour)
    return hour + CLOCK_CHANGE <= end and 1 <= at.hour <= 3 and at.weekday() == SUNDAY and at.month in SPRING
