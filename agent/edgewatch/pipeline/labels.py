"""How the members are shown to people: their titles and units."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from edgewatch.events import Label
from edgewatch.ingest.message import Description
from edgewatch.ingest.payloads.units import split_title
from edgewatch.ingest.registry import Sensor


def labels(members: Mapping[str, Sensor], recorded: Mapping[str, Description]) -> dict[str, Label]:
    """The labels of the members that have one. `recorded` is what a recording says, by source.

    A title must name one sensor only, and a name from the settings needs none.
    """
    bracketed = {name: parts for name, sensor in members.items() if (parts := split_title(sensor.source))}
    lettered = {stem for stem, unit in bracketed.values() if not unit}  # "Pump (A)" beside "Pump (B)"
    found = {}
    for name, sensor in members.items():
        given = recorded.get(sensor.source, sensor.description)
        title, unit = given.title, given.unit
        if name in bracketed and bracketed[name][0] not in lettered:
            title, unit = title or bracketed[name][0], unit or bracketed[name][1]
        if sensor.kind == "counter":  # the sampler gives its rate per hour
            unit = f"{unit or ''} per hour".lstrip()
        if title or unit:
            found[name] = title if name == sensor.source else None, unit
    uses = Counter(title for title, _ in found.values())
    return {
        name: Label(title if uses[title] == 1 and title not in members else None, unit)
        for name, (title, unit) in found.items()
    }
