"""What arrives: a message from the broker, the readings in it, and what it says of their sensors."""

from __future__ import annotations

from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class Description:
    """What is known of a sensor besides its values. `topic` is None until a message has been read for it."""

    title: str | None = None
    unit: str | None = None
    topic: str | None = None
    kept: bool = False  # it is read only because of the setting `keep`
