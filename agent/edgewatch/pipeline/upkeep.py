"""What a group learns about its members after each block of ticks, and how members leave."""

from __future__ import annotations

import math

import numpy as np

from edgewatch.ingest.columns import Floats
from edgewatch.ingest.registry import seems_counter
from edgewatch.ingest.rhythm import DAY, LONG_WEEKEND, MATURE
from edgewatch.pipeline.group import Group
from edgewatch.pipeline.roster import Roster

RETIREMENT = 30 * DAY  # of silence, after which a sensor is taken to be gone
RETIREMENT_ON_CHANGE = 400 * DAY  # for one that is never silent: some switches move once a year
GIVING_WAY = DAY  # of silence, after which a watched sensor gives its place to one that waits
BRIEF = 30  # longest gaps of quiet, after which a name that reported only a few times is dropped


def tend(roster: Roster, time: float, group: Group) -> None:
    """Learn the rhythms, find the counters, and retire the sensors that are gone."""
    rhythm = group.sampler.rhythm
    rhythm.learn()
    if rhythm.passing.any():
        rhythm.passing &= ~(group.watched | rhythm.lasting)
    group.refresh()
    roster.silences.next_check = time
    _find_counters(roster, time, group)
    retire(roster, time, group)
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


def retire(roster: Roster, time: float, group: Group) -> None:
    """Forget the members that are gone. None is while a change blames it, or the whole site is silent."""
    rhythm, members = group.sampler.rhythm, roster.registry.members
    if group.metronome:
        patience = np.where(rhythm.silent, RETIREMENT + rhythm.limit, RETIREMENT_ON_CHANGE)
        patience = np.minimum(patience, RETIREMENT_ON_CHANGE)
        expendable = (~rhythm.context | (len(members) >= roster.settings.max_sensors)) & (rhythm.promise == 0)
        passing = np.maximum(BRIEF * rhythm.longest, LONG_WEEKEND)  # it may only be at rest
        patience = np.where(rhythm.passing & expendable, passing, patience)
        patience = np.where((rhythm.count < MATURE) & expendable, BRIEF * rhythm.longest, patience)
        if names := _quiet(roster, time, group, patience).keys():
            roster.leave(time, () if roster.silences.outage else names - group.blamed)


def make_room(roster: Roster, time: float) -> None:
    """Let dead members give way to the live sensors that wait for a place within `max_sensors`.

    All go that were never watched. Of the others, only as many go as must, the longest silent first.
    """
    unwatched: dict[str, float] = {}
    others: dict[str, float] = {}
    waiting = 0
    for group in [group for group in roster.groups.values() if group.metronome]:
        rhythm = group.sampler.rhythm
        overdue = np.maximum(BRIEF * rhythm.longest, np.where(np.isfinite(rhythm.limit), rhythm.limit, 0.0))
        new = ~(group.watched | rhythm.lasting) & (rhythm.promise <= 0)
        unwatched |= _quiet(roster, time, group, np.where(new, overdue, math.inf))
        patience = np.minimum(rhythm.limit + GIVING_WAY, RETIREMENT_ON_CHANGE)
        others |= _quiet(roster, time, group, np.where(new, math.inf, patience))
    for sensor in roster.registry.candidates.values() if others else ():
        waiting += sensor.interval is not None and time - sensor.seen <= BRIEF * sensor.interval
    longest_silent = sorted(others, key=others.__getitem__)[: max(0, waiting - len(unwatched))]
    roster.leave(time, [*unwatched, *longest_silent], ", to make room within max_sensors,")


def _quiet(roster: Roster, time: float, group: Group, patience: Floats) -> dict[str, float]:
    """When each member was last heard that has been quiet for longer than its `patience`."""
    names, heard, members = group.sampler.names, group.sampler.heard(), roster.registry.members
    return {
        names[k]: heard[k] for k in np.flatnonzero(time - heard > patience) if not members[names[k]].trial
    }
