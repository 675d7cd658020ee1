"""The commands as users run them."""

import json
import os
import pty
import subprocess
import sys

import pytest

from edgewatch.cli import main
from edgewatch.ingest.message import Message
from edgewatch.ingest.recordings import capture_line
from tests.support.broker import Client
from tests.support.streams import START, every, merge, stream

COMMAND = [sys.executable, "-m", "edgewatch"]


@pytest.fixture
def cli(monkeypatch, capsys):
    def cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["edgewatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return cli


@pytest.fixture
def capture(tmp_path):
    pump = [Message(START + t, "pump", b'{"flow": %d, "rssi": -60}' % (t % 7)) for t in every(10, 1000)]
    messages = merge(pump, stream("tank", every(10, 500)))
    (path := tmp_path / "capture.jsonl").write_bytes(b"".join(map(capture_line, messages)))
    return path


def test_scan_lists_sensors_and_with_all_what_is_set_aside(cli, capture):
    status, out, _ = cli("scan", capture, "--json", "--all", "--exclude", "tank")
    flow, rssi, tank = map(json.loads, out.splitlines())
    assert status == 0
    assert [flow[key] for key in ("name", "count", "last", "min", "max")] == ["pump/flow", 100, 3, 0, 6]
    assert (flow["kind"], flow["interval"]) == ("measurement", 10)
    assert (rssi["name"], tank) == ("pump/rssi", {"name": "tank", "set_aside": "excluded by the settings"})
    assert "pump/flow measurement 100 10 s 3 0 6" in " ".join(cli("scan", capture)[1].split())


def test_scan_of_nothing_is_no_error(cli, tmp_path):
    (tmp_path / "empty").touch()
    assert cli("scan", tmp_path / "empty", "--json")[:2] == (0, "")


def test_scan_records_a_broker_into_a_capture_that_scans_the_same(cli, broker, tmp_path):
    with Client(broker) as client:
        client.publish("pump", {"flow": 2.5}, retain=True, qos=1)
    path = tmp_path / "recorded.jsonl"
    status, out, _ = cli("scan", "--broker", broker.url, "--seconds", 1, "--record", path, "--json")
    assert (status, json.loads(out)["last"]) == (0, 2.5)
    assert cli("scan", path, "--json")[1] == out
    assert cli("scan", path, "--json", "--topic", "other/#")[1] == ""
    assert cli("scan", "--broker", broker.url, "--seconds", 0, "--record", path)[0] == 0
    assert cli("scan", path, "--json")[1] != ""


def test_replay_prints_events_for_people_and_as_json(cli, capture):
    status, out, err = cli("replay", capture)
    assert status == 0
    assert "silence raised   tank has not reported for 80 seconds" in out
    assert "of 2 sensors, one every 10 s" in err
    assert "too short" in err and "--learn-samples" in err and "Changes: not checked" in err
    assert json.loads(cli("replay", capture, "--json")[1])["sensors"][0]["name"] == "tank"


def test_replay_says_which_samples_were_checked(cli, tmp_path):
    rows = "".join(f"{START + k};{k % 7},5;1.{k % 5}00\n" for k in range(300))
    (table := tmp_path / "table.csv").write_text("time;a;b\n" + rows)
    err = cli("replay", table, "--learn-samples", 200, "--decimal-comma")[2]
    assert "The first 200, up to" in err and "The other 100 were checked" in err


def test_commands_find_the_broker_in_the_services_file_unless_given_another(
    cli, broker, tmp_path, monkeypatch
):
    (file := tmp_path / "edgewatch.toml").write_text(f'broker = "{broker.url}"\ntopics = ["plant"]')
    monkeypatch.setattr("edgewatch.settings.INSTALLED", file)
    assert "No message came on plant." in cli("scan", "--seconds", 0)[2]
    assert "No message came on #." in cli("scan", "--seconds", 0, "--broker", broker.url)[2]
    monkeypatch.setattr("edgewatch.service.remote.UNKNOWN_WAIT", 0)
    assert f"{broker.url} is not known" in cli("status")[2]


def test_output_is_utf_8_in_any_locale():
    table, env = "time,é\n1,2\n2,3\n".encode(), os.environ | {"PYTHONIOENCODING": "ascii"}
    out = subprocess.check_output([*COMMAND, "scan", "-", "--json"], input=table, env=env)
    assert json.loads(out)["name"] == "é"


def test_replay_writes_a_report(cli, capture, tmp_path):
    assert cli("replay", capture, "--report", tmp_path / "out.html")[0] == 0
    assert "tank has not reported" in (tmp_path / "out.html").read_text()


def test_a_misspelt_column_is_pointed_out_and_names_cannot_control_the_terminal(cli, tmp_path):
    (table := tmp_path / "table.csv").write_text("time,a\x1b[2J,anomaly\n1700000000,1,0\n1700000001,2,0\n")
    assert "did you mean 'anomaly'" in cli("replay", table, "--exclude", "anomly")[2]
    assert "\x1b" not in cli("scan", table)[1]


def test_bad_input_is_one_line_and_destroys_nothing(cli, capture, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("keep me")
    before = capture.read_bytes()
    for arguments in (
        ["replay", tmp_path / "absent.csv"],
        ["replay", capture, "--tick", "-1"],
        ["replay", capture, "--config", tmp_path],
        ["replay", capture, "--report", capture],
        ["replay", capture, "--report", tmp_path / "absent/out.html"],
        ["replay", capture, "--report", notes],
        ["scan", capture, "--record", capture],
        ["scan", capture, "--record", notes],
    ):
        status, out, err = cli(*arguments)
        assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert (capture.read_bytes(), notes.read_text()) == (before, "keep me")


def test_a_terminal_gets_a_progress_bar_and_standard_input_works(capture):
    terminal, line = pty.openpty()
    done = subprocess.run(
        [*COMMAND, "replay", capture, "--json"], stdout=subprocess.PIPE, stderr=line, check=True
    )
    assert b"-] " in os.read(terminal, 4096).replace(b"#", b"-")
    os.close(terminal), os.close(line)
    piped = subprocess.run(
        [*COMMAND, "replay", "-", "--json"], input=capture.read_bytes(), capture_output=True
    )
    assert (piped.stdout, b"\r" in piped.stderr) == (done.stdout, False)


def test_every_help_has_an_example(cli):
    commands = [line.split()[0] for line in cli("--help")[1].split("Commands:\n")[1].splitlines()]
    assert {"run", "demo", "scan", "replay", "graph", "status"} <= set(commands)
    assert "...\n" not in cli("--help")[1].split("Commands:\n")[1]
    assert [
        name for name in commands if f"edgewatch {name}" not in cli(name, "--help")[1].partition("\n")[2]
    ] == []


def test_help_loads_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    loaded = {line.split()[-1] for line in imports.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "prometheus_client", "rich", "pydantic"}


@pytest.mark.parametrize("header", ["time,a", "time,sensor,value"])
@pytest.mark.parametrize(("day", "silences"), [(29, 0), (28, 1)])
def test_the_hour_that_summer_time_skips_is_no_silence(cli, tmp_path, header, day, silences):
    sensor = "a," * ("sensor" in header)
    rows = [f"2026-03-{day} {h:02}:{m:02},{sensor}{m % 7}.5" for h in (0, 1, 3) for m in range(60)]
    (table := tmp_path / "table.csv").write_text("\n".join([header, *rows]))
    assert f"Silences: {silences}." in cli("replay", table)[2]


def test_scan_points_out_rules_that_match_nothing(cli, capture, tmp_path):
    (config := tmp_path / "edgewatch.toml").write_text('exclude = ["tank"]\n[kinds]\n"pump/flw" = "counter"')
    err = cli("scan", capture, "--config", config)[2]
    assert "did you mean 'pump/flow'" in err and "tank" not in err
