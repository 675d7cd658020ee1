import json
from dataclasses import replace
from typing import get_args

import pytest
from jsonschema import Draft202012Validator, ValidationError

from edgewatch.events import Change, State, Trouble
from edgewatch.publish.topics import event_payload, graph_payload, status, status_payload
from tests.support.schema import SCHEMA, validate_event
from tests.support.snapshots import HEALTH, HOSTILE, NOW, plant_names, snapshot

NAMES = plant_names(10)


def headline(state):
    return status(state, HEALTH)["summary"]


def test_status_has_the_promised_fields():
    state = snapshot(HOSTILE, acknowledged=frozenset({"20270102T101500-3"}))
    status = json.loads(status_payload(state, replace(HEALTH, shed=7, save_error="disk full")))
    assert (status["phase"], status["progress"], status["samples"]) == ("watching", 1, 48_210)
    assert status["sensors"] == len(HOSTILE)
    assert status["sensor_states"] == {"watching": 6, "suspect": 1, "silent": 1, "set aside": 1}
    assert (status["refused"], status["shed"], status["save_error"]) == ({"unreadable": 3}, 7, "disk full")
    assert [incident["acknowledged"] for incident in status["incidents"]] == [False, True]
    assert status["incidents"][1]["sensors"][0]["name"] == HOSTILE[1]


def test_incidents_are_ranked_by_size_and_an_old_summary_says_when_it_was_true():
    silence, change = snapshot(NAMES).incidents
    large = replace(change, id="large", size=9.0, time=NOW - 600)
    state = snapshot(NAMES, incidents=(silence, large, change), summaries={silence.id: "silent by now"})
    status = json.loads(status_payload(state, HEALTH))
    dated = f"As of 2027-01-02 10:05 UTC: {change.summary}"
    assert [each["summary"] for each in status["incidents"]] == [dated, change.summary, "silent by now"]
    assert status["summary"] == f"{dated} (and 2 more)"


def test_status_does_not_grow_with_healthy_sensors():
    small, large = (status_payload(snapshot(plant_names(n), trouble=False), HEALTH) for n in (10, 1000))
    assert len(large) < len(small) + 10


def test_progress_reads_1_only_when_learning_is_done():
    state = snapshot(NAMES, trouble=False, phase="learning", progress=0.9999)
    status = json.loads(status_payload(state, HEALTH))
    assert (status["progress"], status["summary"]) == (0.999, "Learning what is normal: 99%")


def test_the_headline_prefers_what_nobody_has_seen():
    state = snapshot(NAMES)
    silence, change = state.incidents
    assert headline(state) == f"{change.summary} (and 1 more)"
    assert headline(replace(state, acknowledged=frozenset({change.id}))).endswith(
        f"{silence.summary} (and 1 more)"
    )
    paused = replace(state, incidents=(), phase="paused", paused_until=NOW + 1800)
    assert headline(paused) == "Paused for another 30 minutes"


def test_the_graph_marks_its_tree_and_ignores_time():
    state = snapshot(NAMES)
    graph = json.loads(graph_payload(state))
    assert graph["sensors"] == NAMES
    assert sum(edge["tree"] for edge in graph["edges"]) == len(NAMES) - 1
    assert graph["groups"] == [{"name": "", "lambda": 0.3, "exact": True}]
    assert graph_payload(replace(state, time=NOW + 5, samples=1)) == graph_payload(state)


def test_the_schema_describes_every_field_and_word_of_an_event():
    Draft202012Validator.check_schema(SCHEMA)
    change = snapshot(HOSTILE).incidents[1]
    event = json.loads(event_payload(replace(change, seq=1, time=NOW + 0.25, sensors=change.sensors * 300)))
    validate_event(event)
    fields = SCHEMA["properties"]
    sensor, edge = (fields[key]["items"]["properties"] for key in ("sensors", "edges"))
    assert (set(fields), set(sensor), set(edge)) == (
        set(event),
        set(event["sensors"][0]),
        set(event["edges"][0]),
    )
    for field, words in ((fields["state"], State), (sensor["kind"], Trouble), (edge["change"], Change)):
        assert field["enum"] == list(get_args(words))


@pytest.mark.parametrize("wrong", [{"seq": "1"}, {"state": "open"}, {"time": NOW}, {"edges": [{"a": "x"}]}])
def test_the_schema_refuses_a_wrong_event(wrong):
    with pytest.raises(ValidationError):
        validate_event(replace(snapshot(NAMES).incidents[1], seq=1).to_json() | wrong)
