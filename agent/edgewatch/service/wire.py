"""Cuts a broker's byte stream into messages.

paho makes three system calls and several objects for each message, and holds a packet of any size in
memory. Readings, which are plain QoS 0 PUBLISH packets, are therefore cut out here, from large reads.
Every other packet goes on to paho, which keeps the session.
"""

from __future__ import annotations

from edgewatch.ingest.message import Message

MAX_PACKET = 2 << 20  # bytes; well above the largest payload that is read. Larger packets pass unstored.
MAX_REQUEST = 4096  # bytes of payload
PUBLISH = 0x30  # the first byte at QoS 0, but for its lowest bit, which is the retain flag


class Stream:
    """One connection's input. Messages whose topic starts with one of `aside` are left to paho too."""

    def __init__(self, mqtt5: bool, aside: tuple[str, ...] = ()) -> None:
        self.for_paho = bytearray()
        self.oversize = 0
        self._mqtt5 = mqtt5
        self._aside = aside
        self._partial = b""
        self._unwanted = 0  # bytes of an oversize packet that are still to come

    def feed(self, data: bytes, time: float) -> list[Message]:
        """The messages that `data` completes. Raises ValueError if the stream is not MQTT."""
        data = self._partial + data
        messages = []
        at, size = self._unwanted, len(data)
        mqtt5, aside, new = self._mqtt5, self._aside, tuple.__new__  # a third of the cost of Message()
        while at + 1 < size:
            first, length, body = data[at], data[at + 1], at + 2
            if length > 127:
                length, body = _variable_integer(data, at + 1)
            end = body + length
            if length > MAX_PACKET:
                self.oversize += 1
            elif end > size:
                break
            elif first & 0xFE != PUBLISH:
                self.for_paho += data[at:end]
            else:
                start = body + 2 + (data[body] << 8 | data[body + 1]) if length > 1 else end + 1
                if start + mqtt5 > end:
                    raise ValueError("a topic is longer than its packet")
                topic = data[body + 2 : start].decode(errors="replace")
                if mqtt5 and not data[start]:
                    start += 1
                elif mqtt5 and (start := sum(_variable_integer(data, start))) > end:
                    raise ValueError("the properties are longer than their packet")
                if topic.startswith(aside):
                    self.for_paho += data[at:end]
                else:
                    messages.append(new(Message, (time, topic, data[start:end], first != PUBLISH)))
            at = end
        self._partial, self._unwanted = data[at:], max(0, at - size)
        return messages


def _variable_integer(data: bytes, at: int) -> tuple[int, int]:
    """The integer at `at` and where it ends, which is past the end of `data` if it is cut short."""
    value = 0
    for place, byte in enumerate(data[at : at + 4]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    if at + 4 <= len(data):
        raise ValueError("a length has more than four bytes")
    return 0, len(data) + 1
