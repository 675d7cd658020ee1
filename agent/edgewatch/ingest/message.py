"""What arrives: a message from the broker, and the readings in it."""

from __future__ import annotations

from typing import Literal, NamedTuple

# A measurement varies freely, a counter only grows, a state is on or off, and people move a setpoint.
Kind = Literal["measurement", "counter", "state", "setpoint"]


class Message(NamedTuple):
    """An MQTT message and when it arrived, in Unix seconds."""

    time: float
    topic: str
    payload: bytes
    retain: bool = False


class Reading(NamedTuple):
    """One finite value of one sensor. `kind` is what the payload says or implies, if anything."""

    name: str
    value: float
    kind: Kind | None = None
    stamp: float | None = None  # the payload's own timestamp, in Unix seconds
