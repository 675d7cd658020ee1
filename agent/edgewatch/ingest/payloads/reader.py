"""Turns each message into readings, within the limits, and counts what it refuses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import orjson

from edgewatch.ingest.message import Description, Message, Reading
from edgewatch.ingest.payloads.declarations import ENDINGS, Declarations, topics_of
from edgewatch.ingest.payloads.decode import decode, spelt_document
from edgewatch.ingest.payloads.describe import describe
from edgewatch.ingest.payloads.dialects import INDUSTRIAL_EDGE, SPARKPLUG
from edgewatch.ingest.payloads.homie import ATTRIBUTES, Homie
from edgewatch.ingest.payloads.limits import MAX_PAYLOAD_BYTES, REFUSALS, TOO_LARGE, UNREADABLE, Refused
from edgewatch.ingest.payloads.names import CACHE_BYTES, SENSOR_BYTES, Name, Names
from edgewatch.ingest.payloads.numbering import Numbering
from edgewatch.ingest.payloads.sparkplug import Sparkplug
from edgewatch.ingest.payloads.tags import Tags
from edgewatch.ingest.payloads.walk import Walk

REVIEW = 3600.0  # seconds after which a topic is described again, in case its units have changed
# All but the first come from a payload that has a format's keys and not its types.
MALFORMED = (Refused, AttributeError, LookupError, TypeError, ValueError)


@dataclass
class PayloadReader:
    """Reads the messages of one broker.

    `keep` lists globs for names to read although they are left out by default.

    >>> PayloadReader().read(Message(0.0, "pump", b'{"flow": 2.5, "rssi": -60}'))
    [Reading(name='pump/flow', value=2.5, kind=None, stamp=None)]
    """

    keep: list[str] = field(default_factory=list, compare=False)
    refused: dict[str, int] = field(default_factory=dict)  # messages, by a reason from limits.REFUSALS
    sparkplug: Sparkplug = field(default_factory=Sparkplug)
    homie: Homie = field(default_factory=Homie)
    numbering: Numbering = field(default_factory=Numbering)
    declarations: Declarations = field(default_factory=Declarations)
    tags: Tags = field(default_factory=Tags)
    due: bool = field(default=False, compare=False)  # the message that was read last should be described
    sensors: int = field(default=0, compare=False)  # of the site, whose names the cache must have room for
    names: Names = field(default_factory=Names, repr=False, compare=False)

    @property
    def births(self) -> int:
        """Grows with each change that the broker will not repeat, and so is worth saving at once."""
        return self.sparkplug.changes

    def read(self, message: Message) -> Sequence[Reading]:
        """The readings in a message, oldest first. It never raises."""
        walk = self._walk(message, remember=True)
        if walk.aside:
            for reason in REFUSALS.intersection([reason for _, reason in walk.aside]):
                self.refused[reason] = self.refused.get(reason, 0) + 1
        if walk.batched:
            walk.found.sort(key=lambda reading: reading.stamp or message.time)
        return walk.found

    def explain(self, message: Message) -> dict[str, str]:
        """What `read` sets aside in a message, and why. It counts and remembers nothing."""
        walk = self._walk(message, remember=False)
        if not (walk.found or walk.aside):
            return {message.topic: "no values"}
        return {name.text: reason for name, reason in walk.aside}

    def describe(self, message: Message, readings: Sequence[Reading]) -> dict[str, Description]:
        """What is known of the sensors of the `readings` in a message. It also takes in any declaration."""
        time, topic, payload, _ = message
        if not (name := self.names.topics.get(topic)):
            return {}
        if topic.endswith(ENDINGS):
            for owner in self.declarations.take(topic, payload):
                for described in filter(None, map(self.names.topics.get, topics_of(owner))):
                    described.review = -math.inf
        else:
            name.review = time + REVIEW
        if name.dialect is SPARKPLUG:
            found = {each.name: Description(unit=self.sparkplug.unit(each.name)) for each in readings}
        else:
            found = self._described(name, message) if readings else {}
        return {
            each.name: replace(
                found.get(each.name, Description()), topic=name.path, kept=each.name in self.names.kept
            )
            for each in readings
        }

    def _described(self, topic: Name, message: Message) -> dict[str, Description]:
        def walk() -> Walk:
            return Walk(self.names, message.time, self.numbering, remember=False)

        def read(document: Any) -> dict[str, float]:
            (marked := walk()).document(topic, document)
            return {reading.name: reading.value for reading in marked.found}

        try:
            declared = self.declarations.of(message.topic)
            return describe(
                spelt_document(message.payload), declared, read, lambda keys: walk().shape(keys)[0]
            )
        except MALFORMED:
            return {}

    def alive(self, name: str) -> bool | None:
        """Whether a quiet sensor's last value still holds. None if its format does not say."""
        return self.sparkplug.alive(name) if self.sparkplug.births else None

    def _walk(self, message: Message, remember: bool) -> Walk:
        time, topic, payload, _ = message
        names = self.names
        if (names.size > CACHE_BYTES and names.size > SENSOR_BYTES * self.sensors) or names.keep != self.keep:
            names = self.names = Names(self.keep)
        name = names.topics.get(topic) or names.add_topic(topic, self.homie.verdicts.get(topic))
        self.due = time >= name.review
        walk = Walk(names, time, self.numbering, remember)
        try:
            if (
                name.left_out
                and remember
                and topic.endswith(ATTRIBUTES)
                and len(payload) <= MAX_PAYLOAD_BYTES
            ):
                for changed in self.homie.declare(topic, payload):
                    names.topics.pop(changed, None)
            if name.closed:
                walk.aside.append((name, name.closed))
            elif len(payload) > MAX_PAYLOAD_BYTES:
                raise Refused(TOO_LARGE)
            elif name.dialect is SPARKPLUG:
                walk.entries(name, self.sparkplug.read(topic, payload, remember))
            else:
                try:
                    document = orjson.loads(payload)
                except orjson.JSONDecodeError:
                    document = decode(payload)
                if name.dialect is INDUSTRIAL_EDGE:
                    document = self.tags.read(topic, document, remember)
                walk.document(name, document)
        except MALFORMED as error:
            walk.found = []
            walk.aside = [(name, error.args[0] if isinstance(error, Refused) else UNREADABLE)]
        return walk
