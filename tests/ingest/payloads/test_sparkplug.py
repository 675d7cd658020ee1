import gzip
import io
import struct
import subprocess
import sys

import pytest

from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader, limits, sparkplug
from edgewatch.state import codec
from tests.support import sparkplug as spb
from tests.support.sparkplug import field, metric, payload

NOW = 1780000000
PUMP = "spBv1.0/g/n/pump"


def send(reader, route, *metrics, data=None):
    readings = reader.read(Message(NOW, f"spBv1.0/g/{route}", data or payload(*metrics)))
    return {reading.name.removeprefix("spBv1.0/g/"): reading.value for reading in readings}


@pytest.fixture
def reader():
    reader = PayloadReader()
    send(reader, "NBIRTH/n", metric("bdSeq", datatype=spb.INT64, long=3))
    send(reader, "DBIRTH/n/pump", metric("flow", alias=0, datatype=spb.DOUBLE, double=1.0))
    return reader


@pytest.mark.parametrize(
    ("datatype", "holder", "sent", "expected"),
    [
        (spb.INT8, "int", 0xEF, -17),
        (spb.INT8, "int", 2**32 - 17, -17),
        (spb.INT16, "int", 0xFFEF, -17),
        (spb.INT16, "int", 0x7FFF, 0x7FFF),
        (spb.INT32, "int", -17, -17),
        (spb.INT64, "long", -17, -17),
        (spb.UINT32, "int", 2**32 - 17, 2**32 - 17),
        (spb.UINT32, "long", 2**32 - 17, 2**32 - 17),
        (spb.UINT64, "long", 2**40, 2**40),
        (spb.FLOAT, "float", 0.0, 0),
        (spb.FLOAT, "float", float("nan"), None),
        (spb.DOUBLE, "double", float("-inf"), None),
        (spb.STRING, "string", "12", None),
        (spb.DATE, "long", 1600000000000, None),
    ],
)
def test_data_takes_its_type_from_the_birth(reader, datatype, holder, sent, expected):
    send(reader, "DBIRTH/n/pump", metric("x", alias=4, datatype=datatype, null=True))
    for named in ({"alias": 4}, {"name": "x"}):
        assert send(reader, "DDATA/n/pump", metric(**named, **{holder: sent})).get("n/pump/x") == expected


def test_aliases_belong_to_one_node_and_one_birth(reader):
    send(reader, "DBIRTH/m/pump", metric("head", alias=0, datatype=spb.DOUBLE, double=1.0))
    assert send(reader, "DDATA/n/pump", metric(alias=0, double=2.0)) == {"n/pump/flow": 2}
    assert send(reader, "DDATA/m/pump", metric(alias=0, double=3.0)) == {"m/pump/head": 3}
    send(reader, "NBIRTH/n")
    assert send(reader, "DDATA/n/pump", metric(alias=0, double=2.0)) == {}
    assert reader.refused == {limits.NO_BIRTH: 1}
    before = reader.births
    send(reader, "DBIRTH/n/pump", metric("lift", alias=0, datatype=spb.DOUBLE, double=1.0))
    assert send(reader, "DDATA/n/pump", metric(alias=0, double=4.0)) == {"n/pump/lift": 4}
    assert reader.births > before


def test_a_value_holds_until_a_death_or_bad_quality(reader):
    flow = f"{PUMP}/flow"
    assert (reader.alive(flow), reader.alive("plant/flow")) == (True, None)
    assert send(reader, "DDATA/n/pump", metric(alias=0, double=9.0, historical=True)) == {}
    assert reader.alive(flow)
    assert send(reader, "DDATA/n/pump", metric(alias=0, double=0.0, quality=500)) == {}
    assert reader.alive(flow) is False
    send(reader, "DDATA/n/pump", metric(alias=0, double=2.0, quality=192))
    send(reader, "NDEATH/n", metric("bdSeq", datatype=spb.INT64, long=2))
    assert reader.alive(flow), "the will of an earlier session"
    send(reader, "NDEATH/n", metric("bdSeq", datatype=spb.INT64, long=3))
    assert reader.alive(flow) is False


