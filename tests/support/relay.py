"""A link to the broker that fails in the ways that networks and old brokers do."""

import select
import socket
import threading
from contextlib import suppress

UNSUPPORTED_VERSION = b"\x20\x02\x00\x01"  # the CONNACK of a 3.1.1 broker


class Relay:
    """While `swallowing`, what clients send is lost. With `old`, MQTT 5 gets those bytes and a hang-up."""

    def __init__(self, broker, old=None):
        self.swallowing = False
        self.swallowed = b""
        self.versions = []
        self._broker, self._old = broker, old
        self._server = socket.create_server(("127.0.0.1", 0))
        self._links = []
        self.port = self._server.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """End the present connections."""
        while self._links:
            with suppress(OSError):
                self._links.pop().shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=self._server.accept()[:1], daemon=True).start()

    def _carry(self, client):
        with (
            suppress(OSError, IndexError),
            client,
            socket.create_connection(("127.0.0.1", self._broker.port)) as broker,
        ):
            hello = client.recv(4096)
            self.versions.append(hello.partition(b"MQTT")[2][0])
            if self._old is not None and self.versions[-1] == 5:
                client.sendall(self._old)
                return
            self._links.append(client)
            for end in (client, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            broker.sendall(hello)
            while data := (source := select.select([client, broker], [], [])[0][0]).recv(1 << 16):
                if source is client and self.swallowing:
                    self.swallowed += data
                else:
                    (broker if source is client else client).sendall(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()
        self.cut()
