"""Sends one request to a running agent, through the broker."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import Any

import orjson

from edgewatch.errors import EdgewatchError, InputError
from edgewatch.publish.topics import Topics
from edgewatch.service.broker import Connection
from edgewatch.service.wire import MAX_REQUEST
from edgewatch.settings import Settings

UNKNOWN_WAIT = 3.0  # seconds to wait for an agent that the broker has never heard of
OTHERS_WAIT = 1.0  # seconds to wait for the names of the agents that it knows
ONLINE_WAIT = 60.0  # seconds to wait for one that is online: it may first save a large model to a slow card


def ask(settings: Settings, command: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The response's data. Raises InputError if the agent refuses, and EdgewatchError if it is absent."""
    topics, transaction = Topics(settings.name), os.urandom(8).hex()
    request = topics.request(command), _payload(arguments | {"transaction": transaction})
    agents: dict[str, bytes] = {}  # the availability of each
    with Connection(settings, [topics.availability, topics.response(command)]) as broker:
        if broker.refused([topics.response(command)]):
            raise EdgewatchError(
                f"broker {broker.access}: it refuses to subscribe to {topics.response(command)}; "
                "check its access rules"
            )
        broker.publish(*request, qos=1)
        started = time.monotonic()
        patience = {None: UNKNOWN_WAIT, b"online": ONLINE_WAIT if command != "status" else 3 * UNKNOWN_WAIT}
        while time.monotonic() - started < patience.get(agents.get(settings.name), 1.0):
            if broker.refusal:
                raise EdgewatchError(
                    f"broker {broker.access}: it refuses {request[0]} ({broker.refusal}); "
                    "check that its access rules let this login send that request"
                )
            for message in broker.poll(0.1):
                if message.topic.endswith("/availability"):  # RabbitMQ spells a point in the name otherwise
                    agents[settings.name] = message.payload
                    if message[2:] == (b"online", False):  # it has only now connected
                        broker.publish(*request, qos=1)
                    continue
                with suppress(orjson.JSONDecodeError, LookupError, TypeError):
                    if (response := orjson.loads(message.payload))["transaction"] != transaction:
                        continue
                    if response["status"] != "ok":
                        raise InputError(f"{command}: {response['error']}")
                    return dict(response["data"])
        agents = agents or _others(broker)
    raise EdgewatchError(f"the agent {settings.name!r} on {broker.access} {_absence(settings.name, agents)}")


def _others(broker: Connection) -> dict[str, bytes]:
    """The availability of all agents. Some brokers send no retained message to a wildcard, and so none."""
    if broker.session:
        broker.session.subscriptions.add(Topics("+").availability)
    deadline, messages = time.monotonic() + OTHERS_WAIT, []
    while time.monotonic() < deadline:
        messages += broker.poll(0.1)
    return {m.topic.split("/")[1]: m.payload for m in messages if m.topic.endswith("/availability")}


def _payload(arguments: dict[str, Any]) -> bytes:
    """The agent could not read the transaction in a longer one, so its refusal would go unnoticed."""
    with suppress(orjson.JSONEncodeError):
        if len(payload := orjson.dumps(arguments)) <= MAX_REQUEST:
            return payload
    raise InputError("the argument is too long, or not UTF-8; give one name or id, as the status shows it")


def _absence(name: str, agents: dict[str, bytes]) -> str:
    if agents.get(name) == b"online":
        return (
            "is online but does not answer; check that the broker's access rules let this login send requests"
        )
    if name in agents:
        return "is offline; start it, or see why it stopped with: journalctl -u edgewatch"
    if agents:
        return f"is not known; choose one with --name: {', '.join(sorted(agents)[:20])}"
    return "is not known; start it with: edgewatch run"
