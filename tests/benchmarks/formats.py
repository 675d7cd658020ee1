"""CPU time of every payload family, small and large.

    python -m tests.benchmarks.formats

Exits with 1 if the cost of a reading grows by more than GROWTH from the small input to the large.
"""

import json
import time

from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader
from tests.benchmarks.usage import GROWTH, finish
from tests.support import sparkplug as spb

NOW = 1780000000
ISO = "2026-05-28T20:26:40Z"
SMALL, LARGE = 5, 1000  # values a message


def cpu(work, repeats):
    """Seconds for one call, the best of five rounds."""
    rounds = []
    for _ in range(5):
        start = time.process_time()
        for _ in range(repeats):
            work()
        rounds.append((time.process_time() - start) / repeats)
    return min(rounds)


def families(count):
    """For each family its messages: any that set it up, and last the one to time, with `count` values."""
    values = {f"flow{k}": k + 0.25 for k in range(count)}
    pairs = list(values.items())
    born = [spb.metric(n, alias=k, datatype=spb.DOUBLE, double=v) for k, (n, v) in enumerate(pairs)]
    data = [spb.metric(alias=k, timestamp=NOW * 1000, double=v) for k, (_, v) in enumerate(pairs)]
    wrapped = {n: {"Value": v, "SourceTimestamp": ISO} for n, v in pairs}
    tags = [{"id": f"Mill.{n}", "v": v, "q": True, "t": NOW * 1000} for n, v in pairs]
    metrics = [{"name": "m", "tags": {"at": n}, "fields": {"x": v}, "timestamp": NOW} for n, v in pairs]
    uplink = {"end_device_ids": {"device_id": "d"}, "received_at": ISO}
    chirp = {"time": ISO, "deviceInfo": {"deviceName": "d"}, "object": values}
    single = {
        "JSON": ("plant/a", values),
        "JSON with a device and a time": ("plant", {"device_id": "a", "timestamp": ISO} | values),
        "JSON with nan": ("plant/a", json.dumps(values)[:-1] + ', "x": nan}'),
        "Name/value records": ("plant/a", [{"name": n, "value": v} for n, v in pairs]),
        "Zigbee2MQTT": ("zigbee2mqtt/a", values | {"linkquality": 80, "battery": 90}),
        "Tasmota": ("tele/a/SENSOR", {"Time": ISO[:-1], "BME280": values, "TempUnit": "C"}),
        "Shelly": ("a/events/rpc", {"method": "NotifyStatus", "params": {"ts": NOW, "em:0": values}}),
        "rtl_433": ("rtl_433/pi/events", {"model": "m", "id": 7, "mic": "CRC"} | values),
        "OpenMQTTGateway": ("home/gw/BTtoMQTT/02AB", {"id": "02:AB", "rssi": -70} | values),
        "The Things Stack": ("v3/a/devices/d/up", uplink | {"uplink_message": {"decoded_payload": values}}),
        "ChirpStack": (f"application/1/device/{'0' * 16}/event/up", chirp),
        "Telegraf JSON": ("telegraf", {"metrics": metrics}),
        "Line protocol": ("lines", "\n".join(f"m,at={n} x={v} {NOW}" for n, v in pairs)),
        "SenML": ("senml", [{"bn": "a:", "bt": NOW}, *({"n": n, "v": v} for n, v in pairs)]),
        "OPC UA": ("ua", {"MessageId": "1", "Messages": [{"DataSetWriterId": 1, "Payload": wrapped}]}),
        "Kepware": ("iotgateway", {"timestamp": NOW * 1000, "values": tags}),
    }
    birth = ("spBv1.0/g/NBIRTH/n", spb.payload(*born))
    return {family: [message] for family, message in single.items()} | {
        "Sparkplug B": [birth, ("spBv1.0/g/NDATA/n", spb.payload(*data))]
    }


ONE_VALUE = {
    "Plain number": ("plant/a", "21.5"),
    "Plain word": ("plant/a", "ON"),
    "Number with a unit": ("plant/a", "21,5 °C"),
    "ESPHome, statestream": ("a/sensor/b/state", "21.5"),
    "Homie": ("homie/a/b/c", "21.5"),
    "Victron": ("N/02aabbccddee/battery/1/Soc", {"value": 76.5}),
}


def message(topic, payload):
    if not isinstance(payload, bytes):
        payload = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    return Message(NOW, topic, payload)


def message_cost(messages, count):
    reader = PayloadReader()
    *_, last = messages = [message(*sent) for sent in messages]
    found = [reader.read(sent) for sent in messages][-1]
    assert len(found) == count, (last.topic, len(found))
    return cpu(lambda: reader.read(last), 1 + 5000 // count)


def main():
    grown = []
    print(f"| Payload | µs a message of {SMALL} values | µs a value at {LARGE:,} |\n| --- | --- | --- |")
    for (family, small), large in zip(families(SMALL).items(), families(LARGE).values(), strict=True):
        few, many = message_cost(small, SMALL), message_cost(large, LARGE) / LARGE
        print(f"| {family} | {few * 1e6:.1f} | {many * 1e6:.2f} |")
        grown += [family] * (many > GROWTH * few / SMALL)
    print("\n| Payload of one value | µs a message |\n| --- | --- |")
    for family, sent in ONE_VALUE.items():
        print(f"| {family} | {message_cost([sent], 1) * 1e6:.1f} |")
    reader, topics = PayloadReader(), iter(range(10**9))
    flood = cpu(lambda: reader.read(Message(NOW, f"flood/{next(topics)}/level", b"21.5")), 5000)
    print(f"| A topic never seen before | {flood * 1e6:.1f} |")
    finish(grown)


if __name__ == "__main__":
    main()
