"""Traffic at rates that paho cannot send: packets made in advance, on a bare socket."""

import socket

import numpy as np
import orjson

FIELDS = ("temperature", "pressure", "flow", "current", "vibration")


def variable_integer(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + variable_integer(value >> 7)


def packet(topic, payload, retain=False, properties=None):
    """PUBLISH at QoS 0: by MQTT 5 if it has `properties`, even empty ones."""
    name = topic.encode()
    extra = b"" if properties is None else variable_integer(len(properties)) + properties
    body = len(name).to_bytes(2) + name + extra + payload
    return bytes([0x30 | retain]) + variable_integer(len(body)) + body


def publisher(broker):
    """A connected socket that takes packets."""
    link = socket.create_connection(("127.0.0.1", broker.port))
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.sendall(b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00")
    assert link.recv(4) == b"\x20\x02\x00\x00"
    return link


def rounds(sensors, seed=0, shuffled=False):
    """For ever, a packet from each machine of a healthy site. Each has five related fields.

    If they are `shuffled`, neither a sensor's name nor its packet tells which others it is related to.
    """
    rng = np.random.default_rng(seed)
    order = rng.permutation(sensors) if shuffled else np.arange(sensors)
    load = rng.normal(size=(sensors // len(FIELDS), 1))
    while True:
        load = 0.7 * load + 0.7 * rng.normal(size=load.shape)
        values = np.round(50 + 5 * load + rng.normal(size=(len(load), len(FIELDS))), 3)
        rows = values.ravel()[order].reshape(values.shape).tolist()
        yield [
            packet(f"site/machine{k}", orjson.dumps(dict(zip(FIELDS, row, strict=True))))
            for k, row in enumerate(rows)
        ]
