"""What one topic declares about the values on another: Home Assistant's discovery, and attributes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import orjson

from edgewatch.ingest.message import Description
from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH, MAX_PAYLOAD_BYTES, MAX_REMEMBERED
from edgewatch.ingest.payloads.units import as_title, as_unit

MOST_IN_MESSAGE = 1000
STEP = "\n"  # precedes each key of a path into a payload; the whole payload's path is empty

# An attribute's topic ends in its name. Its owner's value is on the parent topic, or beside it.
UNITS = ("/$unit", "/unit", "/units", "/unit_of_measurement")
TITLES = ("/friendly_name",)
ENDINGS = ("/config", "/$description", *UNITS, *TITLES)
BESIDE = ("state", "value")
ABBREVIATIONS = {
    "cmps": "components",
    "def_ent_id": "default_entity_id",
    "dev": "device",
    "dev_cla": "device_class",
    "obj_id": "object_id",
    "stat_t": "state_topic",
    "unit_of_meas": "unit_of_measurement",
    "val_tpl": "value_template",
}

_KEY = re.compile(r"""\.get\(['"]([^'"]+)['"]\)|\.(\w+)|\[['"]([^'"]+)['"]\]|\[(\d+)\]""")
_SAME_VALUE = r"\s*\|\s*(?:float|int|round|is_defined|default)(?:\([^()]*\))?"
_TEMPLATE = re.compile(rf"\{{\{{\s*value(?:_json((?:{_KEY.pattern})*))?(?:{_SAME_VALUE})*\s*\}}\}}")

Declaration = tuple[str, str, dict[str, str | None]]  # a topic, a path, and its title, unit and entity


@dataclass
class Declarations:
    """They are saved, since discovery need not be retained and may come long before the values."""

    topics: dict[str, dict[str, Description]] = field(default_factory=dict)  # by topic, then by path
    count: int = 0

    def take(self, topic: str, payload: bytes) -> set[str]:
        """Take a message on a topic with one of the ENDINGS. Returns the topics that it describes anew."""
        changed = set()
        # Such a payload has a format's keys and not its types, or is no JSON.
        with suppress(AttributeError, TypeError, ValueError):
            found = declared(topic, payload) if 0 < len(payload) <= MAX_PAYLOAD_BYTES else ()
            for owner, path, fields in islice(found, MOST_IN_MESSAGE):
                if len(owner) + len(path) <= 2 * MAX_NAME_LENGTH and self._note(owner, path, fields):
                    changed.add(owner)
        return changed

    def of(self, topic: str) -> dict[str, Description]:
        parent, _, last = topic.rpartition("/")
        return self.topics.get(topic) or (self.topics.get(parent, {}) if last in BESIDE else {})

    def _note(self, topic: str, path: str, fields: dict[str, str | None]) -> bool:
        before = self.topics.get(topic, {}).get(path)
        old = before or Description()
        if (after := Description(fields.get("title", old.title), fields.get("unit", old.unit))) == old:
            return False
        self.topics[topic] = self.topics.pop(topic, {})
        self.topics[topic][path] = after
        self.count += before is None
        while self.count > MAX_REMEMBERED:  # the oldest topic's give way
            self.count -= len(self.topics.pop(next(iter(self.topics))))
        return True


def topics_of(owner: str) -> list[str]:
    """The topics on which the values may come that were declared for `owner`."""
    return [owner, *(f"{owner}/{last}" for last in BESIDE)]


def declared(topic: str, payload: bytes) -> Iterator[Declaration]:
    """It raises AttributeError, TypeError or ValueError for a payload that is not of its topic's format."""
    owner = topic.rpartition("/")[0]
    if topic.endswith("/config"):
        shared = _spelt_out(orjson.loads(payload))
        for component in (shared.get("components") or {"": {}}).values():
            yield from _entity(shared | _spelt_out(component))
    elif topic.endswith("/$description"):  # Homie 5
        for node, described in orjson.loads(payload).get("nodes", {}).items():
            for name, attributes in described.get("properties", {}).items():
                yield f"{owner}/{node}/{name}", "", {"unit": as_unit(attributes.get("unit"))}
    else:
        text = orjson.loads(payload) if payload.startswith(b'"') else payload.decode()
        yield owner, "", {"title": as_title(text)} if topic.endswith(TITLES) else {"unit": as_unit(text)}


def _spelt_out(config: dict[str, Any]) -> dict[str, Any]:
    return {ABBREVIATIONS.get(key, key): value for key, value in config.items()}


def _entity(config: dict[str, Any]) -> Iterator[Declaration]:
    """A template that computes is passed over: its unit need not be that of the payload."""
    topic, template = config.get("state_topic"), config.get("value_template") or "{{ value }}"
    if not isinstance(topic, str) or len(template) > MAX_NAME_LENGTH:
        return
    if not (simple := _TEMPLATE.fullmatch(template.strip())):
        return
    if base := config.get("~"):
        topic = base + topic[1:] if topic[:1] == "~" else topic[:-1] + base if topic[-1:] == "~" else topic
    path = "".join(STEP + "".join(keys) for keys in _KEY.findall(simple[1] or ""))
    device = as_title((config.get("device") or {}).get("name")) or ""
    name = as_title(config.get("name", (config.get("device_class") or "").replace("_", " "))) or ""
    title = name if name.lower().startswith(device.lower()) else f"{device} {name}"
    entity = (as_title(config.get("default_entity_id") or config.get("object_id")) or "").rpartition(".")[2]
    unit = as_unit(config.get("unit_of_measurement"))
    yield topic, path, {"title": as_title(title), "unit": unit, "entity": entity}
