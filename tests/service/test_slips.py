"""Wrong settings, stale checkpoints and wrong clocks, across restarts of the daemon."""

from dataclasses import replace

import pytest

from edgewatch.cli.operate import _describe
from edgewatch.settings import GroupSettings
from edgewatch.state import checkpoint
from tests.support.rig import Rig

DAY = 86400
WRONG_CLOCKS = {"1970": -1.8e9, "a day behind": -DAY, "a month ahead": 40 * DAY, "2057": 1e9}


def restart(rig, off=0.0, end=Rig.stop, **settings):
    end(rig)
    rig.wall += off
    rig.settings = replace(rig.settings, **settings)
    return rig.start()


def set_clock(rig, seconds):
    rig.wall += seconds
    rig.idle(2)


def run_for(rig, seconds):
    """Let running time pass in one step, which the agent takes for a stall."""
    rig.idle(int(seconds), step=int(seconds))


def members(rig):
    return {sensor.name for sensor in rig.daemon.snapshot().sensors if sensor.state != "set aside"}


@pytest.mark.parametrize("end", [Rig.stop, Rig.crash])
def test_a_misspelt_include_is_told_and_costs_nothing(rig, caplog, end):
    samples = rig.learn().status()["samples"]
    restart(rig, include=("plnat/*",)).feed(10)
    status = rig.status()
    assert (status["sensors"], status["dormant"]) == (0, 12)
    assert status["summary"].startswith("Watching nothing")
    told = "and 9 more (not included by the settings; what was learned is kept for 30 more days)"
    assert caplog.text.count(told) == 1
    assert any(told in line for line in _describe(status))

    status = restart(rig, end=end, include=()).status()
    assert (status["phase"], status["sensors"], status["dormant"]) == ("watching", 12, 0)
    assert status["samples"] > samples - 30
    rig.feed(100)
    assert rig.events() == []
    rig.fault()


@pytest.mark.parametrize("end", [Rig.stop, Rig.crash])
def test_an_open_incident_keeps_its_id_and_acknowledgement_through_renames(rig, caplog, end):
    incident = rig.learn().fault()
    rig.request("ack")
    restart(rig, rename={rig.plant.culprit: "flwo", "plant/nothing": "x"}).feed(10)
    assert "Renamed: plant/pump/flow to flwo" in caplog.text
    assert "The rename of 'plant/nothing' matches no sensor" in caplog.text
    (renamed,) = restart(rig, end=end, rename={rig.plant.culprit: "flow"}).status()["incidents"]
    assert (renamed["id"], renamed["acknowledged"]) == (incident.id, True)
    assert "flow" in [sensor["name"] for sensor in renamed["sensors"]]
    rig.plant.repair()
    rig.feed_until(lambda: not rig.pipeline.incidents)
    states = {event["seq"]: event["state"] for event in rig.events()}
    assert [state for state in states.values() if state != "updated"] == ["raised", "cleared"]


@pytest.mark.parametrize("running", [False, True])
def test_undo_takes_back_only_the_last_series_after_a_group_is_renamed(broker, tmp_path, running):
    pump = GroupSettings(("plant/pump/*",))
    with Rig(broker, tmp_path, groups={"pump": pump}) as rig:
        *_, first, second = rig.start().learn().plant.names
        rig.request("forget", sensor=first)
        restart(rig, groups={"pumps": pump}).feed(640)
        run_for(rig, 100 * DAY) if running else restart(rig, off=100 * DAY)
        assert "nothing to undo" in rig.request("undo")["error"]
        before = members(rig)
        rig.request("forget", sensor=second)
        groups = rig.request("undo")["data"]["groups"]
        assert {group["name"]: group["phase"] for group in groups} == {"": "watching", "pumps": "watching"}
        assert members(rig) == before


def test_a_checkpoint_expires_and_is_removed_though_relearning_never_ends(rig):
    rig.learn().request("relearn")
    rig.feed(10)
    run_for(rig, checkpoint.LONGEST - DAY)
    assert rig.request("relearn")["status"] == "ok"
    rig.feed(10)
    assert rig.daemon.store.path("undo").exists()
    run_for(rig, 2 * DAY)
    assert "nothing to undo" in rig.request("undo")["error"]
    assert not list(rig.settings.state_dir.glob("undo.*"))


def test_undo_outlasts_its_week_while_the_model_is_relearned(rig):
    rig.learn().request("relearn")
    rig.feed(10)
    run_for(rig, 19 * DAY)
    assert rig.request("undo")["data"]["phase"] == "watching"


def test_a_forget_does_not_prolong_its_series_when_new_settings_make_a_group_learn(rig):
    rig.learn().request("forget", sensor=rig.plant.culprit)
    restart(rig, off=8 * DAY, tick=2.0).feed(10)
    assert "nothing to undo" in rig.request("undo")["error"]


@pytest.mark.parametrize("end", [Rig.stop, Rig.crash])
@pytest.mark.parametrize("clock", WRONG_CLOCKS)
def test_a_pause_and_a_checkpoint_outlast_a_boot_with_a_wrong_clock(rig, clock, end):
    rig.feed(20)
    rig.request("forget", sensor=rig.plant.culprit)
    until = rig.request("pause", seconds=2 * DAY)["data"]["paused_until"]
    for off in WRONG_CLOCKS[clock], 600:  # it boots twice before the clock is set
        phase = restart(rig, off, end).status()["phase"]
        assert phase == "paused" or clock == "a month ahead"  # which could be true
    set_clock(rig, -WRONG_CLOCKS[clock])
    assert rig.status()["paused_until"] == until
    assert restart(rig, end=end).status()["paused_until"] == until
    status = rig.request("undo")["data"]
    assert (status["sensors"], status["paused_until"]) == (12, until)


@pytest.mark.parametrize("clock", WRONG_CLOCKS)
def test_what_is_asked_under_a_wrong_clock_keeps_its_length_when_the_clock_is_set(rig, clock):
    restart(rig, off=WRONG_CLOCKS[clock]).feed(20)
    rig.request("forget", sensor=rig.plant.culprit)
    rig.request("pause", seconds=DAY)
    set_clock(rig, -WRONG_CLOCKS[clock])
    assert restart(rig, end=Rig.crash).daemon.snapshot().paused_until == pytest.approx(rig.wall + DAY, abs=3)
    assert rig.request("undo")["status"] == "ok"


def test_a_pause_ends_while_the_agent_is_off_or_its_clock_is_never_set(rig):
    rig.request("pause", seconds=DAY)
    assert restart(rig, off=DAY + 1).status()["phase"] == "learning"
    rig.request("pause", seconds=DAY)
    restart(rig, off=-rig.wall)
    run_for(rig, DAY - 100)
    assert restart(rig, off=-rig.wall).status()["phase"] == "paused"
    run_for(rig, 101)
    assert rig.status()["phase"] == "learning"
