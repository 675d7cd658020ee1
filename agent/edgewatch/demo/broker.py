"""An MQTT broker inside the demo's own process, on the loopback interface only."""

from __future__ import annotations

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from edgewatch.errors import EdgewatchError


def free_address() -> str:
    """HOST:PORT on which nothing listens."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Run amqtt on a thread of its own, and give its URL."""
    try:
        from amqtt.broker import Broker
    except ImportError:
        raise EdgewatchError(
            "the demo's broker is not installed; in edgewatch's source folder, run: pip install '.[demo]'"
        ) from None
    # It logs as an error each client that offers MQTT 5 before it settles for 3.1.1.
    for library in ("amqtt", "transitions"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    address = free_address()
    config = {
        "listeners": {"default": {"type": "tcp", "bind": address}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Broker:
        broker = Broker(config)
        await broker.start()
        return broker

    with asyncio.Runner() as runner:
        broker, loop = runner.run(start()), runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
        thread.start()
        try:
            yield f"mqtt://{address}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(broker.shutdown())
