"""Formats that wrap their values. Each function takes a document and gives the entries inside it."""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from edgewatch.ingest.payloads.decode import Point, parse_json
from edgewatch.ingest.payloads.shapes import is_bad_status
from edgewatch.ingest.payloads.values import read_stamp

SENML_ABSOLUTE = 2**28  # seconds; a smaller SenML time is relative to now (RFC 8428, 4.5.3)
UA_SHORT_STATUS = range(0x4000, 0x10000)  # Uncertain or Bad, where only a status's upper half is sent

MESHTASTIC_NODE = {"battery_level", "channel_utilization", "air_util_tx", "uptime_seconds"}  # its own metrics
RUUVI_5 = re.compile(r"1BFF990405([0-9A-F]{24})[0-9A-F]{22}", re.IGNORECASE)  # maker, format and measurements
RUUVI_FIELDS = (  # each one's name, counts to the unit, offset, and the count for "not available"
    ("temperature", 200, 0, -0x8000),
    ("humidity", 400, 0, 0xFFFF),
    ("pressure", 1, 50_000, 0xFFFF),
    *((f"accel{axis}", 1000, 0, -0x8000) for axis in "XYZ"),
)


class Entry(NamedTuple):
    """Values, named by the topic, then the `device` where the topic lacks it, then the `key`."""

    device: tuple[str, ...]
    key: str | None
    value: Any
    stamp: float | None = None


Unwrap = Callable[[Any, float], Iterable[Entry]]  # takes the document and the time of its arrival


def envelope(body: str = "", device: str = "", stamp: str = "") -> Unwrap:
    """Unwraps by dotted paths. Of the `body` and `stamp` paths the first that is there counts."""
    bodies, devices, stamps = ([path.split(".") for path in paths.split()] for paths in (body, device, stamp))

    def unwrap(document: Any, now: float) -> Iterator[Entry]:
        for values in _present(document, bodies)[:1] if bodies else [document]:
            if bodies and isinstance(values, str) and values.startswith(("{", "[")):
                values = parse_json(values)
            time = next(map(read_stamp, _present(document, stamps)), None)
            yield Entry(tuple(map(str, _present(document, devices))), None, values, time)

    return unwrap


def _present(document: Any, paths: list[list[str]]) -> list[Any]:
    found = []
    for path in paths:
        value = document
        for key in path:
            value = value.get(key) if type(value) is dict else None
        if value is not None and value != "":
            found.append(value)
    return found


def _objects(value: Any) -> list[dict[str, Any]]:
    """The objects in what may be one object or an array of them."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def points(batch: Iterable[Point], now: float) -> Iterator[Entry]:
    """InfluxDB's data model: a series is a measurement and its tags, in any order."""
    for name, tags, fields, stamp in batch:
        series = (name, *(f"{key}={value}" for key, value in sorted(tags.items())))
        yield Entry(series, None, fields, read_stamp(stamp))


def is_telegraf_batch(document: dict[str, Any]) -> bool:
    metrics = document["metrics"]
    return type(metrics) is list and any("fields" in metric for metric in _objects(metrics[:1]))


def telegraf(document: Any, now: float) -> Iterator[Entry]:
    metrics = _objects(document.get("metrics", document) if isinstance(document, dict) else document)
    batch = (Point(str(m["name"]), m.get("tags") or {}, m["fields"], m.get("timestamp")) for m in metrics)
    return points(batch, now)


def senml(document: Any, now: float) -> Iterator[Entry]:
    """RFC 8428, and the draft before it, which keeps the records under `e`."""
    records = _objects(document)
    base: dict[str, Any] = {"bn": "", "bt": 0, "bv": 0, "bs": 0, "bu": None}
    units: dict[str, set[str]] = defaultdict(set)
    resolved = []
    for record in records + _objects(records[0].get("e")):
        base = base | {label: record[label] for label in base if label in record}
        name = f"{base['bn']}{record.get('n', '')}"
        resolved.append((name, record, base))
        units[name] |= {record.get("u", base["bu"])} - {None}
    for name, record, base in resolved:
        # One name may carry several quantities, which their units tell apart.
        if "u" in record and (not record.get("n") or len(units[name]) > 1 or record["u"] in ("lat", "lon")):
            name = f"{name.rstrip('/')}/{record['u']}"
        time = base["bt"] + record.get("t", 0)
        stamp = now + time if time < SENML_ABSOLUTE else read_stamp(time)
        if (value := record.get("v", record.get("vb"))) is not None:
            yield Entry((), name or None, base["bv"] + value if type(value) in (int, float) else value, stamp)
        if "s" in record:
            yield Entry((), f"{name}/sum", base["bs"] + record["s"], stamp)


def is_senml_after_base_time(records: list[Any]) -> bool:
    """Whether this is a pack whose first record only has `bt`, which alone could be any sensor."""
    first = records[0]
    if not (type(first) is dict and len(first) == 1 and "bt" in first):
        return False
    return any(not record.keys().isdisjoint(("v", "vb", "vs", "vd", "s")) for record in _objects(records))


def meshtastic(document: Any, now: float) -> Iterator[Entry]:
    """A packet that the gateway could not decode has no payload, and a chat message has no fields."""
    for packet in _objects(document):
        if type(fields := packet.get("payload")) is dict:
            if not MESHTASTIC_NODE.isdisjoint(fields):  # a sensor's `voltage` comes in another packet
                fields = {"battery_voltage" if key == "voltage" else key: v for key, v in fields.items()}
            yield Entry((str(packet["from"]),), None, fields)


def ruuvi(document: Any, now: float) -> Iterator[Entry]:
    """A Ruuvi Gateway's advertisement. Format 5 is decoded here, unless the gateway has done that."""
    for message in _objects(document):
        if "temperature" not in message and (raw := RUUVI_5.search(str(message.get("data")))):
            counts = zip(RUUVI_FIELDS, struct.unpack(">hHHhhh", bytes.fromhex(raw[1])), strict=True)
            message |= {key: None if n == gap else n / per + zero for (key, per, zero, gap), n in counts}
        yield Entry((), None, message)


def opc_ua(document: Any, now: float) -> Iterator[Entry]:
    """OPC 10000-14: network messages around data set messages, or the latter alone."""
    for network in _objects(document):
        if network.get("MessageType") == "ua-metadata":
            continue
        for message in _objects(network.get("Messages", network)):
            status = message.get("Status")
            short = type(status) is int and status in UA_SHORT_STATUS
            if message.get("MessageType") == "ua-event" or is_bad_status(status) or short:
                continue
            header = network | message
            writer = ("PublisherId", "DataSetWriterName", "DataSetWriterId")
            device = tuple(str(header[key]) for key in writer if header.get(key) is not None)
            headless = message is not network and not any(
                key in message for key in (*writer, "SequenceNumber")
            )
            fields = message.get("Payload", message if headless else None)
            stamp = read_stamp(header.get("Timestamp"))
            yield from (Entry(device, key, value, stamp) for key, value in (fields or {}).items())
