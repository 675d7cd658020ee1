"""The names of numbered tags, which Siemens Industrial Edge gives in a metadata message."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH

MAX_TAGS = 20_000  # over all topics; the oldest topic's give way


@dataclass
class Tags:
    """They are saved, so that no name changes if the metadata comes late after a restart."""

    names: dict[str, dict[str, str]] = field(default_factory=dict)  # by the topic of the values, then by id

    def read(self, topic: str, document: Any, remember: bool) -> Any:
        """Take in a metadata message, or put names in place of the ids in a message of values."""
        if type(document) is not dict:
            return document
        if remember and "connections" in document:
            for owner, names in _definitions(document):
                self.names.pop(owner, None)
                self.names[owner] = names
            count = sum(1 + len(names) for names in self.names.values())
            while count > MAX_TAGS:
                count -= 1 + len(self.names.pop(next(iter(self.names))))
        elif names := self.names.get(topic, {}):
            for record in document.get("records", [document]):
                for value in record.get("vals", ()):
                    if name := names.get(str(value.get("id"))):
                        value["id"] = name
        return document


def _definitions(metadata: dict[str, Any]) -> Iterator[tuple[str, dict[str, str]]]:
    for connection in metadata["connections"]:
        for points in connection.get("dataPoints", ()):
            tags = ((str(tag["id"]), str(tag["name"])) for tag in points.get("dataPointDefinitions", ()))
            names = {number: name for number, name in tags if len(number + name) <= MAX_NAME_LENGTH}
            if names and len(topic := str(points["topic"])) <= MAX_NAME_LENGTH:
                yield topic, names
