"""What an object's keys say about it: which of them name it, date it, vouch for it or only describe it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from edgewatch.ingest.payloads.rules import any_of, spell
from edgewatch.ingest.payloads.values import GAPS, read_text
from edgewatch.ingest.payloads.vocabulary import BATTERY, DISCOVERY, TWIN

Test = Callable[[str | int], bool]


def _anything(value: str | int) -> bool:
    return value != ""


def _word(value: str | int) -> bool:
    """`"sensor": "north"` names a device, while `"sensor": 512` and `"sensor": "ok"` do not."""
    return (
        isinstance(value, str)
        and value.lower() not in GAPS
        and value.lower() not in ("ok", "online", "offline")
        and read_text(value) is None
    )


def _phase(value: str | int) -> bool:
    return bool(re.fullmatch(r"(?i)L?[0-3]|[ABCNRST]", str(value)))


_THINGS = (
    "site|location|room|zone|line|host|client|station|machine|asset|equipment|thing|node|device|dev|meter|slave"
    "|tank|pump|inverter|probe|sensor|channel"
)
# Keys whose values tell apart the things that share a topic or an array, in the order that names use them.
NAMING: tuple[tuple[str, Test], ...] = (
    (
        rf"(?:{_THINGS})_(?:id|name|no|number) unit_id dev_eui mac mac_address serial serial_number sn",
        _anything,
    ),
    ("device node id idx channel ch", _anything),
    (f"{_THINGS} name tag", _word),
    ("phase", _phase),
)
# Beside a value, these say what it is the value of.
RECORD_NAMING = (
    "n key label type kind metric measurement variable parameter param property field point topic path register"
    " address addr obis (?:tag|point|metric|display|variable)_(?:name|id)"
)
# An object under one of these keys names its parent: {"device": {"id": "a"}, "temperature": 4}.
HOLDERS = "device device_info meta metadata header tags source"
STAMPS = "source_timestamp timestamp time_stamp ts time datetime date_time t tst last_seen"
VALUES = "value val measurement_value"
QUALITIES = "quality q status status_code valid"
DESCRIPTIONS = (
    "u units? uom min max step scale precision decimals (?:ua|data)_type dimensions alias ack lc from"
    " server_timestamp (?:source|server)_picoseconds"
)
# A field that adds nothing when these others stand beside it.
REDUNDANT = {
    "tF": (TWIN, {"tC"}),
    "tempf": (TWIN, {"tempc"}),
    "voltage": (BATTERY, {"battery", "linkquality"}),
    "Voltage": (BATTERY, {"BatteryVoltage", "LinkQuality"}),
    "volt": (BATTERY, {"batt", "tempc"}),
}
_ROLES = [re.compile(f"/{any_of(words)}/") for words in (RECORD_NAMING, HOLDERS, VALUES, QUALITIES)]
_NAMING = [(re.compile(f"/{any_of(words)}/"), test) for words, test in NAMING]
_STAMPS = [f"/{word}/" for word in STAMPS.split()]
_DESCRIPTIONS = re.compile(f"/{any_of(DESCRIPTIONS)}/")
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_AIR = re.compile(r"(?i)air|aqi|co2|voc|pm_?\d")
_LONGEST_KEY = 24  # characters; no word above is longer

UA_NOT_GOOD = 0x40000000  # OPC UA status codes from here on are Uncertain or Bad
UA_LAST_NUMBER, UA_STRUCTURE = 11, 22  # built-in types; those between are texts, dates and ids
DA_NOT_GOOD = range(0, 0x60, 4)  # OPC DA's Bad and Uncertain quality codes; `false` equals the first


class Shape:
    """The roles of an object's keys, worked out once for all objects that have those keys."""

    __slots__ = ("aside", "holders", "naming", "plain", "qualities", "rest", "stamp", "value", "variant")

    def __init__(self, keys: tuple[str, ...]) -> None:
        spelt = {key: _spell_key(key) for key in sorted(keys) if len(key) <= _LONGEST_KEY}
        record_naming, self.holders, values, qualities = (
            [key for key, word in spelt.items() if role.fullmatch(word)] for role in _ROLES
        )
        naming = {
            key: test for role, test in reversed(_NAMING) for key in spelt if role.fullmatch(spelt[key])
        }
        stamps = [key for word in _STAMPS for key in spelt if spelt[key] == word]
        descriptions = [key for key, word in spelt.items() if _DESCRIPTIONS.fullmatch(word)]
        others = set(keys).difference(naming, record_naming, qualities, stamps, descriptions)
        if len(others) == 1 and others <= {"v", "Body"}:  # among other numbers, `v` is a voltage
            values += others

        self.value = values[0] if values else None
        self.stamp = stamps[0] if stamps else None
        self.variant = next((key for key in ("UaType", "Type") if key in spelt and self.value), None)
        self.aside = {
            key: why for key, (why, rest) in REDUNDANT.items() if key in spelt and rest <= spelt.keys()
        }
        if self.value:
            self.aside |= dict.fromkeys([*descriptions, *qualities, *record_naming, *stamps], DISCOVERY)
            naming |= {key: _anything for key in record_naming if key != self.variant}
            self.qualities = qualities
        else:  # the air's quality may be "bad" while its sensor is fine
            self.qualities = [
                key for key in qualities if key.lower() == "quality" and not any(map(_AIR.search, keys))
            ]
        self.naming = sorted(naming.items(), key=lambda item: _rank(spelt[item[0]]))
        self.rest = [key for key in keys if key not in self.aside]
        self.plain = not (self.value or self.aside or self.holders or self.naming or self.qualities)

    def identity(self, fields: Mapping[str, Any], listed: bool) -> dict[str, str]:
        """The fields that name this object. Outside an array, an `id` that is a UUID names the message."""
        names = {
            key: str(value)
            for key, test in self.naming
            if type(value := fields[key]) in (str, int) and test(value)
        }
        if "id" in names and not listed and (_UUID.fullmatch(names["id"]) or self._named_better(names)):
            del names["id"]
        return names

    def _named_better(self, names: Mapping[str, str]) -> bool:
        """Beside a `device_id`, a bare `id` counts messages."""
        return not self.value and any(key != "id" and key.lower().endswith("id") for key in names)

    def is_bad(self, fields: Mapping[str, Any]) -> bool:
        """Whether the publisher itself distrusts the values."""
        for key in self.qualities:
            quality = fields[key]
            # Without a value beside it, a number may be a product's quality. ioBroker's 0 means good.
            if (self.value and "ack" not in fields) or isinstance(quality, str):
                coded = key.lower() in ("q", "quality")
                if is_bad_status(quality) or (coded and quality in DA_NOT_GOOD):
                    return True
                if quality is False and key == "valid":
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
        return status.lower().startswith(("bad", "uncertain", "invalid", "stale"))
    return type(status) is int and status >= UA_NOT_GOOD


def _rank(spelt: str) -> int:
    """Where a key stands in a name: places first, then devices, then what they measure."""
    things = _THINGS.split("|")
    return next((k for k, thing in enumerate(things) if spelt.startswith(thing, 1)), len(things))


_spell_key = lru_cache(maxsize=1024)(spell)
