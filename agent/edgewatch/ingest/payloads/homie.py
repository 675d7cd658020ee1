"""What Homie devices declare about their properties, which their values do not show."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson

from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH, MAX_REMEMBERED

TEXT = "declared as text"
_TEXT_TYPES = ("string", "color", "datetime", "duration", "json")
ATTRIBUTES = ("/$datatype", "/$settable", "/$description")


@dataclass
class Homie:
    """The verdict on each property topic that is no plain measurement: TEXT or "setpoint"."""

    verdicts: dict[str, str] = field(default_factory=dict)

    def declare(self, topic: str, payload: bytes) -> list[str]:
        """Takes a message on one of the ATTRIBUTES, and returns the topics whose verdict changed."""
        changed = []
        for name, attribute, value in _attributes(topic, payload):
            before = after = self.verdicts.get(name)
            if attribute == "datatype":
                after = TEXT if value in _TEXT_TYPES else None if before == TEXT else before
            elif before != TEXT:
                after = "setpoint" if value in ("true", True) else None
            if after != before and len(name) <= MAX_NAME_LENGTH:
                changed.append(name)
                self.verdicts.pop(name, None)
                if after:
                    self.verdicts[name] = after
                if len(self.verdicts) > MAX_REMEMBERED:  # the oldest declaration gives way
                    del self.verdicts[next(iter(self.verdicts))]
        return changed


def _attributes(topic: str, payload: bytes) -> Iterator[tuple[str, str, object]]:
    """Homie 3 and 4 publish each attribute on its own topic, and Homie 5 one description a device."""
    owner, _, attribute = topic.rpartition("/$")
    if attribute != "description":
        yield owner, attribute, payload.decode(errors="replace")
    elif payload:
        for node, described in orjson.loads(payload).get("nodes", {}).items():
            for name, attributes in described.get("properties", {}).items():
                for key in ("datatype", "settable"):
                    yield f"{owner}/{node}/{name}", key, attributes.get(key)
