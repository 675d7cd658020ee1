"""Brings a roster that was learned under other settings into line with the present ones.

Nothing that was learned is dropped. Every sensor of every model, dormant or not, is given a placement. Those
that fit the settings are members under their new names, and the others are dormant.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from edgewatch.ingest.payloads.dialects import by_topic
from edgewatch.ingest.payloads.rules import spell
from edgewatch.ingest.payloads.vocabulary import PRIVATE, SECRET, WHEREABOUTS
from edgewatch.ingest.registry import Sensor
from edgewatch.pipeline.group import Group
from edgewatch.pipeline.notices import listed
from edgewatch.pipeline.renames import Renames, source_under
from edgewatch.pipeline.roster import Roster
from edgewatch.settings import Settings


@dataclass
class Placement:
    """What the settings make of one sensor in one model."""

    column: str  # its name in the monitor
    was_called: str
    was_member: bool
    sensor: Sensor
    source: str
    name: str
    misfit: str  # why it is to be dormant, if it is


def reconfigure(roster: Roster, time: float, settings: Settings) -> None:
    """Apply new settings. The roster has come as far as `time`."""
    roster.settings, roster.unwatched.left_out = settings, {}
    givers = {name: source for source, name in settings.rename.items()}
    _follow_given_ticks(roster, time)
    plans = {group: list(_place(roster, group, givers)) for group in roster.all_groups}
    chosen = _choose_models(roster, plans)
    _settle_names([each for group in chosen for each in plans[group]], settings.max_sensors)
    roster.changes = list(_describe([each for plan in plans.values() for each in plan if not each.misfit]))

    for group, plan in plans.items():
        roster.suspend(time, group, {p.column: p.misfit for p in plan if p.misfit and p.was_member})
        reasons = {p.column: p.misfit for p in plan}
        for column, dormant in group.dormant.items():
            dormant.reason = reasons[column]
    roster.groups = {group.name: group for group in chosen}
    roster.dormant_groups = [group for group in plans if group not in chosen and group.dormant]
    staying = [p for group in chosen for p in plans[group] if p.was_member and not p.misfit]
    roster.rename(time, {p.column: p.name for p in staying if p.column != p.name})
    for group in chosen:
        _apply(roster, time, group, [p for p in plans[group] if not p.misfit])

    _sort_out_candidates(roster)
    roster.drop_dormant(time, lambda dormant: dormant.until <= time)
    known = [*(dormant.sensor for dormant in roster.dormant), *roster.registry.sensors]
    roster.renames = Renames.under(settings.rename, known)
    roster.reroute()


def _follow_given_ticks(roster: Roster, time: float) -> None:
    """A model from recordings that has had no live sample yet takes the tick of the settings."""
    for group in roster.groups.values():
        tick, unused = roster.given(group.name).tick, group.history and math.isnan(group.history.live)
        if unused and tick and tick != group.tick and not group.dormant:
            group.restart(time, tick, roster.registry.members)


def _place(roster: Roster, group: Group, givers: Mapping[str, str]) -> Iterator[Placement]:
    settings, tick = roster.settings, roster.given(group.name).tick
    members = [(name, name, roster.registry.members[name]) for name in group.sampler.names]
    for column, name, sensor in members + [(key, d.name, d.sensor) for key, d in group.dormant.items()]:
        source = source_under(settings.rename, givers.get(name), sensor)
        misfit = settings.left_out(source) or (_unread(settings, sensor) if source == sensor.source else "")
        if not misfit and (other := settings.group_of(source)) != group.name:
            misfit = "moved to " + (f"the group {other}" if other else "the default group")
        elif not misfit and tick not in (None, group.tick):
            misfit = f"the tick was changed from {group.tick:g} to {tick:g} seconds"
        elif not misfit and ((settings.kind_of(source) or sensor.implied) == "counter") != (
            sensor.kind == "counter"
        ):
            misfit = "no longer a counter" if sensor.kind == "counter" else "now a counter"
        was_member = column not in group.dormant
        yield Placement(column, name, was_member, sensor, source, settings.rename.get(source, source), misfit)


def _unread(settings: Settings, sensor: Sensor) -> str:
    """Why a sensor's readings will no longer arrive, if they will not."""
    topic, levels = sensor.description.topic, sensor.source.split("/")
    # Until a message has been read for a sensor, its topic is only known to be a start of its name.
    topics = [topic] if topic is not None else ["/".join(levels[: k + 1]) for k in range(len(levels))]
    if not (any(map(settings.subscribes, topics)) or (topic is None and sensor.trial)):
        return "its topic is not among the settings' topics"
    if any(fnmatchcase(sensor.source, glob) for glob in settings.keep):
        return ""
    if sensor.description.kept:
        return "no longer under keep in the settings"
    spelt = spell(sensor.source)
    if (reason := PRIVATE.judge(spelt) or by_topic(sensor.source).rules.judge(spelt)) in (
        SECRET,
        WHEREABOUTS,
    ):
        return f"set aside as {reason}, unless it is under keep in the settings"
    return ""


