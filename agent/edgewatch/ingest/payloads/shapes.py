"""What an object's keys say about it: which of them name it, date it, vouch for it or only describe it."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Mapping
from functools import lru_cache
from typing import Any

from edgewatch.ingest.payloads.rules import any_of, spell
from edgewatch.ingest.payloads.values import GAPS, read_text
from edgewatch.ingest.payloads.vocabulary import BATTERY, DISCOVERY, TIMESTAMP, TWIN

Test = Callable[[str | int], bool]

_CONDITIONS = (
    "ok online offline idle ready standby auto manual normal fault alarm warning starting stopping"
    " full empty low high heating cooling charging discharging busy"
)
CONDITIONS = GAPS.union(_CONDITIONS.split())
THINGS = (
    "site|location|room|zone|line|host|hostname|client|station|machine|asset|equipment|thing|node|device|dev"
    "|meter|slave|tank|pump|inverter|probe|sensor|channel"
)

# These name a thing only with `_id` or the like: `"battery": "good"` does not.
EQUIPMENT = (
    "plant|building|floor|rack|board|chip|module|controller|plc|logger|entity|hardware|system|vehicle"
    "|motor|engine|turbine|generator|compressor|boiler|chiller|fan|valve|battery|cell|panel|silo|well|hive"
)
LAST_ADDRESS = 247  # on a field bus


def _anything(value: str | int) -> bool:
    return value != ""


def _word(value: str | int) -> bool:
    """`"pump": "north"` names a device, while `"pump": 512` and `"pump": "idle"` say how it is doing."""
    return isinstance(value, str) and value.lower() not in CONDITIONS and read_text(value) is None


def _address(value: str | int) -> bool:
    """Beside a value, `"sensor": 3` says whose it is, while `"sensor": 512` is a raw reading."""
    return _word(value) or (isinstance(value, int) and 0 <= value <= LAST_ADDRESS)


def _lasting(value: str | int) -> bool:
    """Not an IP address, which changes, nor a UUID, which may be the message's."""
    return value != "" and not (isinstance(value, str) and _PASSING.fullmatch(value))


def _phase(value: str | int) -> bool:
    return bool(re.fullmatch(r"(?i)L?[0-3]|[ABCNRST]", str(value)))


# Keys whose values tell apart the things that share a topic or an array, if they pass the test.
NAMING: tuple[tuple[str, Test], ...] = (
    (
        rf"(?:{THINGS})_(?:id|name|no|number) unit_id dev_eui mac mac_address serial serial_number sn",
        _anything,
    ),
    ("device node id idx channel ch", _anything),
    (f"{THINGS} name tag", _word),
    ("phase", _phase),
)
# These name an object only if nothing above does: a sensor that two gateways hear is still one sensor.
LAST_RESORTS: tuple[tuple[str, Test], ...] = (
    (f"(?:{EQUIPMENT})_(?:id|name|no) serial_no device_sn imei eui uid address addr", _lasting),
    ("gateway gateway_(?:id|name)", _word),
)
# Beside a value, these say what it is the value of.
RECORD_NAMING = (
    "n key label type kind metric measurement variable parameter param property field point topic path"
    " register address addr obis (?:tag|point|metric|display|variable)_(?:name|id|path)"
    " (?:sensor|value)_type"
)
# An object under one of these keys names its parent: {"device": {"id": "a"}, "temperature": 4}.
HOLDERS = "device sensor node device_info meta metadata header tags source"
STAMPS = "source_timestamp timestamp time_stamp ts time datetime date_time t tst last_seen"  # best first
VALUES = "value val measurement_value wert messwert valeur valor waarde"
# These hold a lone value, or else an object of several.
CARRIERS = {"data", "payload", "state", "reading", "sensor_value", "sensorValue"}
QUALITIES = "quality q qc quality_code status status_code valid"
DESCRIPTIONS = (
    "u units? uom einheit min max step scale precision decimals (?:ua|data)_type dimensions alias ack lc from"
    " quality_detail qx server_timestamp (?:source|server)_picoseconds"
)
# A field that adds nothing when these others stand beside it.
REDUNDANT = {
    "tF": (TWIN, {"tC"}),
    "tempf": (TWIN, {"tempc"}),
    "voltage": (BATTERY, {"battery", "linkquality"}),
    "Voltage": (BATTERY, {"BatteryVoltage", "LinkQuality"}),
    "volt": (BATTERY, {"batt", "tempc"}),
} | dict.fromkeys(
    ("year", "month", "day", "hour", "minute", "second"), (TIMESTAMP, {"year", "hour", "minute"})
)
# Beside one of these, `group` says which set of tags a message has.
TAG_SETS = {"values", "tags", "metrics", "points"}
# Beside one of these, `id` is that of a call or an event: JSON-RPC, Alink and CloudEvents.
CALLS = {"jsonrpc", "params", "specversion"}

