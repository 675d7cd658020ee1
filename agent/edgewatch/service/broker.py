"""A connection to the broker that heals by itself. Its owner's thread drives it, and is never blocked."""

from __future__ import annotations

import os
import ssl
import time
from collections.abc import Iterable
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from typing import Self

from edgewatch.background import in_background
from edgewatch.errors import EdgewatchError
from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads.sparkplug import CERTIFICATES, NAMESPACE
from edgewatch.publish.topics import Topics
from edgewatch.service.access import read_access
from edgewatch.service.echo import Echo
from edgewatch.service.session import Session, Terms
from edgewatch.settings import Settings

FIRST_RETRY, LAST_RETRY = 0.25, 4.0  # seconds between attempts, doubling from one to the other
STEADY = 10.0  # seconds that a session must last before the retries are quick again
FAREWELL = 1.0  # seconds to finish sending when it closes


class Connection:
    """Subscribes to `topics` whenever it connects, by MQTT 5 or else 3.1.1.

        with Connection(settings, ["#"]) as broker:  # raises EdgewatchError if it cannot get in
            broker.publish("plant/flow", b"3.2")
            messages = broker.poll(0.5)

    Call `poll` or `read` every few seconds at least. The daemon passes its own topics as `agent`.
    It can do without the `optional` filters, among which are those for Sparkplug's retained births.
    """

    def __init__(
        self,
        settings: Settings,
        topics: Iterable[str] = (),
        agent: Topics | None = None,
        optional: Iterable[str] = (),
    ) -> None:
        self.access = read_access(settings)
        self.session: Session | None = None
        self.connected = False  # and subscribed
        self.connections = 0
        self.error = ""  # why it is not connected, once that is known
        self.refusal = ""  # why the broker refused a QoS 1 message; an agent reads its session's receipts
        self.oversize = 0  # packets too large to read
        self._topics, self._agent = list(topics), agent
        sparkplug = [each for each in self._topics if each.startswith(("#", "+/", NAMESPACE))]
        self._optional = [*optional, *(CERTIFICATES + each for each in sparkplug)]
        self.echo = Echo(agent) if agent else None
        self._terms = Terms()
        self._dialling: Future[Session] | None = None
        self._dialled = -STEADY  # monotonic, as is the next
        self._next_attempt = 0.0
        self._retry = FIRST_RETRY
        self._early: list[Message] = []

    def __enter__(self) -> Self:
        while not self.connected:
            if self.error:
                raise EdgewatchError(self.error)
            self._early = self.poll(0.1)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def poll(self, timeout: float) -> list[Message]:
        """The messages that have come, after waiting up to `timeout` seconds for the first."""
        early, self._early = self._early, []
        self.wait(0 if early else timeout)
        return early + self.read(time.time())

    def wait(self, timeout: float) -> bool:
        """Sleep until there is input or other work, for at most `timeout` seconds. True if there is input."""
        if self.session:
            return self.session.wait(timeout)
        if self._dialling:
            wait([self._dialling], timeout)
        else:
            time.sleep(max(0.0, min(timeout, self._next_attempt - time.monotonic())))
        return False

    def read(self, stamp: float) -> list[Message]:
        """Keep the connection up, and return up to a chunk of messages, timed `stamp`. Never waits."""
        if not (session := self.session or self._dial()):
            return []
        messages = session.read(stamp)
        self.oversize += session.stream.oversize
        session.stream.oversize = 0
        if not self._agent:
            self.refusal = next(filter(None, session.receipts.values()), self.refusal)
            session.receipts.clear()
        if session.failure:
            session.close(politely=False)
            self._ended(session)
        elif session.ready and not self.connected:
            self.connected, self.error = True, ""
            self.connections += 1
        elif self._agent and self.echo and self.echo.called_offline:
            self.echo.called_offline = False
            self.publish(self._agent.availability, b"online", qos=1, retain=True)
        return messages

    def refused(self, filters: Iterable[str]) -> list[str]:
        """Those of the filters that the broker has refused on this connection."""
        return [each for each in filters if self.session and each in self.session.subscriptions.refused]

    def publish(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> int | None:
        """Send a message if connected, and return its id. Nothing is kept for a later connection."""
        return self.session.publish(topic, payload, qos, retain) if self.session and self.connected else None

    def close(self) -> None:
        """Send what is still queued, if the broker takes it soon, and leave."""
        if not (session := self.session):
            return
        self.echo = None  # so that it does not contradict its own last word
        last_word = self._agent and self.publish(self._agent.availability, b"offline", qos=1, retain=True)
        deadline = time.monotonic() + FAREWELL
        while self.connected and (session.sending or (last_word and last_word not in session.receipts)):
            if time.monotonic() > deadline:
                break
            self.poll(0.05)
        session.close(politely=self.connected)
        self.session, self.connected = None, False

    def _dial(self) -> Session | None:
        """Start an attempt if one is due, or collect its result."""
        if self._dialling is None and time.monotonic() >= self._next_attempt:
            self._dialled = time.monotonic()
            if self.echo:
                self.echo.new_session()
            self._dialling = in_background(
                partial(
                    Session, self.access, self._terms, self._topics, self._optional, self._agent, self.echo
                )
            )
        elif self._dialling and self._dialling.done():
            attempt, self._dialling = self._dialling, None
            try:
                self.session = attempt.result()
            except ssl.SSLCertVerificationError as error:
                self._fail(
                    f"its certificate is not trusted ({error.verify_message}); check ca_file and its name"
                )
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", None) or error
                tls = self.access.tls and isinstance(error, ssl.SSLError | ConnectionResetError)
                advice = "that this port has TLS" if tls else "that it runs, or give another with --broker"
                if self.access.path and "WebSocket" in str(cause):
                    advice = f"that this port has WebSockets at the path {self.access.path}"
                self._fail(f"cannot connect ({cause}); check {advice}")
        return self.session

    def _ended(self, session: Session) -> None:
        """Choose the terms of the next attempt, going by how this session ended."""
        terms = self._terms
        if terms.mqtt5 and not session.understood:
            self._terms, self.session = replace(terms, mqtt5=False), None
            return
        if terms.retain and not (session.retains or session.ready):
            self._terms, self.session = replace(terms, retain=False), None
            return
        brief = self.connected and time.monotonic() - self._dialled <= STEADY
        self._fail(session.failure)
        if session.subscriptions.optional_in_doubt:
            self._terms = replace(self._terms, optional=False)
        elif brief and self.connections > 1 and not terms.suffix:
            # An agent of the same name has the same client id, so each would keep ending the other.
            self._terms = replace(self._terms, suffix=f"-{os.urandom(3).hex()}")
        elif session.understood and not session.ready:  # the broker may allow only the plain id
            self._terms = Terms()

    def _fail(self, cause: str) -> None:
        if self.connected and time.monotonic() - self._dialled > STEADY:
            self._retry = FIRST_RETRY
        self.session, self.connected, self._terms = None, False, Terms(suffix=self._terms.suffix)
        self.error = f"broker {self.access}: {cause}"
        self._next_attempt = time.monotonic() + self._retry
        self._retry = min(2 * self._retry, LAST_RETRY)
