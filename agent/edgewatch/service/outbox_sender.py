"""Delivers the outbox, at least once and in order."""

from __future__ import annotations

import logging
import time
from collections import deque

from edgewatch.service.broker import Connection

log = logging.getLogger(__name__)

GRACE = 5.0  # seconds after an outage before events go out, so that subscribers can return first
REFUSED_RETRY = 30.0  # seconds before an event that the broker refused is offered again
UNANSWERED_RETRY = 10.0  # the same for one with no answer: Mosquitto drops those too in an overload


class OutboxSender:
    """One event is under way at a time, and it leaves the outbox only once the broker has acknowledged it."""

    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection, self._topic = connection, topic
        self._sent: tuple[int, int] | None = None  # the connection's number and the event's seq
        self._copies: list[int | None] = []  # the message ids under which it was sent
        self._sent_at = 0.0  # real time, like the session's other timeouts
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
        if self._sent == (connection.connections, outbox[0][0]):
            answers = [session.receipts[copy] for copy in self._copies if copy in session.receipts]
            if not answers:
                if time.monotonic() - self._sent_at >= UNANSWERED_RETRY:
                    self._send(outbox[0][1])
                return False
            refusal, self._sent = answers[0], None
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
            self._sent, self._copies = (connection.connections, seq), []
            self._send(payload)
        return not outbox

    def _send(self, payload: bytes) -> None:
        self._copies.append(self._connection.publish(self._topic, payload, qos=1))
        self._sent_at = time.monotonic()
