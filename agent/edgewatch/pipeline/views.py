"""What a snapshot shows of the sensors and the mutes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from edgewatch.pipeline.mutes import covers
from edgewatch.pipeline.notices import describe
from edgewatch.pipeline.roster import Roster
from edgewatch.snapshot import MuteView, SensorView


def members(roster: Roster, time: float, muted: tuple[str, ...]) -> Iterator[SensorView]:
    """One that the patterns `muted` cover has no score, since none would raise an alert."""
    sensors, outage = roster.registry.members, roster.silences.outage is not None
    for group in roster.groups.values():
        for view in group.sensor_views(time, sensors, roster.labels, outage):
            if muted and covers(muted, view.name, sensors[view.name]):
                withheld = {"silent": "it is silent, and ", "suspect": "it is suspect, and "}.get(
                    view.state, ""
                )
                view = replace(view, state="muted", reason=f"{withheld}it raises no alert", score=None)
            yield view


def dormant(roster: Roster, time: float) -> dict[str, SensorView]:
    return {
        each.name: SensorView(
            each.name, each.sensor.group, each.sensor.kind, "set aside", f"dormant: {describe(each, time)}"
        )
        for each in roster.dormant
        if each.name not in roster.registry.members
    }


def mutes(roster: Roster, ends: Mapping[str, float]) -> Iterator[MuteView]:
    patterns, members = tuple(ends), roster.registry.members
    muted = (
        [(name, sensor) for name, sensor in members.items() if covers(patterns, name, sensor)] if ends else []
    )
    for pattern, end in ends.items():
        count = sum(covers((pattern,), name, sensor) for name, sensor in muted)
        yield MuteView(pattern, end if math.isfinite(end) else None, count)
