"""One MQTT session, from CONNECT to its end.

Each has a paho client of its own, so that paho's unbounded queues never outlive a connection.
"""

from __future__ import annotations

import logging
import os
import select
import socket
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edgewatch.errors import EdgewatchError
from edgewatch.ingest.message import Message
from edgewatch.publish.topics import Topics
from edgewatch.service.access import Access
from edgewatch.service.client import FedClient
from edgewatch.service.echo import Echo
from edgewatch.service.filters import covers
from edgewatch.service.subscriptions import Subscriptions
from edgewatch.service.wire import MAX_PACKET, Stream

log = logging.getLogger(__name__)

KEEPALIVE = 15  # seconds; a frozen broker is given up after one or two of these
HANDSHAKE = 10.0  # seconds for the broker to answer CONNECT and SUBSCRIBE
CHORES = 0.4  # seconds between looks at the keepalive
CHUNK = 64 << 10  # bytes a read: a few milliseconds of work
MAX_OFFERED = 8 * MAX_PACKET  # bytes; an MQTT 5 broker withholds larger packets, which then go uncounted
MAX_REQUESTS = 100  # waiting for an answer; further ones are dropped
HEADER = 16  # bytes of a PUBLISH packet beside its topic and payload, at most
RETRY = 30.0  # seconds before what the broker has refused is asked for again
TOO_LARGE, NO_RETAIN = "Packet too large", "Retain not supported"  # as MQTT 5 words them
ADVICE = {  # by the reason for a refused connection
    "Bad user name or password": "check username, password_file and its log",
    "Not authorized": "check username, password_file and its log",
    "Client identifier not valid": "check which client ids it allows, and --name",
    "QoS not supported": "allow QoS 1 in its settings",
    NO_RETAIN: "allow retained messages in its settings",
}


@dataclass(frozen=True)
class Terms:
    """How to connect. Each is changed when the broker turns out to need that."""

    mqtt5: bool = True
    retain: bool = True
    optional: bool = True  # whether to ask for the filters that it can do without
    suffix: str = ""  # of an agent's client id


