"""What must outlive a crash at once, and is small: the outbox, and what subscribers have been told."""

from __future__ import annotations

import logging
from collections import deque
from dataclasses import dataclass, field, replace

from edgewatch.deadline import Deadline
from edgewatch.events import Event
from edgewatch.pipeline.mutes import Mutes
from edgewatch.publish.history import NAMES
from edgewatch.publish.notifications import Notification
from edgewatch.publish.topics import event_payload
from edgewatch.state.checkpoint import Checkpoint
from edgewatch.state.common import DEADLINE, EVENT, MUTES
from edgewatch.state.schema import INTEGER, NUMBER, TEXT, Added, Converted, Many, Nullable, Record, Row, Table

log = logging.getLogger(__name__)

OUTBOX_BYTES = 1 << 20  # some 2,000 events; every new event rewrites the file, so it must stay small
NOTIFICATIONS_KEPT = 200  # that wait for one route
ENDED_KEPT = 50  # ended incidents that are remembered, as the saved model may still hold them open


@dataclass
class Journal:
    """It is saved before its events are published, so no `seq` is ever used twice."""

    seq: int = 0
    outbox: deque[tuple[int, bytes]] = field(default_factory=deque)  # seq and payload, oldest first
    dropped: int = 0  # events that a full outbox has lost, ever
    latest: dict[str, Event] = field(default_factory=dict)  # by incident, oldest first; cleared ones in short
    acknowledged: frozenset[str] = frozenset()
    pause: Deadline | None = None
    crashes: int = 0  # exceptions that ended the agent since the model was last saved
    checkpoint: Checkpoint | None = None  # of `undo.state`
    time: float = 0.0  # when it was last saved
    mutes: Mutes = field(default_factory=Mutes)
    notifications: dict[str, list[Notification]] = field(default_factory=dict)  # unsent, by route's key

    def shift(self, seconds: float) -> None:
        """Let the deadlines follow a jump of the clock, or the time for which the agent was off."""
        self.pause = self.pause and self.pause.shifted(seconds)
        self.mutes = self.mutes.shifted(seconds)
        self.checkpoint = self.checkpoint and self.checkpoint.shifted(seconds)

    def notify(self, notification: Notification) -> None:
        """Queue it for every route. Where too many wait, the oldest go; the history still has them."""
        for waiting in self.notifications.values():
            waiting.append(notification)
            del waiting[:-NOTIFICATIONS_KEPT]

    def record(self, events: list[Event]) -> None:
        """Queue `events`. If the outbox overflows, the oldest go."""
        for event in events:
            self.seq = max(self.seq, event.seq)
            self.outbox.append((event.seq, event_payload(event)))
            self.latest.pop(event.id, None)
            cleared = event.state == "cleared"
            self.latest[event.id] = replace(event, sensors=event.sensors[:NAMES]) if cleared else event
        for ended in [event for event in self.latest.values() if not event.open][:-ENDED_KEPT]:
            del self.latest[ended.id]
        excess, before = sum(len(payload) for _, payload in self.outbox) - OUTBOX_BYTES, self.dropped
        while excess > 0 and len(self.outbox) > 1:
            excess -= len(self.outbox.popleft()[1])
            self.dropped += 1
        if self.dropped > before:
            log.error("The outbox is full: %d of the oldest undelivered events are lost so far", self.dropped)


JOURNAL = Record(
    Journal,
    seq=INTEGER,
    outbox=Many(Row((INTEGER, Converted(TEXT, bytes.decode, str.encode))), deque),
    dropped=INTEGER,
    latest=Table(EVENT),
    acknowledged=Many(TEXT, frozenset),
    pause=Nullable(DEADLINE),
    crashes=INTEGER,
    checkpoint=Nullable(
        Record(Checkpoint, series=DEADLINE, undo=DEADLINE, longest=DEADLINE, relearning=Many(TEXT, frozenset))
    ),
    time=NUMBER,
    mutes=MUTES,
    notifications=Added(
        Table(Many(Record(Notification, time=NUMBER, kind=TEXT, title=TEXT, body=TEXT))), lambda _: {}
    ),
)
