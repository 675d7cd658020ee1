"""The life of an incident, for changes and silences alike.

    new ──shows──> showing <──shows── recovering ──stayed calm──> cleared
                      └───────calm───────^

An incident that looks healthy again is `recovering`, and still open: if the fault returns meanwhile, it is
the same incident. Only a person accepts one.
"""

from __future__ import annotations

from typing import Literal

from edgewatch.events import State

Stage = Literal["new", "showing", "recovering", "cleared", "accepted"]
Cause = Literal[
    "shows",  # there is evidence of the fault
    "changed",  # its diagnosis differs from the published one
    "calm",  # the conditions in which it showed have come back without it
    "stayed calm",  # for long enough
    "unwatched",  # its sensors were forgotten, left out by the settings, or silent for 30 days
    "accept",  # a person says that this is the new normal
    "dismiss",  # a person says that this is harmless
]

# (stage, cause): the next stage, and the state of the event that is published, if one is.
TRANSITIONS: dict[tuple[Stage, Cause], tuple[Stage, State | None]] = {
    ("new", "shows"): ("showing", "raised"),
    ("showing", "changed"): ("showing", "updated"),
    ("showing", "calm"): ("recovering", None),
    ("showing", "unwatched"): ("cleared", "cleared"),
    ("showing", "accept"): ("accepted", "accepted"),
    ("showing", "dismiss"): ("accepted", "accepted"),
    ("recovering", "shows"): ("showing", None),
    ("recovering", "changed"): ("recovering", "updated"),
    ("recovering", "stayed calm"): ("cleared", "cleared"),
    ("recovering", "unwatched"): ("cleared", "cleared"),
    ("recovering", "accept"): ("accepted", "accepted"),
    ("recovering", "dismiss"): ("accepted", "accepted"),
}


def advance(stage: Stage, cause: Cause) -> tuple[Stage, State | None]:
    """What the table says. A cause that it lacks for this stage changes nothing.

    >>> advance("recovering", "shows"), advance("showing", "stayed calm")
    (('showing', None), ('showing', None))
    """
    return TRANSITIONS.get((stage, cause), (stage, None))
