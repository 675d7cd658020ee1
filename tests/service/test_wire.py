import random
import tracemalloc

import pytest

from edgewatch.ingest.message import Message
from edgewatch.service.filters import covers, widest
from edgewatch.service.wire import MAX_PACKET, Stream
from tests.support.load import packet, variable_integer

PINGRESP = b"\xd0\x00"


@pytest.mark.parametrize("mqtt5", [False, True])
def test_messages_come_out_whole_wherever_the_stream_is_cut(mqtt5):
    rng = random.Random(1)
    for _ in range(60):
        data, expected, others = b"", [], b""
        for _ in range(20):
            topic = rng.choice(["a", "温度/é", "x" * 300, "own/request"])
            payload, retain = rng.randbytes(rng.choice([0, 1, 120, 127, 128, 17_000])), rng.random() < 0.3
            properties = rng.choice([b"", b"\x01\x01", b"\x03\x00\xc8" + b"t" * 200]) if mqtt5 else None
            whole = packet(topic, payload, retain, properties)
            data += whole + PINGRESP
            others += whole * (topic == "own/request") + PINGRESP
            expected += [Message(5.0, topic, payload, retain)] * (topic != "own/request")
        stream, found, at = Stream(mqtt5, ("own/",)), [], 0
        while at < len(data):
            step = rng.choice([1, 1, 2, 3, 100, 5000])
            found += stream.feed(data[at : at + step], 5.0)
            at += step
        assert (found, stream.for_paho) == (expected, others)


def test_an_oversize_packet_passes_without_being_held():
    stream, chunk, size = Stream(False), bytes(1 << 16), 100 << 20
    tracemalloc.start()
    found = stream.feed(b"\x30" + variable_integer(size + 3) + b"\x00\x01a", 0.0)
    for _ in range(size // len(chunk)):
        found += stream.feed(chunk, 0.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found + stream.feed(packet("b", b"1"), 0.0) == [Message(0.0, "b", b"1")]
    assert stream.oversize == 1
    assert peak < MAX_PACKET


def test_a_topic_that_is_not_utf8_does_not_end_the_stream():
    found = Stream(False).feed(b"\x30\x04\x00\x01\xff1" + packet("b", b"2"), 0.0)
    assert [message.payload for message in found] == [b"1", b"2"]


@pytest.mark.parametrize("data", [b"\x30\xff\xff\xff\xff\x01", b"\x30\x00", b"\x30\x03\x00\x09a"])
def test_what_is_not_mqtt_is_an_error(data):
    with pytest.raises(ValueError, match=r"length|topic"):
        Stream(False).feed(data, 0.0)


def test_filters_that_would_bring_second_copies_are_left_out():
    assert widest(["a/b", "a/#", "a/#", "a", "+/c", "b/c", "b/#"]) == ["a/#", "+/c", "b/#"]
    assert widest(["#", "$SYS/#", "a/+"]) == ["#", "$SYS/#"]
    assert not covers("a/+", "a/#")
    assert not covers("a/+", "a")
    assert not covers("a", "a/b")


@pytest.mark.parametrize("length", [b"\x05", b"\x80"])
def test_properties_that_overrun_their_packet_are_not_taken_from_the_next(length):
    with pytest.raises(ValueError, match="properties are longer"):
        Stream(True).feed(b"\x30\x04\x00\x01a" + length + packet("b", b"1", False, b""), 0.0)
