"""Sparkplug B: data carries aliases, so the names and types in each birth must be remembered."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

from edgewatch.ingest.payloads.envelopes import Entry
from edgewatch.ingest.payloads.limits import (
    BAD_QUALITY,
    MAX_DEPTH,
    MAX_FIELDS,
    MAX_NAME_LENGTH,
    NO_BIRTH,
    NO_PROTOBUF,
    TOO_DEEP,
    TOO_LONG,
    TOO_MANY,
    UNREADABLE,
    Refused,
)
from edgewatch.ingest.payloads.units import as_unit
from edgewatch.ingest.payloads.values import read_stamp

MAX_METRICS = 60_000  # remembered over all births, with their weight: 5,000 devices of two metrics
BIRTH_WEIGHT = 10  # metrics that cost as much as a birth's own record
GOOD = range(192, 256)  # of the Quality property
SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by data type
LAST_NUMBER, BOOLEAN_ARRAY = 11, 32  # data types; texts, dates and files lie between
ARRAYS = dict(zip(range(22, 32), "bhiqBHIQfd", strict=True))  # data type to struct's code
HISTORICAL = "historical"
NAMESPACE = "spBv1.0/"
CERTIFICATES = "$sparkplug/certificates/"  # under which some brokers retain each birth


def original_topic(topic: str) -> str:
    """The topic as a Sparkplug node wrote it. RabbitMQ may have turned its point into a slash."""
    own = topic.removeprefix(CERTIFICATES).replace("spBv1/0/", NAMESPACE, 1)
    return own if own.startswith(NAMESPACE) else topic


@dataclass
class Birth:
    """What a node or device declared, and how it has fared since."""

    aliases: dict[int, str] = field(default_factory=dict)
    types: dict[str, int] = field(default_factory=dict)
    session: int | None = None  # a node's bdSeq, which its death repeats
    alive: bool = True
    heard: int = 0  # data messages, also under earlier births
    invalid: set[str] = field(default_factory=set)  # metrics whose latest value was null or bad
    units: dict[str, str] = field(default_factory=dict)


@dataclass
class Sparkplug:
    """The births, by the prefix of their sensors' names: spBv1.0/GROUP/NODE[/DEVICE]."""

    births: dict[str, Birth] = field(default_factory=dict)
    changes: int = 0

    def read(self, topic: str, data: bytes, remember: bool) -> list[Entry]:
        """The entries of a message. Unless told to `remember`, it changes nothing."""
        namespace, group, verb, *owner = original_topic(topic).split("/")
        if verb[1:] not in ("BIRTH", "DATA", "DEATH") or len(owner) != (2 if verb[0] == "D" else 1):
            raise Refused(UNREADABLE)
        if (parse := _parser()) is None:
            raise Refused(NO_PROTOBUF)
        payload, prefix = parse(data), "/".join([namespace, group, *owner])
        known = self.births.get(prefix)
        if verb[1:] == "DEATH":
            session = _session(payload)
            # A will may arrive after the next session's birth.
            if remember and not (known and None not in (session, known.session) and session != known.session):
                self._bury(prefix)
            return []
        born = verb[1:] == "BIRTH"
        birth = Birth(session=_session(payload)) if born else known or Birth()
        entries = list(
            islice(_entries(payload.metrics, birth, born, read_stamp(payload.timestamp)), MAX_FIELDS)
        )
        if len(entries) == MAX_FIELDS:
            raise Refused(TOO_MANY)
        if born and topic.startswith(CERTIFICATES):
            # A copy may be old, and come in any order. It gives names, and says nothing of who is alive.
            if remember and not (known and (known.aliases, known.types) == (birth.aliases, birth.types)):
                birth.alive = not known or known.alive
                self._admit(prefix, birth)
            return entries
        if remember and born:
            self._bury(prefix)
            self._admit(prefix, birth)
        if remember and (born or known):
            birth.heard += not born
            for _, name, value, _ in entries:
                if name in birth.types and not (isinstance(value, Refused) and value.args[0] == HISTORICAL):
                    valid = not (value is None or isinstance(value, Refused))
                    (birth.invalid.discard if valid else birth.invalid.add)(name)
            if entries and not birth.alive and birth.types:  # it is back, with the birth of a certificate
                birth.alive, self.changes = True, self.changes + 1
            elif entries and not birth.alive:  # it is back, and its birth was missed
                del self.births[prefix]
        return entries

    def alive(self, name: str) -> bool | None:
        birth, metric = self._find(name)
        return None if birth is None else birth.alive and metric not in birth.invalid

    def unit(self, name: str) -> str | None:
        """A sensor's `engUnit`. An array's holds for its elements."""
        birth, metric = self._find(name)
        array, _, index = metric.rpartition("/")
        return None if birth is None else birth.units.get(metric) or birth.units.get(array * index.isdigit())

    def _find(self, name: str) -> tuple[Birth | None, str]:
        """A sensor's birth, and its metric's name there."""
        levels = name.split("/")
        for length in (4, 3):
            if len(levels) > length and (birth := self.births.get("/".join(levels[:length]))):
                return birth, "/".join(levels[length:])
        return None, ""

    def _bury(self, prefix: str) -> None:
        """A node's devices die with it, and aliases do not outlive their birth."""
        for name, birth in self.births.items():
            if birth.alive and (name == prefix or name.startswith(prefix + "/")):
                self.births[name] = Birth(alive=False, heard=birth.heard)
                self.changes += 1

    def _admit(self, prefix: str, birth: Birth) -> None:
        """Makes room at the cost of those that sent the least data, so that a flood evicts only itself."""
        birth.heard = self.births.pop(prefix, birth).heard
        self.births[prefix] = birth
        self.changes += 1
        weight = sum(BIRTH_WEIGHT + len(other.types) for other in self.births.values())
        while weight > MAX_METRICS:
            name = min(self.births, key=lambda name: (name == prefix, self.births[name].heard))
            weight -= BIRTH_WEIGHT + len(self.births.pop(name).types)


