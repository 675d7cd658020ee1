"""Follows the `rename` settings: whose readings a sensor takes, and which rules have matched nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from edgewatch.ingest.registry import Move, Sensor
from edgewatch.settings import suggest

WARNED = 10  # rules that get a warning of their own


def source_under(rename: Mapping[str, str], giver: str | None, sensor: Sensor) -> str:
    """Where a sensor's readings come from, if the rules give its present name to the source `giver`.

    A sensor stays with its source. Only when its name goes to another source, and no rule renames its own,
    has the device moved.
    """
    if giver is not None and (giver == sensor.source or sensor.own_source not in rename):
        return giver
    return sensor.own_source


@dataclass
class Renames:
    """None of it is saved."""

    unheard: dict[str, str] = field(
        default_factory=dict
    )  # the rules' sources, with a warning once it is made
    moves: dict[str, Move] = field(default_factory=dict)  # by both their sources

    @classmethod
    def under(cls, rename: Mapping[str, str], sensors: Iterable[Sensor]) -> Renames:
        renames = cls(dict.fromkeys(rename, ""))
        for sensor in sensors:
            for source in (sensor.own_source, *(sensor.move.heard if sensor.move else ())):
                renames.unheard.pop(source, None)
            if sensor.move:
                renames.moves[sensor.source] = renames.moves[sensor.move.former] = sensor.move
        return renames

    def hear(self, source: str, retained: bool) -> None:
        self.unheard.pop(source, None)
        if not retained and (move := self.moves.get(source)):
            move.heard.add(source)

    def warnings(self, sensors: Collection[Sensor]) -> Iterator[str]:
        """One for each of the first rules that have matched no sensor, and one for the rest."""
        for source, warning in islice(self.unheard.items(), WARNED):
            if not warning:  # looking for a similar name is too slow to repeat
                known = (sensor.own_source for sensor in sensors)
                advice = suggest(source, known, "it must be a whole name as `edgewatch scan` lists it")
                self.unheard[source] = f"The rename of {source!r} matches no sensor so far; {advice}"
            yield self.unheard[source]
        if len(self.unheard) > WARNED:
            yield f"Further renames that match no sensor so far: {len(self.unheard) - WARNED:,}"
