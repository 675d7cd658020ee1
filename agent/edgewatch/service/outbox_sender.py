"""Delivers the outbox, at least once and in order."""

from __future__ import annotations

import logging
from collections import deque

from edgewatch.service.broker import Connection

log = logging.getLogger(__name__)

GRACE = 5.0  # seconds after an outage before events go out, so that subscribers can return first
REFUSED_RETRY = 30.0  # seconds before an event that the broker refused is offered again


class OutboxSender:
    """One event is under way at a time, and it leaves the outbox only once the broker has acknowledged it."""

    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection, self._topic = connection, topic
        self._sent: tuple[int, int, int | None] | None = None  # the connection's number, seq and message id
        self._not_before = 0.0
        self._refusal = ""

    def deliver(self, outbox: deque[tuple[int, bytes]], now: float) -> bool:
        """Take the next step, at monotonic time `now`. True if that has emptied the outbox."""
        connection, session = self._connection, self._connection.session
        if not (session and connection.connected):
            if connection.error:
                self._not_before = now + GRACE
            return False
        if not outbox:
            return False
        if self._sent and self._sent[:2] == (connection.connections, outbox[0][0]):
            if self._sent[2] not in session.receipts:
                return False
            refusal, self._sent = session.receipts[self._sent[2]], None
            if refusal and refusal != self._refusal:
                log.error(
                    "The broker refuses events on %s (%s); check its access rules", self._topic, refusal
                )
            self._refusal = refusal
            if refusal:
                self._not_before = now + REFUSED_RETRY
            else:
                outbox.popleft()
        if outbox and now >= self._not_before:
            seq, payload = outbox[0]
            session.receipts.clear()
            self._sent = (connection.connections, seq, connection.publish(self._topic, payload, qos=1))
        return not outbox
