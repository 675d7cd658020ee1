"""Groups whose samples are the rows of a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edgewatch.errors import InputError
from edgewatch.ingest.message import Kind
from edgewatch.ingest.registry import Sensor
from edgewatch.pipeline.admission import found
from edgewatch.pipeline.group import SAME_TICK, Group
from edgewatch.pipeline.roster import Roster


def open_table(
    roster: Roster, time: float, sources: Sequence[str], kinds: Mapping[str, Kind], period: float | None
) -> list[int]:
    """Give each group whose tick is the table's `period` its columns at once, so that a row is a sample.

    Returns the places of the columns that must be sampled like messages instead.
    """
    used = {
        source: Sensor.first_seen(time, source, kinds.get(source), roster.settings)
        for source in sources
        if not roster.unwatched.leaves_out(source, roster.settings)
    }
    if len(used) > roster.settings.max_sensors:
        raise InputError(
            f"the table has {len(used):,} sensors, and the limit is {roster.settings.max_sensors:,}; "
            "leave some out with --exclude, or raise max_sensors in the settings"
        )
    for name in dict.fromkeys(sensor.group for sensor in used.values()):
        if period and abs((roster.given(name).tick or period) / period - 1) <= SAME_TICK:
            own = [source for source, sensor in used.items() if sensor.group == name]
            group = found(roster, time, name, period)
            group.metronome = None
            roster.join(
                group, {roster.settings.rename.get(source, source): used.pop(source) for source in own}
            )
    return [k for k, source in enumerate(sources) if source in used]


def columns_of(roster: Roster, group: Group, sources: Sequence[str]) -> NDArray[np.intp]:
    """Where a group's sensors are among a table's columns."""
    if group.name not in roster.columns:
        places, members = {source: k for k, source in enumerate(sources)}, roster.registry.members
        roster.columns[group.name] = np.array([places[members[name].source] for name in group.sampler.names])
    return roster.columns[group.name]
