"""Reads plain numbers and nested JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import orjson

from edgewatch.ingest.message import Message, Reading

MAX_PAYLOAD_BYTES = 256 * 1024


@dataclass
class PayloadReader:
    """Turns messages into readings."""

    keep: list[str] = field(default_factory=list)
    refused: dict[str, int] = field(default_factory=dict)
    births: int = 0

    def read(self, message: Message) -> Sequence[Reading]:
        if message.topic.startswith("edgewatch/"):
            return ()
        try:
            return list(_flatten(message.topic, orjson.loads(message.payload)))
        except (ValueError, RecursionError):
            self.refused["unreadable"] = self.refused.get("unreadable", 0) + 1
            return ()

    def explain(self, message: Message) -> dict[str, str]:
        return {message.topic: "edgewatch's own"} if message.topic.startswith("edgewatch/") else {}

    def alive(self, name: str) -> bool | None:
        return None


def _flatten(name: str, value: object) -> Iterator[Reading]:
    if isinstance(value, int | float):
        yield Reading(name, float(value), "state" if isinstance(value, bool) else None)
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(f"{name}/{key}", child)
