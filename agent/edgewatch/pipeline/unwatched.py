"""The names that are in no model, and why."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH
from edgewatch.ingest.registry import Registry
from edgewatch.settings import Settings
from edgewatch.snapshot import SensorView

EXPLAINED = 500  # topics whose first message is read twice, to show what it holds besides readings
LEFT_OUT = 10_000  # names whose exclusion is remembered, which saves matching the rules again
SHOWN = 100  # candidates, and excluded names, that a snapshot lists


@dataclass
class Unwatched:
    """All of it is bounded, and none of it is saved."""

    left_out: dict[str, str] = field(default_factory=dict)  # reasons from the settings
    unread: dict[str, str] = field(default_factory=dict)  # reasons from the reader
    explained: set[int] = field(default_factory=set)  # hashes of topics

    def leaves_out(self, source: str, settings: Settings) -> bool:
        """Whether the settings exclude the sensor that arrives as `source`."""
        if source not in self.left_out and (reason := settings.left_out(source)):
            if len(self.left_out) >= LEFT_OUT:
                self.left_out.clear()
            self.left_out[source] = reason
        return source in self.left_out

    def explain(self, message: Message, reader: PayloadReader) -> None:
        """Note what the reader passes over in the first message of a topic."""
        if hash(message.topic) not in self.explained:
            self.explained.add(hash(message.topic))
            if len(self.unread) < SHOWN:
                reasons = islice(reader.explain(message).items(), SHOWN)
                self.unread |= {name[:MAX_NAME_LENGTH]: reason for name, reason in reasons}

    def views(self, registry: Registry, max_sensors: int) -> Iterator[SensorView]:
        """The latest candidates, and some of the names that are passed over or excluded."""
        for name, sensor in islice(reversed(registry.candidates.items()), SHOWN):
            reason = "it has not reported often enough yet"
            if not sensor.times:
                reason = "only a retained or old value has come so far"
            elif len(registry.members) >= max_sensors:
                reason = f"the limit of {max_sensors:,} sensors is reached; raise max_sensors"
            yield SensorView(name, sensor.group, sensor.kind, "set aside", reason)
        for name, reason in (self.unread | dict(islice(self.left_out.items(), SHOWN))).items():
            if name not in registry.members and name not in registry.candidates:
                yield SensorView(name, "", "", "set aside", reason)
