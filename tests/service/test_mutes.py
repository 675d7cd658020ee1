"""Mutes over MQTT, through restarts, `undo` and a wrong clock."""

import pytest

from tests.support.rig import START
from tests.support.schema import validate_event

YEAR = 365 * 86400


def story(rig):
    events = {event["seq"]: event for event in rig.events()}.values()
    for event in events:
        validate_event(event)
    assert len({event["id"] for event in events}) == 1
    return [event["state"] for event in events if event["state"] != "updated"]


@pytest.mark.parametrize("end", ["stop", "crash"])
def test_a_muted_incident_outlasts_a_restart_and_is_raised_under_its_id(rig, end):
    incident = rig.learn().fault()
    assert rig.request("mute", pattern="plant/*")["data"]["incidents"] == []
    rig.feed(70)
    rig.daemon.store.settle()
    getattr(rig, end)()
    rig.start().feed(20)
    status = rig.status()
    assert (status["incidents"], status["mutes"]) == (
        [],
        [{"pattern": "plant/*", "until": None, "sensors": 12}],
    )
    assert status["summary"] == "No open incident, but 12 sensors are muted"
    assert [each["id"] for each in rig.request("unmute")["data"]["incidents"]] == [incident.id]
    rig.plant.repair()
    rig.feed_until(lambda: not rig.pipeline.incidents)
    assert story(rig) == ["raised", "cleared"] * 2


def test_undo_takes_back_a_mute_and_an_unmute(rig):
    rig.feed(30)
    rig.idle(20)
    (incident,) = rig.status()["incidents"]
    rig.request("mute", pattern="#")
    status = rig.request("undo")["data"]
    assert (status["mutes"], [each["id"] for each in status["incidents"]]) == ([], [incident["id"]])

    rig.request("mute", pattern="#", seconds=86400)
    rig.idle(3700, step=4)
    before = rig.status()["mutes"]
    assert rig.request("unmute", pattern="#")["data"]["mutes"] == []
    status = rig.request("undo")["data"]
    assert (status["mutes"], status["incidents"]) == (before, [])
    rig.crash()
    assert rig.start().request("unmute")["data"]["incidents"][0]["id"] == incident["id"]
    assert story(rig) == ["raised", "cleared"] * 3 + ["raised"]


@pytest.mark.parametrize("error", [-START, -YEAR, YEAR, 30 * YEAR])
def test_a_mute_outlasts_a_boot_with_a_wrong_clock(rig, error):
    rig.feed(30)
    before = rig.request("mute", pattern="plant/pump/*", seconds=100)["data"]["mutes"]
    rig.crash()
    rig.wall += error
    assert bool(rig.start().status()["mutes"]) == (error != YEAR)
    rig.wall -= error
    rig.feed(98)
    assert rig.status()["mutes"] == before
    rig.feed(3)
    assert rig.status()["mutes"] == []


def test_a_mute_ends_by_running_time_if_the_clock_stays_behind(rig):
    rig.feed(30)
    rig.request("mute", pattern="plant/pump/*", seconds=100)
    rig.stop()
    rig.wall -= YEAR
    rig.start().feed(101)
    assert rig.status()["mutes"] == []


def test_undo_takes_back_the_dismissal_of_a_silence(rig):
    rig.feed(30)
    rig.idle(60)
    rig.feed(30)
    incident = rig.events()[0]["id"]
    assert "already ended" in rig.request("accept", id=incident)["error"]
    rig.stop()
    assert rig.start().request("dismiss", id=incident)["status"] == "ok"
    rig.idle(60)
    assert rig.status()["incidents"] == []
    rig.request("undo")
    rig.idle(60)
    assert len(rig.status()["incidents"]) == 1


def test_incomplete_requests_are_refused(rig):
    for command, arguments, cause in [
        ("mute", {"seconds": 5}, "which sensors"),
        ("mute", {"pattern": "#", "seconds": 1e300}, "at most 366 days"),
        ("unmute", {}, "nothing is muted"),
        ("dismiss", {}, "which incident"),
        ("forget", {"pattern": "a", "sensor": "b"}, "which sensors"),
    ]:
        assert cause in rig.request(command, **arguments)["error"]
