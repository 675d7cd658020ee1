"""The demo's parts, joined as in the field: a plant and the real daemon that meet only at a broker."""

from __future__ import annotations

import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from edgewatch.demo.broker import embedded_broker
from edgewatch.demo.plant import Plant
from edgewatch.errors import EdgewatchError
from edgewatch.publish.topics import Topics
from edgewatch.service import daemon
from edgewatch.service.broker import Connection
from edgewatch.settings import Settings

TICK = 0.02  # seconds a step of the plant; a machine many times slower than a laptop keeps up
LEARN_SAMPLES = 800  # enough for the model to tell the flow meter from its closest neighbour


class Rig:
    """Each `step` publishes one step of the plant, and collects the agent's `status` and `events`."""

    def __init__(self, settings: Settings, connection: Connection, agent: Future[None]) -> None:
        self.settings, self.plant = settings, Plant()
        self.status: dict[str, Any] = {}
        self.events: deque[dict[str, Any]] = deque()
        self._connection, self._agent, self._topics = connection, agent, Topics(settings.name)

    def step(self) -> None:
        """A step that comes late is not made up for, so on a busy machine the plant merely runs slower."""
        if self._agent.done():
            raise self._agent.exception() or EdgewatchError("the demo's agent stopped; start the demo again")
        time.sleep(TICK - time.monotonic() % TICK)
        if self.status:
            for message in self.plant.messages(time.time()):
                self._connection.publish(message.topic, message.payload)
        for message in self._connection.poll(0):
            if message.topic == self._topics.status:
                self.status = orjson.loads(message.payload)
            elif message.topic == self._topics.events:
                self.events.append(orjson.loads(message.payload))


def _free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


@contextmanager
def open_rig() -> Iterator[Rig]:
    """Start everything on free loopback ports. It takes none of the user's settings, and leaves no file."""
    with ExitStack() as stack:
        settings = Settings(
            name="demo",
            state_dir=Path(stack.enter_context(TemporaryDirectory(prefix="edgewatch-demo-"))),
            broker=stack.enter_context(embedded_broker()),
            listen=_free_address(),
            tick=TICK,
            learn_samples=LEARN_SAMPLES,
        )
        topics, stop = Topics(settings.name), threading.Event()
        connection = stack.enter_context(Connection(settings, [topics.status, topics.events]))
        pool = stack.enter_context(ThreadPoolExecutor(1, "agent"))
        stack.callback(stop.set)
        rig = Rig(settings, connection, pool.submit(daemon.run, settings, stop))
        while not rig.status:
            rig.step()
        yield rig
