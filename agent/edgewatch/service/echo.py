"""What an agent learns from hearing its own topics: that its output gets through, or that it has a twin."""

from __future__ import annotations

import time
from collections import deque

from edgewatch.publish.topics import Topics

ECHO_WAIT = 5.0  # seconds within which the broker sends a message back, if it ever does
CLASH_MEMORY = 20.0  # seconds in which another agent publishes several statuses
STATUSES_KEPT = 256  # of its own; more than can be under way


class Echo:
    """It outlives the sessions, since a status may come back on the next one."""

    def __init__(self, topics: Topics) -> None:
        self.heard = False  # a status of its own has come back in this session
        self.event = b""  # the last one that came back
        self.called_offline = False  # by the last will of a twin, or of an earlier session
        self._topics = topics
        self._sent: deque[int] = deque(maxlen=STATUSES_KEPT)  # hashes
        self._first_sent: float | None = None  # in this session; monotonic, as are the next
        self._foreign: deque[float] = deque(maxlen=2)  # one may be the last of the agent's previous run

    @property
    def deaf(self) -> bool:
        """Whether its status is overdue, so that nothing else can be expected back either."""
        sent = self._first_sent
        return not self.heard and sent is not None and time.monotonic() - sent > ECHO_WAIT

    @property
    def clash(self) -> bool:
        """Whether another agent publishes under the same name."""
        return len(self._foreign) == 2 and time.monotonic() - self._foreign[0] < CLASH_MEMORY

    def new_session(self) -> None:
        self.heard, self.called_offline, self._first_sent = False, False, None

    def note_sent(self, topic: str, payload: bytes) -> None:
        if topic == self._topics.status:
            self._sent.append(hash(payload))
            self._first_sent = self._first_sent or time.monotonic()

    def hear(self, topic: str, payload: bytes) -> None:
        """Take a message on one of the agent's topics that was not retained."""
        if topic == self._topics.events:
            self.event = payload
        elif topic == self._topics.availability:
            self.called_offline = payload == b"offline"
        elif topic == self._topics.status and hash(payload) in self._sent:
            self.heard = True
        elif topic == self._topics.status and payload:
            self._foreign.append(time.monotonic())
