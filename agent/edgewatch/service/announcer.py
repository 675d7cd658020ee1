"""Publishes all but the events: availability, status, graph, actions and Home Assistant's discovery."""

from __future__ import annotations

from collections import deque

from edgewatch.ingest.message import Message
from edgewatch.publish import homeassistant
from edgewatch.publish.actions import Action
from edgewatch.publish.topics import Topics, encode, graph_payload, status_payload
from edgewatch.service.broker import Connection
from edgewatch.settings import Settings
from edgewatch.snapshot import Health, Snapshot

STATUS_PERIOD = 5.0  # seconds
GRAPH_PERIOD = 60.0  # seconds at least between graphs, which are large and change slowly
GRAPH_RATE = 2048  # bytes a second that graphs may take; a large one is therefore sent less often
SMALL_GRAPH = 128 << 10  # bytes of one that is still sent at once after an event or a request
DISCOVERY_ROOT = homeassistant.STATUS_TOPIC.partition("/")[0] + "/"


class Announcer:
    """Says everything again on each connection, since a restarted broker may have forgotten it."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection, self._settings = connection, settings
        self._topics = Topics(settings.name)
        self._greeted = 0  # the number of the connection
        self._status_due = self._graph_due = 0.0  # monotonic
        self._graph = b""
        self._discovery = homeassistant.discovery(settings.name, settings.requests)
        self._home_assistant_seen = self._discovery_due = False

    def listen(self, messages: list[Message]) -> None:
        """Look out for Home Assistant, which needs discovery at each start, or an earlier one of ours."""
        for _, topic, payload, _ in messages:
            if not topic.startswith(DISCOVERY_ROOT):
                continue
            if homeassistant.is_sign(topic, payload) or (payload and topic == self._discovery[0]):
                self._discovery_due |= topic == homeassistant.STATUS_TOPIC or not self._home_assistant_seen
                self._home_assistant_seen = True

    def hurry(self, new_model: bool = False) -> None:
        """Something has changed that status and graph should show at once."""
        self._status_due = 0.0
        if new_model or len(self._graph) <= SMALL_GRAPH:
            self._graph_due = 0.0

    def due(self, now: float) -> bool:
        news = self._discovery_due or self._greeted != self._connection.connections
        return now >= self._status_due or (news and self._connection.connected)

    def announce(self, snapshot: Snapshot, health: Health, now: float) -> None:
        self._status_due = now + STATUS_PERIOD
        if not self._connection.connected:
            return
        if self._greeted != self._connection.connections:
            self._greeted = self._connection.connections
            self._connection.publish(self._topics.availability, b"online", qos=1, retain=True)
            self._graph, self._graph_due, self._discovery_due = b"", 0.0, True
        if now >= self._graph_due and (graph := graph_payload(snapshot)) != self._graph:
            self._graph, self._graph_due = graph, now + max(GRAPH_PERIOD, len(graph) / GRAPH_RATE)
            self._connection.publish(self._topics.graph, graph, retain=True)
        if self._discovery_due:
            self._discovery_due = False
            self._discover()
        self._connection.publish(self._topics.status, status_payload(snapshot, health), retain=True)

    def announce_actions(self, actions: deque[Action]) -> None:
        """Publish and remove them, once there is a connection."""
        while actions and self._connection.connected:
            self._connection.publish(self._topics.actions, encode(actions.popleft().to_json()))

    def _discover(self) -> None:
        wanted = self._settings.home_assistant
        if wanted or self._home_assistant_seen:
            topic, payload = self._discovery
            self._connection.publish(topic, b"" if wanted is False else payload, retain=True)
