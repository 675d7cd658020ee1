"""paho's client, fed by the stream and not by its socket. This is the only use of paho's internals."""

from __future__ import annotations

from paho.mqtt.client import Client

from edgewatch.errors import EdgewatchError


class FedClient(Client):
    """paho has no public way to be handed bytes, so this takes the place of its private read."""

    _unread: bytearray

    def digest(self, packets: bytearray) -> None:
        """Handle whole `packets` and remove them. Raises EdgewatchError if this paho reads some other way."""
        self._unread = packets
        while (before := len(packets)) and self.socket():
            self.loop_read()
            if len(packets) == before:
                raise EdgewatchError(
                    "this version of paho-mqtt is not supported; install paho-mqtt 2.1 or 2.2"
                )

    def _sock_recv(self, bufsize: int) -> bytes:
        if not self._unread:
            raise BlockingIOError
        data = bytes(self._unread[:bufsize])
        del self._unread[:bufsize]
        return data
