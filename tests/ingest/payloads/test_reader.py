import base64
import json
import math
import random
import tracemalloc
from pathlib import Path

import pytest

from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader, limits, names
from edgewatch.ingest.payloads.values import read_stamp, read_text
from tests.ingest.payloads.test_families import NOW, SAMPLES, encode

KEPT = (
    "voltage level battery battery/soc battery_voltage speed timer_valve/flow s12 freq noise signal status"
    " cycle_time warm_up_time grid humid fluid/pressure compost_heap_temperature uv_index air_quality"
    " wifi_plug_power wifi/plug/power log/diameter log automation/line1/current offset settling/depth"
    " duration bt distance load count T Temp(°C) 温度 mac_valve/flow serial_dilution heat/request"
)
NOT_NUMBERS = (
    "1,234|255,128,100|21.5,48.2|1.2.3|192.0.2.1|12:30|2026-03-14|0x1F|1_000|2nd|404 Not Found|7c11aa|-"
    "|1e999|١٢|4T02:11:09|online|5 of 7"
)


def read(topic, payload, reader=None):
    return (reader or PayloadReader()).read(Message(NOW, topic, encode(payload)))


@pytest.mark.parametrize("name", KEPT.split())
def test_a_plants_measurements_are_kept(name):
    assert [(r.name, r.value) for r in read(f"plant/{name}", "4.5")] == [(f"plant/{name}", 4.5)]
    assert [(r.name, r.value) for r in read("plant", {name: 4.5})] == [(f"plant/{name}", 4.5)]


@pytest.mark.parametrize("text", NOT_NUMBERS.split("|"))
def test_text_that_only_looks_like_a_number(text):
    assert read_text(text) is None
    assert not read("t", text)


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,125", 0.125), ("1.234,5 kWh", 1234.5), ("−4°C", -4), ("12 µg/m³", 12), ("55 %RH", 55), ("5.", 5)],
)
def test_numbers_as_people_write_them(text, number):
    assert read_text(text) == number


@pytest.mark.parametrize(
    ("topic", "payload", "kind"),
    [
        ("t", "ON", "state"),
        ("t", {"x": False}, "state"),
        ("t", {"energy": 3}, "counter"),
        ("t", {"power": {"total": 3}}, "measurement"),
        ("t", {"total_power": 3}, None),
        ("t", {"occupied_heating_setpoint": 3}, "setpoint"),
        ("t", {"tempSetpoint1": 3}, "setpoint"),
        ("hall/brightness", "3", None),
        ("zigbee2mqtt/lamp", {"brightness": 3}, "setpoint"),
        ("tele/a/SENSOR", {"ENERGY": {"Total": [3]}}, "counter"),
        ("N/02aabbccddee/grid/30/Ac/Energy/Forward", {"value": 3}, "counter"),
        ("zwave/7/67/0/setpoint/1", {"value": 3}, "setpoint"),
        ("zwave/7/50/0/value/65537", {"value": 3}, "counter"),
        ("solar/ac/yieldday", "3", "counter"),
        ("weather/loop", {"rain_mm": 3}, "measurement"),
        ("ems-esp/boiler_data", {"selflowtemp": 3}, "setpoint"),
        ("ha/input_number/comfort/state", "3", "setpoint"),
    ],
)
def test_kinds(topic, payload, kind):
    assert [reading.kind for reading in read(topic, payload)] == [kind]


def test_stamps():
    spellings = [NOW, NOW * 1e3, int(NOW) * 10**9, str(int(NOW)), "2026-05-28T22:26:40+02:00"]
    assert {read("t", {"timestamp": stamp, "a": {"x": 1}})[0].stamp for stamp in spellings} == {NOW}
    assert {read_stamp(stamp) for stamp in ("2026-05-28T22:26:40", 5000, "1970-01-02T00:00:00Z")} == {None}
    assert read("t", [{"n": "x", "v": 1, "t": -60}])[0].stamp == NOW - 60


