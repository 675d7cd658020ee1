"""Lets the messages of several short ticks gather, each with its time, before the pipeline gets them.

After a nap the processor's caches are cold, and the first sample costs twice as much as those that follow it.
The pipeline goes by the messages' times, so it finds the same, up to LONGEST later.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from edgewatch.ingest.message import Message

LONGEST = 1.0  # seconds from the first message's time
MOST_BYTES = 32 << 10  # of payloads; more would gain little, and lengthen the loop's pause


@dataclass
class Batch:
    messages: list[Message] = field(default_factory=list)
    size: int = 0

    def add(self, messages: list[Message]) -> None:
        self.messages += messages
        self.size += sum([len(message.payload) + 1 for message in messages])

    def can_wait(self, until: float) -> bool:
        """Whether the pipeline need not get the messages before this time."""
        return 0 < self.size < MOST_BYTES and until - self.messages[0].time < LONGEST

    def take(self) -> list[Message]:
        messages, self.messages, self.size = self.messages, [], 0
        return messages