UA_NOT_GOOD = 0x40000000  # OPC UA status codes from here on are Uncertain or Bad
UA_LAST_NUMBER, UA_STRUCTURE = 11, 22  # built-in types; those between are texts, dates and ids
DA_NOT_GOOD = range(0, 0x60, 4)  # OPC DA's Bad and Uncertain quality codes; `false` equals the first
QC_UNCERTAIN = 1  # Siemens' `qc` is the top two bits of such a code

_LONGEST_KEY = 24  # characters; no word above is longer
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_MESSAGE_ID = re.compile(rf"{_UUID.pattern}|(?i:msg|message|evt|event|req|request)[-_]?\d+")
_PASSING = re.compile(rf"{_UUID.pattern}|\d+(?:\.\d+){{3}}(?::\d+)?")
_RESORTS = [(re.compile(f"/{any_of(words)}/"), test) for words, test in LAST_RESORTS]
_ADDRESS = re.compile(rf"/{any_of('mac mac_address dev_eui eui imei serial serial_number sn')}/")
_AIR = re.compile(r"(?i)air|aqi|co2|voc|pm_?\d")
_ROLES = [RECORD_NAMING, STAMPS, VALUES, QUALITIES, DESCRIPTIONS, *(words for words, _ in NAMING)]
_HOLDER = re.compile(any_of(HOLDERS), re.IGNORECASE)
_ROLE = re.compile("/(?:{})/".format("|".join(f"({any_of(words)})" for words in _ROLES)))


@lru_cache(maxsize=1024)
def _role(key: str) -> str | None:
    """The list of words above that a key is in."""
    found = _ROLE.fullmatch(spell(key))
    return _ROLES[found.lastindex - 1] if found and found.lastindex else None


@lru_cache(maxsize=1024)
def _resort(key: str) -> int | None:
    """The row of LAST_RESORTS that a key is in."""
    spelt = spell(key)
    return next((k for k, (words, _) in enumerate(_RESORTS) if words.fullmatch(spelt)), None)


