from dataclasses import replace

from edgewatch.publish.actions import WORDING, Action
from edgewatch.publish.history import KEPT, STEPS, History
from edgewatch.publish.topics import encode
from edgewatch.service import commands
from tests.support.snapshots import NOW, plant_names, snapshot

CHANGE = snapshot(plant_names(10)).incidents[1]


def test_an_incident_and_the_requests_outlast_its_end_an_undo_and_a_crash(rig):
    incident = rig.learn().fault()
    rig.request("accept", id=incident.id)
    rig.request("undo")
    rig.stop()
    rig.start().request("dismiss", id=incident.id)
    rig.request("mute", pattern="plant/*", seconds=600)
    rig.request("pause")
    rig.crash()
    *actions, past = rig.start().request("history")["data"]["entries"]
    assert [action["command"] for action in actions] == ["pause", "mute", "dismiss", "undo", "accept"]
    assert [step["state"] for step in past["steps"]] == ["raised", "accepted", "raised", "accepted"]
    assert (past["id"], past["summary"], past["state"]) == (incident.id, incident.summary, "accepted")
    assert past["ended"] == past["steps"][-1]["time"]


def test_it_shows_an_incident_from_alert_to_repair(rig):
    rig.learn().fault()
    rig.plant.repair()
    rig.feed_until(lambda: not rig.pipeline.incidents)
    (past,) = rig.request("history")["data"]["entries"]
    assert past["steps"] == [{key: e[key] for key in ("time", "state", "summary")} for e in rig.events()]
    assert past["state"] == "cleared"


def test_it_is_bounded_keeps_what_is_open_and_comes_in_small_parts():
    history = History()
    history.record([CHANGE, *(replace(CHANGE, state="updated", summary=str(k)) for k in range(30))])
    history.record(replace(CHANGE, id=str(k), state="cleared") for k in range(KEPT + 5))
    for _ in range(KEPT + 5):
        history.add(Action(NOW, "resume", "mqtt"))
    parts = [history.newest()]
    while parts[-1]["before"]:
        parts.append(history.newest(parts[-1]["before"]))
    entries = [entry for part in parts for entry in part["entries"]]
    assert max(len(encode(part)) for part in parts) < 128 << 10
    assert [entry.get("id") for entry in entries] == [
        *[None] * KEPT,
        *map(str, range(KEPT + 4, 5, -1)),
        CHANGE.id,
    ]
    steps = [step["summary"] for step in entries[-1]["steps"]]
    assert (steps[0], steps[-1], len(steps)) == (CHANGE.summary, "29", STEPS)
    assert entries[-1]["steps_left_out"] == 31 - STEPS


def test_every_request_that_changes_something_has_its_words():
    assert commands.ARGUMENTS.keys() - WORDING.keys() == {*commands.READ_ONLY, "test-alert"}
