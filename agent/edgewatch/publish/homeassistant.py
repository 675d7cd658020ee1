"""Home Assistant's device discovery: one device an agent, whose entities read its status and events."""

from __future__ import annotations

import re
import zlib
from typing import Any, get_args

from edgewatch.events import State
from edgewatch.publish.topics import Topics, encode

STATUS_TOPIC = "homeassistant/status"
LONGEST_STATE = 255  # characters; Home Assistant refuses a longer state


def is_sign(topic: str, payload: bytes) -> bool:
    """Whether a message shows that Home Assistant uses this broker.

    Its birth message is not retained by default, so another device's discovery counts too.
    """
    if topic == STATUS_TOPIC:
        return payload == b"online"
    return bool(payload and re.fullmatch(r"homeassistant/(?!device/edgewatch_).+/config", topic))


def discovery(name: str, requests: bool = True) -> tuple[str, bytes]:
    """The topic and payload that announce the agent. It has buttons only if it takes `requests`."""
    topics, device = Topics(name), _device_id(name)
    components: dict[str, dict[str, Any]] = {
        "problem": {
            "p": "binary_sensor",
            "name": "Problem",
            "device_class": "problem",
            "state_topic": topics.status,
            "value_template": "{{ 'ON' if value_json.incidents else 'OFF' }}",
            "json_attributes_topic": topics.status,
            "json_attributes_template": (
                "{{ {'summary': value_json.summary, 'verdict': value_json.verdict.level,"
                " 'incidents': value_json.incidents | map(attribute='id') | list,"
                " 'unacknowledged': value_json.incidents | rejectattr('acknowledged') | list | count,"
                " 'muted': value_json.sensor_states.get('muted', 0)}"
                " | tojson }}"
            ),
        },
        "incident": {
            "p": "event",
            "name": "Incident",
            "state_topic": topics.events,
            "qos": 1,
            "event_types": get_args(State),
            "value_template": (
                "{{ {'event_type': value_json.state, 'id': value_json.id, 'type': value_json.type,"
                " 'summary': value_json.summary, 'seq': value_json.seq,"
                " 'sensor': value_json.sensors[0].name if value_json.sensors else none}"
                " | tojson }}"
            ),
        },
        "summary": _sensor(topics, "Summary", f"summary[:{LONGEST_STATE}]", icon="mdi:text-box-outline"),
        "progress": _sensor(
            topics,
            "Learning progress",
            "progress * 1000 // 10",
            unit_of_measurement="%",
            suggested_display_precision=0,
            icon="mdi:school-outline",
        ),
        "phase": _sensor(
            topics, "Phase", "phase", device_class="enum", options=["learning", "watching", "paused"]
        ),
    }
    components = {key: fields | {"unique_id": f"{device}_{key}"} for key, fields in components.items()}
    for command, label in (("ack", "Acknowledge all"), ("accept", "Accept all as normal")):
        button = {
            "name": label,
            "unique_id": f"{device}_{command}",
            "command_topic": topics.request(command),
            "payload_press": "{}",
        }
        # A component with nothing but its platform removes the entity.
        components[command] = {"p": "button"} | (button if requests else {})
    payload = {
        "dev": {"identifiers": [device], "name": f"edgewatch {name}", "model": "edgewatch"},
        "o": {"name": "edgewatch"},
        "availability_topic": topics.availability,
        "cmps": components,
    }
    return f"homeassistant/device/{device}/config", encode(payload)


def _sensor(topics: Topics, label: str, expression: str, **fields: object) -> dict[str, Any]:
    template = f"{{{{ value_json.{expression} }}}}"
    return {"p": "sensor", "name": label, "state_topic": topics.status, "value_template": template, **fields}


def _device_id(name: str) -> str:
    """The name in the few characters that an id may have, with a checksum if any were lost."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    return f"edgewatch_{plain}" + ("" if plain == name else f"_{zlib.crc32(name.encode()):08x}")