class Session:
    """Connects, which blocks and may raise OSError. Then nothing blocks, and `failure` says why it ended.

    An `agent` gets a last will, and its requests apart from the other messages. `echo` hears its output.
    """

    def __init__(
        self,
        access: Access,
        terms: Terms,
        topics: Sequence[str],
        optional: Sequence[str],
        agent: Topics | None,
        echo: Echo | None,
    ) -> None:
        self.mqtt5 = mqtt5 = terms.mqtt5
        self.retains = terms.retain
        self.subscriptions = Subscriptions(self._subscribe, (), ())
        self.greeting_refusal = ""  # why the broker refused "online"
        self.failure = ""
        self.understood = False  # the broker speaks this version of MQTT
        self.backlog = False  # the last read left input waiting
        self.requests: list[Message] = []
        self.receipts: dict[int, str] = {}  # by the id that publish() gave: "", or why the broker refused
        # RabbitMQ delivers a point in a topic as a slash.
        self._prefixes = (agent.prefix, agent.prefix.replace(".", "/")) if agent else ()
        self.stream = Stream(mqtt5, tuple(set(self._prefixes)))
        self._terms, self._topics, self._optional = terms, topics, optional
        self._agent, self._echo = agent, echo
        self.tagged = False  # requests carry a subscription identifier, and show if they are retained
        self._greeting = 0  # the id of "online", whose refusal shows wrong access rules before an event does
        self._largest = float("inf")  # bytes that the broker takes in a packet
        self._handled: list[MQTTMessage] = []

        self._paho = paho = FedClient(
            CallbackAPIVersion.VERSION2,
            # A fixed id ends the agent's previous session at once, so that its last will cannot come late.
            f"edgewatch-{agent.name}{terms.suffix}" if agent else f"edgewatch{os.urandom(7).hex()}",
            protocol=MQTTProtocolVersion.MQTTv5 if mqtt5 else MQTTProtocolVersion.MQTTv311,
            transport="websockets" if access.path else "tcp",
            reconnect_on_failure=False,
        )
        paho.on_connect, paho.on_disconnect = self._on_connect, self._on_disconnect
        paho.on_subscribe, paho.on_publish = self._on_subscribe, self._on_publish
        paho.on_message = lambda _client, _data, message: self._handled.append(message)
        paho.max_inflight_messages = 0  # no limit, or lost acknowledgements would use it up
        paho.username_pw_set(access.username, access.password)
        if access.tls:
            paho.tls_set_context(access.tls)
        if access.path:
            paho.ws_set_options(access.path)
        if agent:
            paho.will_set(agent.availability, b"offline", qos=1, retain=terms.retain)
        limit = _properties(PacketTypes.CONNECT, MaximumPacketSize=MAX_OFFERED) if mqtt5 else None
        paho.connect(access.host, access.port, KEEPALIVE, properties=limit)
        if paho.socket() is None:
            raise ConnectionError("it hung up at once, as it does when it wants a client certificate")
        self._socket = cast(socket.socket, paho.socket())
        self._deadline = time.monotonic() + HANDSHAKE
        self._next_chores = 0.0
        self._retried = time.monotonic()

    @property
    def ready(self) -> bool:
        """Whether it is connected, and the broker has answered its subscriptions."""
        return self.subscriptions.ready

    @property
    def sending(self) -> bool:
        """Whether output waits for room in the socket."""
        return self._paho.want_write()

    def wait(self, timeout: float) -> bool:
        """Sleep until there is input, for at most `timeout` seconds, and say whether there is."""
        if self.backlog or self._paho.socket() is None:
            return self.backlog
        return bool(select.select([self._socket], [self._socket] * self.sending, [], timeout)[0])

    def read(self, stamp: float) -> list[Message]:
        """Do the protocol's chores, and return up to a chunk of messages, timed `stamp`."""
        paho, messages = self._paho, []
        data, trouble = self._receive()
        try:
            messages = self.stream.feed(data, stamp)
            paho.digest(self.stream.for_paho)
            while self._handled:
                messages += self._sort(self._handled.pop(0), stamp)
        except EdgewatchError as error:
            trouble = str(error)
        except Exception as error:  # paho raises many kinds on a malformed packet
            trouble = f"its answer is not MQTT ({error}); check the port, and whether it needs mqtts://"
        if not self.ready and time.monotonic() > self._deadline:
            trouble = "it does not answer; check the port, and whether it needs mqtts://"
        self.failure = self.failure or trouble
        if self.sending:
            paho.loop_write()
        if (now := time.monotonic()) >= self._next_chores:
            self._next_chores = now + CHORES
            paho.loop_misc()
            if self.ready and now - self._retried >= RETRY:
                self._retried = now
                self.subscriptions.retry()
                if self._agent and self.greeting_refusal:
                    self.publish(self._agent.availability, b"online", qos=1, retain=True)
        return messages

    def publish(self, topic: str, payload: bytes, qos: int, retain: bool) -> int:
        """Send a message and return its id. One that the broker would hang up on is left out, as id 0."""
        if len(payload) + len(topic.encode()) + HEADER <= self._largest:
            mid = self._paho.publish(topic, payload, qos, retain and self.retains).mid
            if self._echo:
                self._echo.note_sent(topic, payload)
            if self._agent and (topic, payload) == (self._agent.availability, b"online"):
                self._greeting = mid
            return mid
        log.warning("%s is too large for the broker; raise its limit of %d bytes", topic, self._largest)
        self.receipts[0] = TOO_LARGE
        return 0

    def close(self, politely: bool) -> None:
        """Hang up. Unless it is done politely, the broker publishes the last will."""
        if politely:
            self._paho.disconnect()
        self._socket.close()

    def _receive(self) -> tuple[bytes, str]:
        """What the socket holds, up to a chunk, and what went wrong after that, if anything."""
        data, self.backlog = b"", False
        try:
            while len(data) < CHUNK:
                if not (more := self._socket.recv(CHUNK)):
                    return data, self._hung_up()
                data += more
                if len(more) < CHUNK and type(self._socket) is socket.socket:
                    return data, ""  # that was all; TLS and WebSockets give only a record at a time
            self.backlog = True
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            pass
        except ssl.SSLError as error:
            return data, f"TLS failed ({error.reason}); check cert_file and key_file"
        except OSError:
            return data, self._hung_up()
        return data, ""

    def _hung_up(self) -> str:
        if self.understood and not self.ready:
            return "it closed the connection instead of subscribing; set topics to filters that it allows"
        advice = (
            "" if self.ready else "; check the port, and whether it needs mqtts:// or a client certificate"
        )
        return f"it closed the connection{advice}"

    def _sort(self, handled: MQTTMessage, stamp: float) -> list[Message]:
        """Put a request aside, drop the echo of the agent's own output, and return anything else."""
        message = Message(stamp, handled.topic, bytes(handled.payload), bool(handled.retain))
        if not (self._agent and message.topic.startswith(self._prefixes)):
            return [message]
        message = message._replace(topic=self._agent.prefix + message.topic[len(self._agent.prefix) :])
        if self._echo and not message.retain:
            self._echo.hear(message.topic, message.payload)
        # MQTT 5 sends a copy for each subscription that matches. Only the tagged one tells if it is retained.
        wanted = not self.tagged or hasattr(handled.properties, "SubscriptionIdentifier")
        # RabbitMQ sends one copy, and no tag if it has respelt the topic. An empty one may then be a removal.
        wanted |= message.topic != handled.topic and bool(message.payload or message.topic.endswith("status"))
        if wanted and covers(self._agent.request("+"), message.topic) and len(self.requests) < MAX_REQUESTS:
            self.requests.append(message)
        return []

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, offer: Any) -> None:
        self.understood = reason != "Unsupported protocol version"
        if reason.is_failure:
            self.retains &= reason != NO_RETAIN
            self.failure = f"it refused the connection ({reason}); {ADVICE.get(str(reason), 'check its log')}"
            return
        self.retains &= bool(getattr(offer, "RetainAvailable", True))
        self._largest = getattr(offer, "MaximumPacketSize", self._largest)
        agent, topics, optional = self._agent, list(self._topics), list(self._optional)
        self.tagged = bool(agent and self.mqtt5 and getattr(offer, "SubscriptionIdentifierAvailable", True))
        if agent:
            topics += [] if self.tagged else [agent.request("+")]
            # Only MQTT 5 says whether it has taken an event. Otherwise that shows when it comes back.
            optional += [agent.status, agent.availability, *([] if self.mqtt5 else [agent.events])]
        self.subscriptions = Subscriptions(self._subscribe, topics, optional if self._terms.optional else ())
        if agent and self.tagged:
            tag = _properties(PacketTypes.SUBSCRIBE, SubscriptionIdentifier=1)
            options = SubscribeOptions(retainAsPublished=True)
            _, mid = self._paho.subscribe(agent.request("+"), options=options, properties=tag)
            self.subscriptions.expect(mid, [agent.request("+")])
        self.subscriptions.proceed()

    def _subscribe(self, filters: Sequence[str]) -> int | None:
        # QoS 0: at QoS 1, Mosquitto stops delivering after it has withheld 20 oversize messages.
        # No Local spares the agent its own output. On a shared subscription it is a protocol error.
        shared = any(each.startswith("$share/") for each in filters)
        quality: Any = SubscribeOptions(noLocal=bool(self._agent) and not shared) if self.mqtt5 else 0
        return self._paho.subscribe([(each, quality) for each in filters])[1]

    def _on_subscribe(self, _client: Client, _data: Any, mid: int, reasons: list[ReasonCode], _: Any) -> None:
        self.subscriptions.answer(mid, reasons)

    def _on_publish(self, _client: Client, _data: Any, mid: int, reason: ReasonCode, _: Any) -> None:
        self.receipts[mid] = str(reason) if reason.is_failure else ""
        if not (self._agent and mid == self._greeting):
            return
        known, self.greeting_refusal, self._greeting = self.greeting_refusal, self.receipts[mid], 0
        if reason.is_failure and not known:
            log.error(
                "The broker refuses messages under %s (%s), so alerts may not get out; "
                "check its access rules and --name",
                self._agent.prefix,
                reason,
            )

    def _on_disconnect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _: Any) -> None:
        self.failure = self.failure or f"the connection ended ({reason})"


def _properties(packet: int, **values: int) -> Properties:
    properties = Properties(packet)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties
