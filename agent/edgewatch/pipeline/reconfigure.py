"""Brings a roster that was learned under other settings into line with the present ones."""

from __future__ import annotations

from edgewatch.ingest.registry import Sensor
from edgewatch.pipeline.roster import Roster
from edgewatch.settings import Settings


def reconfigure(roster: Roster, time: float, settings: Settings) -> None:
    """Apply new settings, and keep all that was learned and still holds under them."""
    roster.settings, roster.unwatched.left_out = settings, {}
    roster.reroute()

    def stays(name: str, sensor: Sensor) -> bool:
        # A name that the settings give to another topic follows a device that has moved.
        source = next((old for old, new in settings.rename.items() if new == name), name)
        sensor.source = source
        named = settings.rename.get(source, source) == name
        return named and not settings.left_out(source) and settings.group_of(source) == sensor.group

    registry = roster.registry
    registry.candidates = {
        name: sensor for name, sensor in registry.candidates.items() if stays(name, sensor)
    }
    staying = [name for name, sensor in registry.members.items() if stays(name, sensor)]
    roster.leave(time, registry.members.keys() - staying[: settings.max_sensors])
    retyped = {}
    for name, sensor in (registry.members | registry.candidates).items():
        if (kind := settings.kind_of(sensor.source) or sensor.implied) != sensor.kind:
            sensor.kind, retyped[name] = kind, sensor
    for group in list(roster.groups.values()):
        given = roster.given(group.name)
        if given.tick not in (None, group.tick):
            roster.dissolve(time, group)
            continue
        roster.events += group.retype(time, retyped)
        group.given_tick = given.tick
        group.monitor.false_alerts_per_month = settings.false_alerts_per_month
        if group.monitor.phase == "learning":
            group.monitor.learn_samples = given.learn_samples
