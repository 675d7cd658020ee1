"""How a name becomes a member: it waits as a candidate, and founds a group or joins one."""

from __future__ import annotations

import math
from itertools import islice

from edgewatch.detect.monitor import Monitor
from edgewatch.ingest.message import Reading
from edgewatch.ingest.registry import Sensor
from edgewatch.ingest.rhythm import Rhythm
from edgewatch.ingest.sampler import Sampler
from edgewatch.ingest.tick import Metronome, choose_tick
from edgewatch.pipeline.group import Group, History
from edgewatch.pipeline.history import SLOWER
from edgewatch.pipeline.roster import BACKLOG, RETAINED, TOO_MANY, Roster, Route
from edgewatch.pipeline.upkeep import make_room

FOUNDING = 11  # readings of one sensor before a tick is chosen: ten gaps even out jitter
SETTLING = 7200.0  # seconds in which slower sensors that were there from the start can still change the tick
SETTLING_TICKS = 100  # the same for a slow site; so young a model is cheap to start again
REVISION = 1.8  # factor by which the tick must be off to be worth starting again
ROOM_SPACING = 5.0  # seconds between searches for dead members, while max_sensors is reached
JOIN_SPACING = 0.004  # seconds between joins for each sensor in the group, whose arrays a join copies


def meet(roster: Roster, time: float, reading: Reading, retained: bool = False) -> Route | None:
    """Where a reading without a route goes, if it is a member's. Any other is dealt with here."""
    source, registry = reading.name, roster.registry
    name = roster.settings.rename.get(source, source)
    roster.renames.hear(source, retained)
    if math.isnan(roster.listening_since):
        roster.listening_since = time
    if roster.unwatched.leaves_out(source, roster.settings):
        return None
    if retained:
        roster.refuse(RETAINED)
    if route := roster.route_of(source):
        if retained:
            return None
        member = route[-1]
        route[0].review |= member.survey(time)
        if member.surveyed:  # from now on its readings need no more than the route
            roster.routes[source] = route
        return route
    sensor = registry.candidates.pop(name, None)
    if not sensor and not registry.make_room(name, time, roster.settings.max_sensors):
        roster.refuse(TOO_MANY)
        return None
    sensor = registry.candidates[name] = sensor or Sensor.first_seen(
        time, source, reading.kind, roster.settings
    )
    if retained:
        return None
    if reading.stamp is not None and sensor.lag.is_backlog(time, reading.stamp, sensor.interval or 0):
        roster.refuse(BACKLOG)
        return None
    sensor.seen, sensor.value = time, reading.value
    estimated = sensor.survey(time)
    if len(registry.members) >= roster.settings.max_sensors and _waits_for_room(roster, time, sensor):
        roster.room_sought = time
        make_room(roster, time)
    if len(registry.members) >= roster.settings.max_sensors:
        roster.refuse(TOO_MANY)
    elif group := roster.groups.get(sensor.group):
        group.review |= estimated or registry.is_ready(sensor, group.tick)
    elif tick := roster.given(sensor.group).tick:
        if registry.is_ready(sensor, tick):
            found(roster, time, sensor.group, tick)
    elif sensor.surveyed or (estimated and not sensor.context and len(sensor.times) >= FOUNDING):
        found(roster, time, sensor.group, _vote(roster, sensor.group, math.inf))
    return None


def _waits_for_room(roster: Roster, time: float, sensor: Sensor) -> bool:
    """Whether a candidate has shown itself to be a sensor, and it is time to look for a dead one."""
    if sensor.interval is None or abs(time - roster.room_sought) < ROOM_SPACING:
        return False
    group = roster.groups.get(sensor.group)
    return roster.registry.is_ready(sensor, group.tick if group else sensor.interval)


def review(roster: Roster, time: float, group: Group) -> None:
    """Before a tick ends: correct a tick that was learned too early, and admit who is ready."""
    group.review = False
    fixed = group.given_tick or (group.monitor.learn_samples and group.monitor.phase == "watching")
    if not (fixed or group.dormant) and time - group.founded < max(SETTLING, SETTLING_TICKS * group.tick):
        tick = _vote(roster, group.name, group.founded)
        if tick and not 1 / REVISION < tick / group.tick < REVISION:
            roster.dissolve(time, group)
            found(roster, time, group.name, tick).founded = group.founded
            return
    if group.history and not (group.given_tick or group.dormant):
        _follow_pace(roster, time, group, group.history)
    if 0 <= time - group.joined < JOIN_SPACING * len(group.sampler.names):
        group.review = True
        return
    registry = roster.registry
    ready = (
        n
        for n, s in registry.candidates.items()
        if s.group == group.name and registry.is_ready(s, group.tick)
    )
    if names := list(islice(ready, max(0, roster.settings.max_sensors - len(registry.members)))):
        _admit(roster, time, group, {name: registry.candidates.pop(name) for name in names})
        group.joined = time


def _follow_pace(roster: Roster, time: float, group: Group, history: History) -> None:
    """Lengthen the tick of a model from recordings, if most of its sensors report more slowly than those."""
    members = roster.registry.members
    heard = [
        members[name] for name in group.sampler.names if members[name].times and not members[name].context
    ]
    paces = [s.interval for s in heard if s.trial and s.interval and len(s.times) >= FOUNDING]
    if 2 * len(paces) > len(heard) and (tick := choose_tick(paces)) > SLOWER * history.pace:
        group.restart(time, tick, members)
        roster.reroute()


def _admit(roster: Roster, time: float, group: Group, sensors: dict[str, Sensor]) -> None:
    """One that is dormant in the group takes its old place. For the others, dormant ones may have to go."""
    places = {(d.sensor.source, d.sensor.kind): column for column, d in group.dormant.items()}
    back = {places[key]: name for name, s in sensors.items() if (key := (s.source, s.kind)) in places}
    for column, name in back.items():  # it may have come back on another topic
        group.dormant[column].sensor.describe(sensors[name].description)
    roster.wake(time, group, back)
    new = {name: sensor for name, sensor in sensors.items() if name not in roster.registry.members}
    excess = min(len(new), len(group.monitor.names) + len(new) - roster.settings.max_sensors)
    if displaced := set(sorted(group.dormant.values(), key=lambda d: d.until)[: max(excess, 0)]):
        roster.drop_dormant(time, displaced.__contains__)
        roster.displaced_at = time
    roster.join(group, new)


def found(roster: Roster, time: float, name: str, tick: float) -> Group:
    """Start a group that has no members yet."""
    given = roster.given(name)
    arrivals = (t for sensor in roster.registry.of_group(name) for t in sensor.times)
    monitor = Monitor([], tick, given.learn_samples, roster.settings.false_alerts_per_month, name)
    metronome = Metronome.start(tick, time, arrivals)
    roster.groups[name] = Group(Sampler(Rhythm(tick), name), monitor, metronome, given.tick, time)
    return roster.groups[name]


def _vote(roster: Roster, group: str, founded: float) -> float:
    """The tick for the sensors that were there when the group was `founded`, or 0 if none has a rate."""
    voters = [
        (sensor.context, sensor.interval)
        for sensor in roster.registry.of_group(group)
        if sensor.interval and sensor.times[0] <= founded + sensor.interval
    ]
    only_context = all(context for context, _ in voters)
    return choose_tick(gap for context, gap in voters if only_context or not context) if voters else 0.0
