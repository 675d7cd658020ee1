import json
import re
from dataclasses import replace
from pathlib import Path

import yaml
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from edgewatch.publish.homeassistant import discovery, is_sign
from edgewatch.publish.topics import event_payload, status_payload
from tests.support.snapshots import HEALTH, HOSTILE, plant_names, snapshot

COMPONENTS = json.loads(discovery("north")[1])["cmps"]


def shown(component, state, template="value_template"):
    """What Home Assistant makes of the status."""
    source = COMPONENTS[component][template]
    jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    return jinja.from_string(source).render(value_json=json.loads(status_payload(state, HEALTH)))


def test_the_entities_follow_the_status():
    learning = snapshot(plant_names(10), trouble=False, phase="learning", progress=0.29)
    assert (shown("problem", learning), shown("phase", learning)) == ("OFF", "learning")
    assert float(shown("progress", learning)) == 29
    broken = snapshot(HOSTILE)
    assert shown("problem", broken) == "ON"
    assert json.loads(shown("problem", broken, "json_attributes_template")) == {
        "summary": broken.incidents[1].summary + " (and 1 more)",
        "incidents": [incident.id for incident in broken.ranked],
        "verdict": "alert",
        "unacknowledged": 2,
        "muted": 0,
    }


def test_an_event_reaches_the_phone_by_the_manuals_automation():
    jinja, event = ImmutableSandboxedEnvironment(undefined=StrictUndefined), snapshot(HOSTILE).incidents[1]
    template = jinja.from_string(COMPONENTS["incident"]["value_template"])
    attributes = json.loads(template.render(value_json=json.loads(event_payload(event))))
    assert attributes["event_type"] in COMPONENTS["incident"]["event_types"]
    assert (attributes["id"], attributes["sensor"]) == (event.id, HOSTILE[1])
    manual = (Path(__file__).parents[2] / "docs/events.md").read_text()
    automation = yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    trigger = {"to_state": {"attributes": attributes}}
    texts = automation["conditions"][0]["value_template"], automation["actions"][0]["data"]["message"]
    assert [jinja.from_string(text).render(trigger=trigger) for text in texts] == ["True", event.summary]


def test_a_long_summary_is_cut_to_what_a_state_may_hold():
    state = snapshot(HOSTILE)
    assert (
        shown("summary", replace(state, incidents=(replace(state.incidents[1], summary="x" * 999),)))
        == "x" * 255
    )


def test_buttons_exist_only_while_requests_are_taken():
    assert COMPONENTS["accept"]["command_topic"] == "edgewatch/north/request/accept"
    without = json.loads(discovery("north", requests=False)[1])["cmps"]
    assert without["ack"] == without["accept"] == {"p": "button"}


def test_any_two_names_give_valid_and_different_ids():
    found = [discovery(name) for name in ("a_b", "a.b", "a b", "工厂", "车间")]
    assert all(re.fullmatch(r"homeassistant/device/[\w-]+/config", topic, re.ASCII) for topic, _ in found)
    ids = {part["unique_id"] for _, payload in found for part in json.loads(payload)["cmps"].values()}
    assert (len(dict(found)), len(ids)) == (5, 5 * len(COMPONENTS))


def test_what_shows_that_home_assistant_is_there():
    assert is_sign("homeassistant/status", b"online")
    assert is_sign("homeassistant/sensor/hall/config", b"{}")
    assert not is_sign("homeassistant/status", b"offline")
    assert not is_sign("homeassistant/sensor/hall/config", b"")
    assert not is_sign(*discovery("another-agent"))