def _choose_models(roster: Roster, plans: Mapping[Group, list[Placement]]) -> list[Group]:
    """For each group's name, the model that has learned most about the sensors that fit it."""

    def worth(group: Group) -> tuple[bool, float]:
        fitting = sum(not each.misfit for each in plans[group])
        return group.monitor.phase == "watching", fitting * group.monitor.samples * group.tick

    chosen: dict[str, Group] = {}
    for group, plan in plans.items():
        just_founded = not plan and roster.given(group.name).tick in (None, group.tick)
        if just_founded or not all(each.misfit for each in plan):
            chosen[group.name] = max(chosen.get(group.name, group), group, key=worth)
    for group, plan in plans.items():
        for each in plan if chosen.get(group.name) is not group else ():
            each.misfit = each.misfit or "another model of its group has learned more"
    return list(chosen.values())


def _settle_names(placements: list[Placement], max_sensors: int) -> None:
    """A member comes before a dormant sensor, and one that has a name before one that is to get it."""
    taken: set[str] = set()
    fitting = (each for each in placements if not each.misfit)
    for each in sorted(fitting, key=lambda each: (not each.was_member, each.name != each.was_called)):
        if each.name in taken:
            each.misfit = "its readings now go to another sensor"
        elif len(taken) >= max_sensors:
            each.misfit = "beyond max_sensors"
        else:
            taken.add(each.name)


def _describe(fitting: list[Placement]) -> Iterator[str]:
    changes = {
        "No longer dormant": [p.name for p in fitting if not p.was_member],
        "Renamed": [f"{p.was_called} to {p.name}" for p in fitting if p.name != p.was_called],
        "Now read from another topic": [
            f"{p.name} from {p.source}" for p in fitting if p.source != p.sensor.source
        ],
    }
    return (f"{change}: {listed(items)}" for change, items in changes.items() if items)


def _apply(roster: Roster, time: float, group: Group, fitting: list[Placement]) -> None:
    """Wake the dormant sensors that fit a group, and give it and its members their settings."""
    settings, given, retyped = roster.settings, roster.given(group.name), {}
    by_sensor = {id(dormant.sensor): column for column, dormant in group.dormant.items()}
    roster.wake(time, group, {by_sensor[id(p.sensor)]: p.name for p in fitting if not p.was_member})
    for each in fitting:
        sensor = each.sensor
        sensor.read_from(each.source)
        if (kind := settings.kind_of(each.source) or sensor.implied) != sensor.kind:
            sensor.kind, retyped[each.name] = kind, sensor
    roster.events += group.retype(time, retyped)
    group.given_tick = given.tick
    group.monitor.false_alerts_per_month = settings.false_alerts_per_month
    if group.monitor.phase == "learning":
        group.monitor.learn_samples = given.learn_samples


def _sort_out_candidates(roster: Roster) -> None:
    """They have learned nothing, so one whose name or group has changed is simply met again."""
    settings, registry = roster.settings, roster.registry
    registry.candidates = {
        name: replace(sensor, kind=settings.kind_of(sensor.source) or sensor.implied)
        for name, sensor in registry.candidates.items()
        if name not in registry.members
        and name == settings.rename.get(sensor.source, sensor.source)
        and sensor.group == settings.group_of(sensor.source)
        and not settings.left_out(sensor.source)
    }