class Shape:
    """The roles of an object's keys, worked out once for all objects that have those keys."""

    __slots__ = (
        "addressed",
        "aside",
        "carrier",
        "holders",
        "id",
        "keys",
        "labels",
        "naming",
        "plain",
        "qualities",
        "resorts",
        "rest",
        "stamp",
        "value",
        "variant",
    )

    def __init__(self, keys: tuple[str, ...]) -> None:
        present = self.keys = frozenset(keys)
        roles = {key: role for key in sorted(keys) if len(key) <= _LONGEST_KEY and (role := _role(key))}

        def having(*wanted: str) -> list[str]:
            return [key for key, role in roles.items() if role in wanted]

        resorts = [(k, key) for key in keys if len(key) <= _LONGEST_KEY and (k := _resort(key)) is not None]
        self.holders = sorted(filter(_HOLDER.fullmatch, keys))
        values, others = having(VALUES), present - roles.keys() - set(self.holders)
        if len(others) == 1 and others <= {"v", "Body"}:  # among other numbers, `v` is a voltage
            values += others
        self.value = values[0] if values else None
        self.stamp = min(having(STAMPS), key=lambda key: _rank(key, STAMPS.split()), default=None)
        self.variant = next((key for key in ("UaType", "Type") if key in present and self.value), None)
        self.aside = {
            key: why for key, (why, rest) in REDUNDANT.items() if key in present and rest <= present
        }
        self.qualities = having(QUALITIES)
        naming = {key: test for words, test in NAMING for key in having(words)}
        if not TAG_SETS.isdisjoint(present):
            naming |= dict.fromkeys(present & {"group", "group_name", "groupName"}, _word)
        if self.value:
            self.aside |= dict.fromkeys(having(DESCRIPTIONS, QUALITIES, RECORD_NAMING, STAMPS), DISCOVERY)
            naming |= {key: _anything for key in having(RECORD_NAMING) if key != self.variant}
            naming |= {key: _address for key in naming if key.lower() in ("sensor", "probe", "slave")}
        elif self.qualities:  # the air's quality may be "bad" while its sensor is fine
            airy = any(map(_AIR.search, keys))
            self.qualities = [key for key in self.qualities if key.lower() == "quality" and not airy]
        self.naming = sorted(naming.items(), key=lambda item: (_rank(item[0], THINGS.split("|")), item[0]))
        self.resorts = [(key, _RESORTS[k][1]) for k, key in sorted(resorts)]
        self.id = next((key for key in naming if key.lower() == "id"), None)
        self.addressed = bool(self.id and not self.value and any(_ADDRESS.match(spell(k)) for k in keys))
        self.carrier = min(others) if len(others) == 1 and others <= CARRIERS and not self.value else None
        self.labels = having(RECORD_NAMING) if self.carrier else []
        self.rest = [(key, _unmistakable(key, present)) for key in keys if key not in self.aside]
        escaped = any(key is not step for key, step in self.rest)
        named = self.holders or naming or self.resorts or self.labels
        self.plain = not (self.value or self.aside or named or self.qualities or escaped)

    def unread(
        self, fields: Mapping[str, Any], used: Container[str], also: str | None = None
    ) -> dict[str, Any]:
        """The fields that may hold readings, apart from those already used."""
        return {step: fields[key] for key, step in self.rest if key not in used and key != also}

    def identity(self, fields: Mapping[str, Any], listed: bool) -> dict[str, str]:
        """The fields that name this object. Outside an array, a bare `id` may name the message instead."""
        names = {}
        for key, test in self.naming:
            if type(value := fields[key]) in (str, int) and test(value):
                names[key] = str(value)
        if not listed and self.id in names:
            named_better = not self.value and any(key[-2:].lower() == "id" != key.lower() for key in names)
            if named_better or _MESSAGE_ID.fullmatch(names[self.id]) or not CALLS.isdisjoint(self.keys):
                del names[self.id]
        return names

    def last_resort(self, fields: Mapping[str, Any]) -> dict[str, str]:
        """The field that names an object which nothing else names."""
        for key, test in self.resorts:
            if type(value := fields[key]) in (str, int) and test(value):
                return {key: str(value)}
        return {}

    def label(self, fields: Mapping[str, Any]) -> dict[str, str]:
        """What says which quantity a lone value is, as in {"type": "humidity", "data": 40}."""
        if not self.carrier or type(fields[self.carrier]) in (dict, list):
            return {}
        return {key: label for key in self.labels if type(label := fields[key]) is str and _word(label)}

    def is_bad(self, fields: Mapping[str, Any]) -> bool:
        """Whether the publisher itself distrusts the values."""
        # Without a value beside it, a number may be a product's quality. ioBroker's 0 means good.
        coded = self.value and "ack" not in fields
        for key in self.qualities:
            quality = fields[key]
            if quality is True:
                continue
            if is_bad_status(quality) or (quality in (False, "false") and key in ("q", "valid") and coded):
                return True
            if coded and key[0] in "qQ" and isinstance(quality, int) and quality in DA_NOT_GOOD:
                return True
            if key == "qc" and quality == QC_UNCERTAIN:
                return True
        return False

    def is_text(self, fields: Mapping[str, Any]) -> bool:
        """Whether this is an OPC UA variant of a type that is no number, however it looks."""
        code = fields[self.variant] if self.variant else None
        return type(code) is int and UA_LAST_NUMBER < code != UA_STRUCTURE


def is_bad_status(status: object) -> bool:
    """Whether an OPC UA status, as a code, a symbol or an object with either, is other than Good."""
    if isinstance(status, dict):
        status = status.get("Code") or status.get("Symbol")
    if isinstance(status, str):
        return status.lower().startswith(("bad", "uncertain", "invalid", "stale", "0x8", "0x4"))
    return type(status) is int and status >= UA_NOT_GOOD


def _rank(key: str, words: list[str]) -> int:
    """The place in `words` of a key's first word."""
    first = re.split("[/_]", spell(key))[1]
    return next((k for k, word in enumerate(words) if word.split("_")[0] == first), len(words))


def _unmistakable(key: str, keys: Container[str]) -> str:
    """Keeps {"a/b": 1} apart from {"a": {"b": 2}} where an object has both."""
    return key.replace("/", "%2F") if "/" in key and key.partition("/")[0] in keys else key