def test_homie_declarations():
    reader = PayloadReader()
    assert read("homie/a/n/lot", "1234", reader)
    read("homie/a/n/lot/$datatype", "string", reader)
    read("homie/a/n/lot/$settable", "true", reader)
    assert not read("homie/a/n/lot", "1234", reader)
    read("homie/a/n/lot/$datatype", "float", reader)
    assert read("homie/a/n/lot", "1234", reader)
    properties = {"goal": {"datatype": "float", "settable": True}, "note": {"datatype": "string"}}
    read("homie/5/b/$description", {"version": 7, "nodes": {"n": {"properties": properties}}}, reader)
    assert read("homie/5/b/n/goal", "20", reader)[0].kind == "setpoint"
    assert not read("homie/5/b/n/note", "20", reader)


def test_keep_brings_back_only_what_it_names():
    reader = PayloadReader(keep=["*/battery", "tele/a/STATE/Wifi/RSSI", "$SYS/broker/load/*", "edgewatch/*"])
    assert [r.name for r in read("zigbee2mqtt/a", {"battery": 9, "linkquality": 3}, reader)] == [
        "zigbee2mqtt/a/battery"
    ]
    assert [r.value for r in read("tele/a/STATE", {"Sleep": 5, "Wifi": {"RSSI": 7, "AP": 1}}, reader)] == [7]
    assert read("$SYS/broker/load/bytes", "4", reader)
    assert not read("zigbee2mqtt/a/set", {"state": "ON"}, reader)
    assert not read("edgewatch/pi/status", {"samples": 4}, reader)
    reader.keep = []
    assert not read("$SYS/broker/load/bytes", "4", reader)


