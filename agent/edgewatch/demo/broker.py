"""An MQTT broker inside the demo's own process, on the loopback interface only."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from edgewatch.errors import EdgewatchError

try:
    from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
    from amqtt.broker import Broker
except ImportError:
    raise EdgewatchError(
        "the demo's broker is not installed; install edgewatch with its demo extra, or run: pip install amqtt"
    ) from None

CONFIG = {
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}
MQTT_311 = b"\x04"  # the protocol level in CONNECT
WRONG_VERSION = b"\x20\x02\x00\x01"  # CONNACK: unacceptable protocol version


class _Rewound(StreamReaderAdapter):
    """A stream with its first bytes put back."""

    def __init__(self, head: bytes, reader: asyncio.StreamReader) -> None:
        super().__init__(reader)
        self._head = head

    async def read(self, n: int = -1) -> bytes:
        known, self._head = self._head[:n], self._head[n:]
        return known + await super().read(n - len(known))


async def _start() -> tuple[Broker, asyncio.Server]:
    broker = Broker(CONFIG)
    await broker.start()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # amqtt would read an MQTT 5 CONNECT as 3.1.1 before it looks at the version, and wait for more.
        gone = (OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError)
        with closing(writer), suppress(*gone):
            head = await reader.readuntil(b"MQTT") + await reader.readexactly(1)
            if head.endswith(MQTT_311):
                await broker.external_connected(
                    _Rewound(head, reader), StreamWriterAdapter(writer), "default"
                )
            else:
                writer.write(WRONG_VERSION)

    return broker, await asyncio.start_server(serve, "127.0.0.1", 0)


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Run amqtt on a thread of its own and a free port, and give its URL."""
    for library in ("amqtt", "transitions"):  # they report each client that leaves
        logging.getLogger(library).setLevel(logging.CRITICAL)
    with asyncio.Runner() as runner:
        (broker, server), loop = runner.run(_start()), runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
        thread.start()
        try:
            yield f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()
            runner.run(broker.shutdown())
