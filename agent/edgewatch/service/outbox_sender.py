"""Delivers the outbox, at least once and in order."""

from __future__ import annotations

import logging
import time

from edgewatch.service.broker import Connection
from edgewatch.service.echo import ECHO_WAIT
from edgewatch.service.session import TOO_LARGE, Session
from edgewatch.state.journal import Journal

log = logging.getLogger(__name__)

GRACE = 5.0  # seconds after an outage before events go out, so that subscribers can return first
REFUSED_RETRY = 30.0  # seconds before an event that the broker refused is offered again
UNANSWERED_RETRY = 10.0  # the same for one with no answer: Mosquitto drops those too in an overload
NO_ECHO = "it is acknowledged, but does not come back as the status does"


class OutboxSender:
    """One event is under way at a time, and it leaves the outbox only once the broker has acknowledged it.

    An MQTT 3.1.1 broker also acknowledges what it drops. There the event must come back too, unless nothing
    of the agent's does.
    """

    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection, self._topic = connection, topic
        self._sent: tuple[int, int] | None = None  # the connection's number and the event's seq
        self._copies: list[int | None] = []  # the message ids under which it was sent
        self._sent_at = 0.0  # real time, like the session's other timeouts
        self._not_before = 0.0
        self.refusal = ""  # why the first event in the outbox did not get through
        self.too_large = False  # the last event was, and is lost

    def deliver(self, journal: Journal, now: float) -> bool:
        """Take the next step, at monotonic time `now`. True if that has emptied the outbox."""
        connection, session, outbox = self._connection, self._connection.session, journal.outbox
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
            refusal = answers[0] or self._doubt(session, outbox[0][1])
            if refusal is None:
                return False
            self._sent, self.too_large = None, refusal == TOO_LARGE
            if self.too_large:  # waiting would hold back all later events
                journal.dropped, refusal = journal.dropped + 1, ""
            if refusal and refusal != self.refusal:
                log.error(
                    "The broker refuses events on %s (%s); check its access rules", self._topic, refusal
                )
            self.refusal = refusal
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

    def _doubt(self, session: Session, payload: bytes) -> str | None:
        """Why an acknowledged event has not got through after all, or None if it is too early to tell."""
        echo = self._connection.echo
        if session.mqtt5 or not echo or echo.event == payload or echo.deaf:
            return ""
        return NO_ECHO if echo.heard and time.monotonic() - self._sent_at > ECHO_WAIT else None

    def _send(self, payload: bytes) -> None:
        self._copies.append(self._connection.publish(self._topic, payload, qos=1))
        self._sent_at = time.monotonic()