def test_explain_gives_reasons_and_counts_nothing():
    reader = PayloadReader()
    message = Message(NOW, "t", encode({"x": 1, "rssi": -3, "temp": -127, "y": {"value": 0, "q": False}}))
    assert reader.explain(message) == {
        "t/rssi": "radio or connection",
        "t/temp": "disconnected probe",
        "t/y": "bad quality",
    }
    assert reader.explain(Message(NOW, "cmnd/a/POWER", b"ON")) == {"cmnd/a/POWER": "command"}
    assert reader.refused == {}


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.mark.parametrize(
    ("allowed", "beyond", "reason"),
    [
        (("t", "1".ljust(limits.MAX_PAYLOAD_BYTES)), ("t", "1".ljust(2**18 + 1)), limits.TOO_LARGE),
        (("t", nested(16)), ("t", nested(17)), limits.TOO_DEEP),
        (("t", "[" * 16 + "1" + "]" * 16), ("t", "[" * 5000 + "]" * 5000), limits.TOO_DEEP),
        (("t" * 256, "1"), ("t" * 257, "1"), limits.TOO_LONG),
        (("t", {"k" * 254: 1}), ("t", {"k" * 255: {"x": 1}}), limits.TOO_LONG),
        (("t", dict.fromkeys(range(10_000), 1)), ("t", dict.fromkeys(range(10_001), 1)), limits.TOO_MANY),
        (("t", '{"x": 10}'), ("t", '{"x": 10'), limits.UNREADABLE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits(allowed, beyond, reason):
    reader = PayloadReader()
    assert read(*allowed, reader)
    assert not read(*beyond, reader)
    assert reader.refused == {reason: 1}


def test_a_flood_of_new_names_takes_bounded_memory(monkeypatch):
    monkeypatch.setattr("edgewatch.ingest.payloads.reader.CACHE_BYTES", budget := names.CACHE_BYTES // 40)
    reader = PayloadReader()
    read("warm", {"id": 1, "x": 1}, reader)
    tracemalloc.start()
    try:
        for k in range(1000):
            assert read(f"flood/{k}", "1", reader)
            assert read("shared", {"id": k, f"a key that is never used again {k}": 1}, reader)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * budget


def seeds():
    messages = [(topic, encode(payload)) for samples in SAMPLES.values() for topic, payload, _ in samples]
    for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines():
        for sent in json.loads(line)["messages"]:
            data = sent["payload"].encode() if "payload" in sent else base64.b64decode(sent["payload_base64"])
            messages += [(sent["topic"], data)] * (len(data) < 2000)
    return messages


ODD = [
    None,
    True,
    "",
    "nan",
    "1e999",
    "\udc80",
    1e308,
    -1e308,
    10**400,
    math.nan,
    math.inf,
    [],
    {},
    [[]],
    [{}],
]


def mangle_document(value, rng):
    """The same keys with other types, which is what trips a reader that trusts a format."""
    if rng.random() < 0.12:
        return rng.choice([*ODD, [value], {"value": value}, json.dumps(value)])
    if isinstance(value, dict):
        return {key: mangle_document(child, rng) for key, child in value.items() if rng.random() > 0.05}
    return [mangle_document(child, rng) for child in value] if isinstance(value, list) else value


def mangle_bytes(data, rng):
    cut = rng.randrange(len(data) + 1)
    return data[:cut] + rng.randbytes(rng.randrange(3)) + data[cut + rng.choice([0, 1, 1, 4, 2000]) :]


@pytest.mark.parametrize("seed", range(4))
def test_no_message_raises_or_gives_a_reading_that_is_not_finite(seed):
    rng, messages = random.Random(seed), seeds()
    reader, found = PayloadReader(keep=["*"] if seed == 0 else []), 0
    for _ in range(4000):
        topic, data = rng.choice(messages)
        if rng.random() < 0.2:
            topic = mangle_bytes(rng.choice(messages)[0].encode(), rng).decode(errors="replace")
        try:
            data = json.dumps(mangle_document(json.loads(data), rng)).encode()
        except ValueError:
            data = mangle_bytes(data, rng)
        message = Message(NOW, topic, mangle_bytes(data, rng) if rng.random() < 0.2 else data)
        for name, value, _, stamp in reader.read(message):
            assert type(value) is float and math.isfinite(value), message
            assert stamp is None or math.isfinite(stamp), message
            assert len(name) <= limits.MAX_NAME_LENGTH and name.encode().decode() == name, message
            found += 1
        assert all(isinstance(reason, str) for reason in reader.explain(message).values())
    assert found > 1000
    assert reader.refused.keys() <= limits.REFUSALS


def test_names_do_not_depend_on_the_order_of_keys_or_records():
    rng = random.Random(0)

    def shuffled(value):
        if isinstance(value, dict):
            return {key: shuffled(value[key]) for key in rng.sample(list(value), len(value))}
        return [shuffled(child) for child in value] if isinstance(value, list) else value

    for topic, payload, _ in (sample for samples in SAMPLES.values() for sample in samples):
        assert set(read(topic, shuffled(payload))) == set(read(topic, payload))
    records = [{"room": room, "sensor": "a", "x": k} for k, room in enumerate("abcdef")]
    assert set(read("t", rng.sample(records, 6))) == set(read("t", records))


def names_for_ids(ids, gap, **options):
    reader = PayloadReader(**options)
    messages = (Message(NOW + gap * k, "t", encode({"id": i, "x": 1})) for k, i in enumerate(ids))
    return [reading.name for message in messages for reading in reader.read(message)]


def test_an_id_that_counts_messages_names_no_sensor_even_after_the_device_restarts():
    ids = [*range(300), *range(5)]
    assert set(names_for_ids(ids, gap=10)[257:]) == {"t/x"}
    assert names_for_ids(ids, gap=10, keep=["t/id"])[-1] == "t/4/x"


@pytest.mark.parametrize(("devices", "gap"), [(3, 600), (247, 10), (1000, 0.1)])
def test_devices_that_are_polled_in_order_stay_apart(devices, gap):
    ids = list(range(devices)) * (2000 // devices)
    assert names_for_ids(ids, gap) == [f"t/{i}/x" for i in ids]
