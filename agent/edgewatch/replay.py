"""Runs the pipeline over a recording, on the recording's clock."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from edgewatch.events import Event
from edgewatch.ingest.message import Reading
from edgewatch.ingest.recordings import Capture, Recording, Table
from edgewatch.ingest.tick import table_period
from edgewatch.pipeline import Pipeline
from edgewatch.pipeline.driver import OnSample

FIRST_ROWS = 12  # settle a table's tick: fewer than any event needs, so that none depends on a later row


def replay(recording: Recording, pipeline: Pipeline, on_sample: OnSample | None = None) -> Iterator[Event]:
    """The events of a recording. `on_sample(time, monitor, values)` is called after each sample."""
    pipeline.on_sample = on_sample
    if isinstance(recording, Table):
        yield from _table(recording, pipeline)
    elif isinstance(recording, Capture):
        for message in recording:
            if pipeline.roster.settings.subscribes(message.topic):
                yield from pipeline.receive(message)
    else:
        for time, reading in recording:
            yield from pipeline.receive_readings(time, (reading,))


def _table(table: Table, pipeline: Pipeline) -> Iterator[Event]:
    rows = iter(table)
    if not (first := list(islice(rows, FIRST_ROWS))):
        return
    times = [time for time, _ in first]
    filled = np.isfinite([values for _, values in first])
    # Where no column is in most rows, a row is one device's report and not a sample of the site.
    whole = 2 * filled.sum(0).max(initial=0) >= filled.any(1).sum()
    sampled = pipeline.roster.open_table(times[0], table.names, table_period(times) if whole else None)
    for time, values in chain(first, rows):
        yield from pipeline.receive_row(time, table.names, values)
        if sampled:
            cells = values.tolist()
            readings = [Reading(table.names[k], cells[k]) for k in sampled if math.isfinite(cells[k])]
            yield from pipeline.receive_readings(time, readings)
