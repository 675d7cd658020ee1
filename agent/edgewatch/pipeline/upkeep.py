"""What a group learns about its members after each block of ticks."""

from __future__ import annotations

import numpy as np

from edgewatch.ingest.registry import seems_counter
from edgewatch.ingest.rhythm import DAY, MATURE
from edgewatch.pipeline.group import Group
from edgewatch.pipeline.roster import Roster

RETIREMENT = 30 * DAY  # of silence, after which a sensor that no open incident names is taken to be gone
RETIREMENT_ON_CHANGE = 400 * DAY  # for one that is never silent: some switches move once a year
BRIEF = 30  # longest gaps of quiet, after which a name that reported only a few times is dropped


def tend(roster: Roster, time: float, group: Group) -> None:
    """Learn the rhythms, find the counters, and retire the sensors that are gone."""
    group.sampler.rhythm.learn()
    group.refresh()
    roster.silences.next_check = time
    _find_counters(roster, time, group)
    _retire(roster, time, group)
    roster.drop_dormant(time, lambda dormant: dormant.until <= time)


def _find_counters(roster: Roster, time: float, group: Group) -> None:
    sampler, rhythm, members = group.sampler, group.sampler.rhythm, roster.registry.members
    blamed = group.blamed
    doubted = seems_counter(sampler.counter, rhythm.steps[0], rhythm.steps[2]) != sampler.counter
    retyped = {}
    for name in (sampler.names[k] for k in np.flatnonzero(doubted & ~rhythm.context)):
        if name not in blamed and not roster.settings.kind_of(members[name].source):
            sensor = retyped[name] = members[name]
            sensor.kind = sensor.implied = "measurement" if sensor.kind == "counter" else "counter"
    if retyped:
        roster.events += group.retype(time, retyped)
        roster.reroute()


def _retire(roster: Roster, time: float, group: Group) -> None:
    sampler, rhythm, members = group.sampler, group.sampler.rhythm, roster.registry.members
    if group.metronome:
        patience = np.where(rhythm.silent, RETIREMENT + rhythm.limit, RETIREMENT_ON_CHANGE)
        patience = np.minimum(patience, RETIREMENT_ON_CHANGE)
        full = len(members) >= roster.settings.max_sensors
        expendable = ~rhythm.context | full
        brief = (rhythm.count < MATURE) & expendable & (rhythm.promise == 0)
        gone = time - rhythm.heard > np.where(brief, BRIEF * rhythm.longest, patience)
        if names := {sampler.names[k] for k in np.flatnonzero(gone) if not members[sampler.names[k]].trial}:
            named = {suspect.name for event in roster.incidents for suspect in event.sensors}
            roster.leave(time, names - named)
            # Time alone ends no incident. But dead sensors must not keep live ones out for ever.
            if len(members) >= roster.settings.max_sensors and _waits_for_room(roster, group):
                roster.leave(time, names & named, ", to make room within max_sensors,")


def _waits_for_room(roster: Roster, group: Group) -> bool:
    registry = roster.registry
    return any(registry.is_ready(sensor, group.tick) for sensor in registry.candidates.values())