@cache
def _parser() -> Callable[[bytes], Any] | None:
    try:
        from edgewatch.ingest.payloads.sparkplug_schema import parse
    except ImportError:
        return None
    return parse


def _session(payload: Any) -> int | None:
    return next((m.long_value or m.int_value for m in payload.metrics if m.name == b"bdSeq"), None)


def _entries(
    metrics: Any, birth: Birth, born: bool, time: float | None, parent: str = "", depth: int = 0
) -> Iterator[Entry]:
    """A metric that gives no reading has None or the reason as its value. A birth fills in `birth`."""
    if depth > MAX_DEPTH:
        raise Refused(TOO_DEEP)
    for metric in metrics:
        if metric.name:
            name = parent + metric.name.decode(errors="replace")
        elif not (metric.HasField("alias") and (name := birth.aliases.get(metric.alias, ""))):
            yield Entry((), None, Refused(NO_BIRTH))
            continue
        if len(name) > MAX_NAME_LENGTH:
            yield Entry((), None, Refused(TOO_LONG))
            continue
        if born:
            birth.types[name] = metric.datatype
            if metric.HasField("alias"):
                birth.aliases[metric.alias] = name
            for key, given in zip(metric.properties.keys, metric.properties.values, strict=False):
                if key.lower() == b"engunit" and (
                    unit := as_unit(given.string_value.decode(errors="replace"))
                ):
                    birth.units[name] = unit
        holder = metric.WhichOneof("value")
        if holder != "template_value":
            # In a birth a metric bears the time of its last change, yet its value is current.
            stamp = time if born else read_stamp(metric.timestamp) or time
            yield Entry((), name, _value(metric, holder, metric.datatype or birth.types.get(name, 0)), stamp)
        elif not (metric.template_value.is_definition or metric.is_historical):
            yield from _entries(metric.template_value.metrics, birth, born, time, name + "/", depth + 1)


def _value(metric: Any, holder: str | None, datatype: int) -> Any:
    if metric.is_historical:
        return Refused(HISTORICAL)
    if metric.HasField("properties"):
        for key, quality in zip(metric.properties.keys, metric.properties.values, strict=False):
            if key.lower() == b"quality" and (quality.int_value or quality.long_value) not in GOOD:
                return Refused(BAD_QUALITY)
    if holder is None or metric.is_null:
        return None
    value = getattr(metric, holder)
    if type(value) is bytes:
        return _array(value, datatype)
    if datatype > LAST_NUMBER:
        return None
    if type(value) is int:
        if not datatype:  # its sign is unknown
            return Refused(NO_BIRTH)
        if bits := SIGNED_BITS.get(datatype):
            half = 1 << bits - 1
            return (value + half) % (2 * half) - half
        return value % 2**32 if holder == "int_value" else value
    return value


def _array(data: bytes, datatype: int) -> list[Any] | None:
    """Arrays are packed little-endian; one of booleans is a count and then bits, highest first."""
    if code := ARRAYS.get(datatype):
        return list(struct.unpack_from(f"<{len(data) // struct.calcsize('<' + code)}{code}", data))
    if datatype == BOOLEAN_ARRAY:
        count = min(int.from_bytes(data[:4], "little"), 8 * (len(data) - 4), MAX_FIELDS)
        return [bool(data[4 + k // 8] & 0x80 >> k % 8) for k in range(count)]
    return None