def test_births_survive_a_restart(reader):
    codec.dump(reader.sparkplug, file := io.BytesIO())
    restored = PayloadReader(sparkplug=codec.load(type(reader.sparkplug), file))
    assert send(restored, "DDATA/n/pump", metric(alias=0, double=2.0)) == {"n/pump/flow": 2}


def test_explaining_an_old_birth_changes_nothing(reader):
    old = Message(NOW, "spBv1.0/g/NBIRTH/n", payload(metric("Node Control/Rebirth", boolean=False)))
    assert reader.explain(old) == {"spBv1.0/g/n/Node Control/Rebirth": "command"}
    assert reader.alive(f"{PUMP}/flow")


def test_template_members_by_name_and_by_alias(reader):
    members = metric("amps", alias=8, datatype=spb.INT16, int=1)
    send(reader, "DBIRTH/n/pump", metric("motor", alias=7, datatype=spb.TEMPLATE, template=members))
    for member in (metric("amps", int=0xFFFE), metric(alias=8, int=0xFFFE)):
        assert send(reader, "DDATA/n/pump", metric(alias=7, template=member)) == {"n/pump/motor/amps": -2}


def test_arrays(reader):
    found = send(
        reader,
        "NDATA/n",
        metric("i", datatype=spb.INT16_ARRAY, bytes=struct.pack("<2h", -3, 4)),
        metric("f", datatype=spb.FLOAT_ARRAY, bytes=struct.pack("<2f", 1.5, float("nan"))),
        metric("b", datatype=spb.BOOLEAN_ARRAY, bytes=bytes([2, 0, 0, 0, 0b01000000])),
    )
    assert found == {"n/i/0": -3, "n/i/1": 4, "n/f/0": 1.5, "n/b/0": 0, "n/b/1": 1}


def test_compressed_payloads_are_bounded(reader):
    def compressed(data):
        return field(4, "SPBV1.0_COMPRESSED") + field(5, gzip.compress(data))

    data = compressed(payload(metric(alias=0, double=5.0)))
    assert send(reader, "DDATA/n/pump", data=data) == {"n/pump/flow": 5}
    assert send(reader, "DDATA/n/pump", data=compressed(bytes(10**6))) == {}
    assert reader.refused == {limits.TOO_LARGE: 1}


def test_a_birth_is_current_and_data_bears_its_own_time(reader):
    old = metric("flow", datatype=spb.DOUBLE, double=1.0, timestamp=(NOW - 900) * 1000)
    for verb, stamp in (("DBIRTH", NOW), ("DDATA", NOW - 900)):
        [reading] = reader.read(Message(NOW, f"spBv1.0/g/{verb}/n/pump", payload(old)))
        assert reading.stamp == stamp


def test_a_flood_of_births_evicts_only_itself(reader, monkeypatch):
    monkeypatch.setattr(sparkplug, "MAX_METRICS", 300)
    for _ in range(2):
        send(reader, "DDATA/n/pump", metric(alias=0, double=2.0))
    for k in range(200):
        send(reader, f"NBIRTH/flood{k}", metric("x", alias=1, datatype=spb.DOUBLE, double=1.0))
        assert send(reader, f"NDATA/flood{k}", metric(alias=1, double=1.0))
    assert len(reader.sparkplug.births) <= 30
    assert send(reader, "DDATA/n/pump", metric(alias=0, double=2.0)) == {"n/pump/flow": 2}


def test_protobuf_is_optional_and_loaded_late():
    script = """
import sys
from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader
reader = PayloadReader()
reader.read(Message(0, "a", b"1"))
assert not {"google.protobuf", "numpy"} & set(sys.modules)
sys.modules["google.protobuf"] = None
reader.read(Message(0, "spBv1.0/g/NDATA/n", b""))
print(*reader.refused)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == limits.NO_PROTOBUF
