"""Takes messages from the connection, and sheds some while they come faster than they can be read."""

from __future__ import annotations

import logging
import time

from edgewatch.ingest.message import Message
from edgewatch.service.broker import Connection

log = logging.getLogger(__name__)

PATIENCE = 4.0  # seconds of unbroken backlog before shedding; a shorter burst waits in the socket and broker
DRAIN = 0.2  # seconds a turn spent emptying the socket while shedding
KEPT_TOPICS, KEPT_BYTES = 2000, 1 << 20  # the most that one turn keeps of what it drained,
SENSOR_BYTES = 256  # besides a topic and this much for each sensor
CALM = 1.0  # seconds with nothing to shed that end the shedding; a large site has a backlog in every tick


class Intake:
    """Under overload it keeps the newest message of each topic, so slow sensors outlast a chatty one."""

    def __init__(self, connection: Connection) -> None:
        self.shed = 0
        self.shedding = False
        self.backlog = False  # more input is waiting
        self.deaf = False  # the last take lost whole topics, so their silence means nothing
        self._connection = connection
        self._last_clear = self._last_shed = time.monotonic()

    def take(self, stamp: float, sensors: int) -> list[Message]:
        """The next batch for a site of so many `sensors`, timed `stamp`. It is bounded, so the loop turns."""
        now, self.deaf = time.monotonic(), False
        had_backlog = self.backlog
        messages = self._read(stamp)
        if not had_backlog:
            self._last_clear = now
        if self.shedding and now - self._last_shed > CALM:
            self.shedding, self._last_clear = False, now
            log.info("The overload is over; %d messages have been shed so far", self.shed)
        if not self.backlog:
            return messages
        if not self.shedding and now - self._last_clear > PATIENCE:
            self.shedding, self._last_shed = True, now
            log.warning("Messages come faster than they can be read, so some are shed; narrow --topic")
        return self._thin(messages, stamp, now + DRAIN, sensors) if self.shedding else messages

    def _read(self, stamp: float) -> list[Message]:
        messages = self._connection.read(stamp)
        self.backlog = bool(self._connection.session and self._connection.session.backlog)
        return messages

    def _thin(self, messages: list[Message], stamp: float, deadline: float, sensors: int) -> list[Message]:
        newest: dict[str, Message] = {}
        read = 0
        while True:
            read += len(messages)
            size = sum(len(m.topic) + len(m.payload) for m in newest.values())
            if len(newest) >= KEPT_TOPICS + sensors or size > KEPT_BYTES + SENSOR_BYTES * sensors:
                self.deaf = True
            else:
                newest.update({message.topic: message for message in messages})
            if not self.backlog or time.monotonic() > deadline:
                if read > len(newest):
                    self.shed += read - len(newest)
                    self._last_shed = time.monotonic()
                return list(newest.values())
            messages = self._read(stamp)
