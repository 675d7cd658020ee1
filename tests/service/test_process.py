"""`edgewatch run` and the operator's commands, as processes."""

import json
import shutil
import signal
import socket
import subprocess
import sys

from edgewatch.state import codec
from edgewatch.state.journal import Journal
from tests.support.broker import wait_for
from tests.support.daemon import Daemon
from tests.support.rig import LEARN
from tests.support.saved import save_state


def test_an_operator_handles_an_incident_from_the_command_line(broker, tmp_path):
    daemon = Daemon(broker, tmp_path, "--tick", 1, "--learn-samples", LEARN)
    save_state(daemon.state_dir)
    with daemon:
        incident = json.loads(daemon.cli("status", "--json").stdout)["incidents"][0]["id"]
        for arguments, code, text in [
            (["ack", incident], 0, f"{incident} (acknowledged): "),
            (["mute", "plant/*", "2h"], 0, "Muted, so not watched: plant/* (12 sensors) until 20"),
            (["mute", "plant/*", "soon"], 2, "write it like 30s"),
            (["unmute"], 0, incident),
            (["accept"], 0, "No open incident"),
            (["ack", incident], 2, "already ended: it was accepted at 20"),
            (["undo"], 0, incident),
            (["pause", "90m"], 0, "Paused until"),
            (["pause", "90"], 2, "write it like 30s"),
            (["resume"], 0, "test is watching: 12 sensors"),
            (["forget", "plant/pump/flw"], 2, "did you mean 'plant/pump/flow'"),
            (["forget", "k\udcfcche"], 2, "not UTF-8"),
            (["ack", "x" * 5000], 2, "too long"),
            (["relearn"], 0, "test is learning"),
        ]:
            result = daemon.cli(*arguments)
            assert (result.returncode, text in result.stdout + result.stderr) == (code, True), result

        second = subprocess.run(daemon.command, capture_output=True, text=True, timeout=60, check=False)
        assert (second.returncode, second.stderr.count("\n")) == (2, 1)
        assert "in use by another agent" in second.stderr

        daemon.stop(signal.SIGKILL)
        wait_for(lambda: daemon.client.availability[-1] == "offline", what="the last will")
        result = daemon.cli("status")
        assert (result.returncode, "is offline" in result.stderr) == (1, True)
        assert "Traceback" not in daemon.log


def test_it_tells_systemd_when_it_is_ready_alive_and_stopping_even_without_a_broker(broker, tmp_path):
    broker.stop()
    address = f"edgewatch-test-{broker.port}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" + address)
        manager.settimeout(30)
        daemon = Daemon(broker, tmp_path, env={"NOTIFY_SOCKET": "@" + address})
        daemon.spawn()
        try:
            assert manager.recv(999) == b"READY=1"
            assert manager.recv(999).startswith(b"WATCHDOG=1\n")
            wait_for(lambda: b"Connection refused" in manager.recv(999))
        finally:
            assert daemon.stop() == 0
        wait_for(lambda: manager.recv(999) == b"STOPPING=1")
    assert (daemon.state_dir / "model.state").exists()


def test_a_hang_that_the_watchdog_ends_counts_as_a_crash(broker, tmp_path):
    with Daemon(broker, tmp_path, env={"WATCHDOG_USEC": "120000000"}) as daemon:
        daemon.client.request("status")
        assert daemon.stop(signal.SIGABRT) == 1
    with (daemon.state_dir / "journal.state").open("rb") as file:
        assert codec.load(Journal, file).crashes == 1


def test_status_loads_nothing_heavy():
    code = (
        "import sys, edgewatch.cli, edgewatch.service.remote; print({'numpy', 'asyncio'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_unit_is_valid_and_hardened(tmp_path, request):
    unit = tmp_path / "edgewatch.service"
    text = (request.config.rootpath / "systemd/edgewatch.service").read_text()
    unit.write_text(text.replace("/opt/edgewatch/current/bin/edgewatch", shutil.which("true")))
    for check in (
        ["verify", "--recursive-errors=no", "--man=no"],
        ["security", "--offline=true", "--threshold=15"],
    ):
        result = subprocess.run(
            ["systemd-analyze", *check, unit], capture_output=True, text=True, check=False
        )
        assert (result.returncode, unit.name + ":" in result.stderr) == (0, False), (
            result.stdout + result.stderr
        )
