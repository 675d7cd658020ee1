"""Finds what a request names: incidents, sensors or mutes. Where there is none, it raises InputError."""

from __future__ import annotations

from collections.abc import Collection

from edgewatch.detect.monitor import Monitor
from edgewatch.errors import InputError
from edgewatch.events import iso
from edgewatch.pipeline.mutes import covers
from edgewatch.pipeline.roster import Roster
from edgewatch.pipeline.sequence import EventSequence
from edgewatch.settings import matches, suggest

LONGEST_PATTERN = 512  # characters


def not_open(incident: str, sequence: EventSequence, more: str = "") -> InputError:
    """It suggests no other id: ids differ in a few digits, and a similar one is another fault."""
    if incident in sequence.ended:
        state, time = sequence.ended[incident]
        return InputError(
            f"the incident {incident} has already ended: it was {state} at {iso(time // 1)}{more}"
        )
    return InputError(f"no incident {incident!r:.100} is open; `edgewatch status` lists the open ones")


def monitor_of(roster: Roster, incident: str) -> Monitor | None:
    """The one that has an incident open, or still remembers it."""
    monitors = (group.monitor for group in roster.groups.values())
    return next((m for m in monitors if any(e.id == incident for e in m.incidents + m.ended)), None)


def sensors(roster: Roster, pattern: str) -> set[str]:
    """The members, candidates and dormant sensors that a pattern covers. A sensor's own name is only that."""
    known = {dormant.name: dormant.sensor for dormant in roster.dormant}
    known |= roster.registry.candidates | roster.registry.members
    if pattern in known:
        return {pattern}
    patterns = (pattern,) if len(pattern) <= LONGEST_PATTERN else ()
    if found := {name for name, sensor in known.items() if covers(patterns, name, sensor)}:
        return found
    advice = suggest(pattern[:256], roster.registry.members, "the status page lists them")
    raise InputError(f"there is no sensor {pattern!r:.300}; {advice}")


def mutes(rules: Collection[str], pattern: str | None) -> list[str]:
    """The patterns among `rules` that equal `pattern`, or that it covers. None covers all."""
    if not rules:
        raise InputError("nothing is muted")
    if pattern is None:
        return list(rules)
    if found := [rule for rule in rules if rule == pattern or matches((pattern,), rule)]:
        return found
    if wider := next((rule for rule in rules if matches((rule,), pattern)), None):
        raise InputError(f"{pattern!r:.300} is muted by {wider!r}; unmute that, and mute the rest again")
    advice = suggest(pattern[:256], rules, "`edgewatch status` lists the mutes")
    raise InputError(f"{pattern!r:.300} is not muted; {advice}")
