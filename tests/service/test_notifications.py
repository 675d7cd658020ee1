"""Notifications by the real Apprise, to servers on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from edgewatch.errors import InputError
from edgewatch.publish.notifications import Notification
from edgewatch.service.clock import Clock
from edgewatch.service.notify import notifier
from edgewatch.service.notify.process import run_jobs
from edgewatch.service.notify.urls import Route, read_routes
from edgewatch.settings import Settings, load_settings
from edgewatch.state.journal import Journal
from tests.support.broker import wait_for
from tests.support.daemon import Daemon
from tests.support.rig import Rig
from tests.support.webhook import SECRET, Webhook


@pytest.fixture
def hook():
    with Webhook() as server:
        yield server


def test_an_incident_is_told_when_raised_and_when_ended_even_across_a_refusal_and_a_crash(
    broker, tmp_path, hook, caplog
):
    hook.status = 500
    with Rig(broker, tmp_path, notify=(hook.url,)) as rig:
        incident = rig.start().learn().fault()
        rig.until(lambda: rig.daemon.health().warnings, timeout=60)
        status = rig.status()
        assert "route 1 (json)" in status["verdict"]["reasons"][-1]["text"]
        assert status["notifications"] == 1
        shown = [json.dumps(status), rig.get("/")[1], rig.get("/metrics")[1], caplog.text, repr(rig.settings)]
        rig.crash()
        shown += [path.read_text("latin-1") for path in rig.settings.state_dir.iterdir()]
        assert not any(SECRET in text for text in shown)
        hook.status = 200
        rig.start().request("accept", id=incident.id)
        rig.until(lambda: not rig.daemon.health().notifications, timeout=60)
        assert hook.titles == ["change raised", "change accepted"]
        assert hook.messages[0]["message"] == f"{incident.summary}\nIncident {incident.id}"


def test_a_pause_is_announced_and_notified_but_is_no_event(broker, tmp_path, hook):
    with Rig(broker, tmp_path, notify=(hook.url,)) as rig:
        assert rig.start().request("pause", seconds=0)["status"] == "error"
        rig.request("pause", seconds=30 * 86400)
        rig.until(lambda: hook.messages, timeout=60)
        (action,) = rig.client.json("edgewatch/test/actions")
        assert (action["command"], action["seconds"], action["source"]) == ("pause", 30 * 86400, "mqtt")
        assert (
            hook.messages[0]["message"]
            == "Paused all alerts and learning for 30 days, as requested over MQTT."
        )
        assert rig.events() == []


def test_the_commands_try_every_route_and_no_process_list_shows_a_url(broker, tmp_path, hook):
    with Daemon(broker, tmp_path, "--notify", hook.url, f"--notify=nosuch://127.0.0.1/{SECRET}") as daemon:
        assert SECRET not in Path(f"/proc/{daemon.process.pid}/cmdline").read_text()
        done = daemon.cli("test-alert")
        assert (done.returncode, hook.titles) == (1, ["test alert"])
        assert done.stdout.startswith("Route 1 (json): sent\nRoute 2 (nosuch): Apprise does not understand")
        wait_for(lambda: "do not reach route 2 (nosuch)" in daemon.log, 60)
        assert SECRET not in daemon.log + done.stdout + done.stderr
        daemon.client.request("pause")
        assert "Paused all alerts and learning for 60 minutes" in daemon.cli("history").stdout
        assert daemon.cli("history", "--json").stdout == ""
        assert json.loads(daemon.cli("history", "--json", "--actions").stdout)["command"] == "pause"


def test_a_storm_is_limited_and_nothing_in_it_is_lost(monkeypatch):
    sent, now, route = [], [0.0], Route("json://127.0.0.1", "route 1")
    monkeypatch.setattr(notifier, "run_jobs", lambda jobs: sent.extend(jobs) or [""] * len(jobs))
    journal = Journal(notifications={route.key: []})
    sender = notifier.Notifier("north", [route], journal, Clock(lambda: now[0], lambda: now[0]))

    def settle():
        wait_for(lambda: not sender.step() and not sender._worker)

    for k in range(50):
        journal.notify(Notification(0.0, "failure" if k == 49 else "info", "change", f"number {k}"))
        settle()
    assert (len(sent[1:]), sender.waiting) == (notifier.BURST, 50 - notifier.BURST)
    now[0] += notifier.REFILL
    settle()
    assert (len(sent[1:]), sender.waiting) == (notifier.BURST + 1, 0)
    assert sent[-1]["title"] == "edgewatch north: 40 notifications"
    assert "number 49\nAnd 32 more." in sent[-1]["body"]


def test_a_name_stays_text(hook):
    job = {"url": f"{hook.url}?format=html", "kind": "info", "title": "t", "body": "<b>x</b> @everyone"}
    assert run_jobs([job]) == [""]
    assert "&lt;b&gt;x" in hook.messages[0]["message"]
    assert "@everyone" not in hook.messages[0]["message"]


def test_the_service_reads_its_urls_from_a_credential(tmp_path, monkeypatch):
    (tmp_path / "notify-urls").write_text("# the office\njson://127.0.0.1/a,b\n\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert [route.url for route in read_routes(Settings())] == ["json://127.0.0.1/a,b"]
    (tmp_path / "notify-urls").write_text(SECRET)
    for read in (lambda: read_routes(Settings()), lambda: load_settings(notify=[SECRET])):
        with pytest.raises(InputError, match="no URL, in place 1") as refusal:
            read()
        assert SECRET not in str(refusal.value)


def test_the_daemon_does_not_load_apprise():
    code = "import sys, edgewatch.cli, edgewatch.service.daemon; sys.exit('apprise' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
