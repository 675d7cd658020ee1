"""Learns a model from a recording, for the daemon to go on with."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile
from typing import Any, NamedTuple, TypeVar

from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.ingest.message import Description, Reading
from edgewatch.ingest.recordings import Capture, Readings, Recording, Table
from edgewatch.pipeline import Pipeline
from edgewatch.pipeline.history import hand_over
from edgewatch.pipeline.scheduler import Scheduler
from edgewatch.replay import replay
from edgewatch.settings import Settings

Row = TypeVar("Row", bound=Sequence[Any])


class Learned(NamedTuple):
    pipeline: Pipeline
    incidents: list[tuple[Event, float | None]]  # the last diagnosis of each that it met, and when it ended


def learn(
    recording: Recording,
    settings: Settings,
    source_of: Callable[[str], str] = str,
    start: float = -math.inf,
    end: float = math.inf,
) -> Learned:
    """Learn from the rows from `start` to `end`. `source_of` gives the live name for a table's."""
    pipeline, met = Pipeline(settings), dict[str, tuple[Event, float | None]]()
    pipeline.roster.averaging = True
    for event in replay(_chosen(recording, source_of, start, end), pipeline):
        met[event.id] = (event, None) if event.open else (met[event.id][0], event.time)
    hand_over(pipeline.roster, pipeline.now)
    if not any(group.monitor.samples for group in pipeline.roster.groups.values()):
        stretch = " between --from and --to" * (math.isfinite(start) or math.isfinite(end))
        raise InputError(
            f"no sensor has enough readings{stretch} to learn from;"
            " `edgewatch scan --all FILE` shows what is read"
        )
    scheduler = Scheduler(pipeline.reader, pipeline.roster, now=pipeline.now)
    scheduler.schedule()
    return Learned(Pipeline(scheduler=scheduler), list(met.values()))


def _chosen(recording: Recording, source_of: Callable[[str], str], start: float, end: float) -> Recording:
    def within(rows: Iterable[Row]) -> Iterator[Row]:
        return takewhile(lambda row: row[0] <= end, dropwhile(lambda row: row[0] < start, rows))

    if isinstance(recording, Capture):
        return replace(recording, messages=within(recording))
    sources: dict[str, str] = {}
    descriptions: dict[str, Description] = {}

    def source(name: str) -> str:
        """Of two names for one live sensor, the second keeps its own."""
        if name not in sources:
            sources[name] = name if source_of(name) in descriptions else source_of(name)
            descriptions[sources[name]] = recording.descriptions.get(name, Description())
        return sources[name]

    if isinstance(recording, Table):
        names = list(map(source, recording.names))
        if len(set(names)) < len(names):
            raise InputError("two columns are the same live sensor; remove one of them")
        kinds = {source(name): kind for name, kind in recording.kinds.items()}
        return Table(names, kinds, descriptions, within(recording), recording.progress)
    rows = ((time, Reading(source(name), value, kind)) for time, (name, value, kind, _) in within(recording))
    return Readings(descriptions, rows, recording.progress)
