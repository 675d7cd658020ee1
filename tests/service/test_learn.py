"""`edgewatch learn` as users run it, beside the real daemon on a real broker."""

import json
import os
import subprocess
import tomllib

import pytest

from edgewatch.cli import main
from edgewatch.cli.operate import _describe
from edgewatch.demo.plant import Plant
from edgewatch.state import offer
from tests.support.broker import Client
from tests.support.daemon import EDGEWATCH
from tests.support.exports import NAMES, steps, write_export
from tests.support.rig import START, Rig, involves_culprit


def learn(path, folder, *more):
    command = [
        *EDGEWATCH,
        "learn",
        path,
        "--state-dir",
        folder,
        "--seconds",
        0,
        "--learn-samples",
        1200,
        *more,
    ]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)


@pytest.fixture
def rig(broker, tmp_path):
    with Rig(broker, tmp_path, tick=None) as rig:
        yield rig


@pytest.fixture
def export(rig, tmp_path):
    return write_export(tmp_path / "export.csv", START, 1, steps(rig.plant, 1500))


def test_the_first_half_is_learned_and_the_second_shows_only_the_fault(rig, export):
    done = learn(export, rig.settings.state_dir)
    assert (done.returncode, "Learned 12 sensors from 1,500 samples" in done.stdout) == (0, True)
    rig.start()
    assert rig.client.json("edgewatch/test/status")[0]["phase"] == "watching"
    rig.feed(1200)
    assert rig.events() == []
    rig.fault()
    assert [involves_culprit(event) for event in rig.events() if event["state"] == "raised"] == [True]
    assert not (rig.settings.state_dir / "learned.state").exists()


def test_beside_a_running_agent_it_replaces_only_when_told_and_can_be_undone(rig, export):
    incident, folder = rig.start().learn().fault(), rig.settings.state_dir
    samples = rig.status()["samples"]
    refused = learn(export, folder)
    assert (refused.returncode, "--replace" in refused.stderr, offer.version(folder)) == (2, True, None)

    assert learn(export, folder, "--replace").returncode == 0
    assert (rig.status()["samples"], rig.status()["incidents"]) == (1500, [])
    rig.crash()
    assert rig.start().status()["samples"] == 1500
    assert rig.request("undo")["data"]["samples"] == samples
    rig.stop()
    assert rig.start().status()["samples"] == samples
    story = [(event["seq"], event["state"]) for event in rig.events() if event["id"] == incident.id]
    assert [state for _, state in sorted(set(story))][-2:] == ["cleared", "raised"]


def test_a_damaged_file_costs_the_agent_nothing(rig, export, caplog):
    learn(export, rig.settings.state_dir)
    os.truncate(rig.settings.state_dir / "learned.state", 1000)
    rig.start().feed(30)
    assert (rig.status()["phase"], caplog.text.count("learn again")) == ("learning", 1)


def test_names_are_matched_by_discovery_or_offered_or_said_to_be_unmatched(broker, tmp_path):
    names = ["sensor.pump_speed", "Pump Power [kW]", "FT101", *NAMES[3:]]
    export = write_export(tmp_path / "export.csv", START, 1, steps(Plant(), 100), names)
    discovery = {
        "name": "Pump speed",
        "state_topic": "plant/pump",
        "value_template": "{{ value_json.speed }}",
    }
    with Client(broker) as client:
        for message in Plant().messages(0):
            client.publish(message.topic, message.payload, retain=True, qos=1)
        client.publish("homeassistant/sensor/pump/config", discovery, retain=True, qos=1)
    flags = "--broker", broker.url, "--seconds", 1, "--topic", "plant/#"
    out = learn(export, tmp_path / "a", *flags).stdout
    assert "10 of 12 sensors" in out and "Unmatched: FT101." in out and "too short" in out
    assert tomllib.loads(out[out.rindex("[rename]") :]) == {"rename": {"plant/pump/power": "Pump Power [kW]"}}
    summary = json.loads(learn(export, tmp_path / "b", *flags, "--json").stdout)
    assert (summary["sensors"][0], summary["unmatched"]) == ("plant/pump/speed", ["FT101"])


def test_it_needs_no_broker(broker, export, tmp_path):
    broker.stop()
    done = learn(export, tmp_path / "a", "--broker", broker.url, "--seconds", 1)
    assert (done.returncode, "the names are not checked" in done.stdout) == (0, True)


def test_days_are_whole_and_in_the_given_zone(tmp_path):
    export = write_export(tmp_path / "export.csv", 1773964800, 3600, steps(Plant(), 240))  # to 2026-03-20
    flags = "--from", "2026-03-14", "--to", "2026-03-15", "--timezone", "Asia/Tokyo"
    assert (
        "48 samples, one every 3600 s, up to 2026-03-15T14:00" in learn(export, tmp_path / "a", *flags).stdout
    )


@pytest.mark.parametrize(
    "flags",
    [["--from", "soon"], ["--to", "03/04/2026"], ["--from", "2031-01-01"], ["--state-dir", os.devnull]],
)
def test_bad_input_is_one_line_and_leaves_no_model(export, tmp_path, flags):
    done = learn(export, tmp_path / "a", *flags)
    assert (done.returncode, len(done.stderr.splitlines()), offer.version(tmp_path / "a")) == (2, 1, None)


@pytest.fixture
def cli(monkeypatch, capsys, export):
    def cli():
        monkeypatch.setattr("sys.argv", ["edgewatch", "learn", str(export), "--seconds", "0"])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, capsys.readouterr().err

    return cli


def test_beside_the_installed_service_it_goes_to_the_services_directory(cli, tmp_path, monkeypatch):
    (config := tmp_path / "edgewatch.toml").write_text("")
    (folder := tmp_path / "service").mkdir()
    owner = 61234 if os.geteuid() == 0 else os.geteuid()
    os.chown(folder, owner, -1)
    monkeypatch.setattr("edgewatch.settings.INSTALLED", config)
    monkeypatch.setattr("edgewatch.settings.INSTALLED_STATE", folder)
    assert (cli()[0], (folder / "learned.state").stat().st_uid) == (0, owner)


def test_running_out_of_memory_is_one_line(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEWATCH_STATE_DIR", str(tmp_path))
    monkeypatch.setattr("edgewatch.learn.replay", lambda *_: bytearray(2**62))
    status, err = cli()
    assert (status, err.count("\n"), "out of memory" in err) == (1, 1, True)


def test_status_says_how_long_learning_has_left(rig):
    assert rig.start().status()["seconds_left"] is None
    rig.feed(100)
    status = rig.status()
    assert status["seconds_left"] == status["groups"][0]["seconds_left"] == 600 - status["samples"]
    assert "% done, with 9 minutes left at most" in "".join(_describe(status))
