"""What a reading means depends on earlier messages: codes for no value, names in metadata, and ids."""

import json
import random

import numpy as np
import pytest

from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.payloads.joined import split
from tests.support import sparkplug as sp

NOW = 1780000000.0
ENDS = [end for bits in (16, 32, 64) for end in (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, 2**bits - 1)]


def read(reader, topic, payload):
    payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return {reading.name: reading.value for reading in reader.read(Message(NOW, topic, payload))}


def series(name, values):
    reader = PayloadReader()
    return [value for sent in values for value in read(reader, "t", {name: sent}).values()]


@pytest.mark.parametrize("scale", [1, 0.1, 0.01, 10])
@pytest.mark.parametrize("end", ENDS)
def test_the_end_of_a_register_is_a_gap_however_it_is_scaled_and_rounded(end, scale):
    codes = [end * scale, float(np.float32(end * scale))]
    assert series("x", [*codes, 4.5, *codes, 5]) == [4.5, 5]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("pulses", [65533, 65534, 65535, 0, 1]),
        ("energy_total", [65535, 65536]),
        ("power", [100, 4000, 20, 3276.7, 655.35]),
        ("pressure", [999.9, 1003, 999.9]),
        ("brightness", [0, 255, 0, 127]),
        ("oven_temp", [120, 127, 240, 255]),
        ("q", [180, 192]),
    ],
)
def test_a_code_among_the_sensors_other_readings_is_a_reading(name, values):
    assert series(name, values) == values


@pytest.mark.parametrize(
    ("name", "code"),
    [("x", -128), ("x", 9999), ("x", 99999.9), ("soc", 255), ("temp", 127), ("a_total", 65535)],
)
def test_a_jump_to_a_code_is_a_gap(name, code):
    assert series(name, [41, code, code, 42]) == [41, 42]


def test_a_code_that_was_believed_at_first_is_not_believed_for_ever():
    assert series("x", [-128, 20, -128]) == [-128, 20]


def test_keep_brings_back_secrets_and_whereabouts():
    reader = PayloadReader(["*/Pin", "*/lat"])
    assert read(reader, "t", {"Pin": 2, "lat": 3, "lon": 4}) == {"t/Pin": 2, "t/lat": 3}
    assert read(reader, "owntracks/a/b", {"lat": 3, "alt": 4}) == {"owntracks/a/b/lat": 3}


def test_numbered_tags_take_their_names_from_metadata():
    reader, topic = PayloadReader(), "ie/d/j/simatic/v1/c/dp/r/plc/default"
    points = {"topic": topic, "dataPointDefinitions": [{"name": "Oven", "id": "7", "cycle": 1000}]}
    assert not read(reader, "ie/m/j/simatic/v1/c/dp", {"connections": [{"dataPoints": [points]}]})
    values = {"vals": [{"id": "7", "val": 1}, {"id": "8", "val": 2}]}
    for message in (values, {"records": [values | {"rseq": 4}]}):
        assert read(reader, topic, message) == {f"{topic}/vals/Oven": 1, f"{topic}/vals/8": 2}


def names_of(ids):
    reader = PayloadReader()
    return [name for each in ids for name in read(reader, "t", {"mac": "ab", "id": each, "x": 1})]


def test_an_id_that_counts_beside_an_address_soon_names_nothing():
    assert set(names_of([88, 89, 90, 91, 94])[2:]) == {"t/ab/x"}


@pytest.mark.parametrize(
    ("ids", "settled"), [([1, 2, 3, 4], 0), ([88], 0), ([20, 30, 40], 0), ([21, 22, 23], 3)]
)
def test_devices_behind_one_address_stay_apart(ids, settled):
    assert names_of(ids * 4)[settled:] == [f"t/{each}/ab/x" for each in ids * 4][settled:]


@pytest.mark.parametrize("namespace", ["spBv1.0", "spBv1/0"])
def test_retained_certificates_give_births_in_any_order_and_revive_nobody(namespace):
    reader, kept = PayloadReader(), f"$sparkplug/certificates/{namespace}/g"
    birth = sp.payload(sp.metric("Speed", alias=1, datatype=sp.DOUBLE, double=1.0))
    data, name = sp.payload(sp.metric(alias=1, double=2.0)), "spBv1.0/g/n/d/Speed"
    for alive in (True, False):
        read(reader, f"{kept}/DBIRTH/n/d", birth)
        read(reader, f"{kept}/NBIRTH/n", sp.payload())
        assert reader.alive(name) is alive
        assert read(reader, f"{namespace}/g/DDATA/n/d", data) == {name: 2}
        assert reader.alive(name)
        read(reader, f"{namespace}/g/NDEATH/n", sp.payload())


def test_any_joined_numbers_come_back_in_their_places():
    rng = random.Random(0)
    for _ in range(300):
        values = [round(rng.uniform(-30, 30), 2) for _ in range(rng.randrange(3, 9))]
        text = rng.choice(";|\t,").join(map(str, values))
        assert list(read(PayloadReader(), "t", text.encode()).values()) == values
        noise = "".join(rng.choices("01.,;:=|&-a \t", k=rng.randrange(12)))
        assert isinstance(split(noise), list | dict | None)
