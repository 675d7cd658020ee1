"""What survives a restart, and how often the card is written."""

import errno
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from edgewatch.events import Event, Suspect
from edgewatch.ingest.message import Message
from edgewatch.pipeline import Pipeline
from edgewatch.service import crashes, daemon
from edgewatch.state import codec, journal, store
from tests.support import sparkplug
from tests.support.broker import wait_for
from tests.support.daemon import metric
from tests.support.rig import Rig


@pytest.fixture
def saves(monkeypatch):
    """The names of the files that are saved, in order."""
    names, save = [], store.Store.save
    monkeypatch.setattr(
        store.Store, "save", lambda self, name, *rest: names.append(name) or save(self, name, *rest)
    )
    return names


def steps(events):
    return [(event["id"], event["state"]) for event in events if event["state"] != "updated"]


def test_the_model_is_saved_after_learning_then_hourly_and_at_the_end(rig, saves):
    rig.learn()
    assert saves == ["model"]
    rig.fault()
    assert saves[:2] == ["model", "journal"]
    rig.idle(3200, step=4)
    assert saves.count("model") == 1
    rig.idle(500, step=4)
    assert saves.count("model") == 2
    assert len(saves) < 20
    rig.stop()
    assert saves.count("model") == 3


@pytest.mark.parametrize("end", [Rig.stop, Rig.crash])
def test_an_incident_outlives_a_restart_and_is_raised_and_cleared_once(rig, end):
    incident = rig.learn().fault()
    rig.request("ack")
    rig.events()
    rig.idle(2)
    end(rig)
    rig.wall += 3600
    status = rig.start().status()
    assert status["phase"] == "watching"
    assert [(each["id"], each["acknowledged"]) for each in status["incidents"]] == [(incident.id, True)]
    rig.feed(100)
    rig.plant.repair()
    rig.feed_until(lambda: not rig.pipeline.incidents)
    events = rig.events()
    assert steps(events) == [(incident.id, "raised"), (incident.id, "cleared")]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))


def test_an_incident_whose_model_is_lost_is_cleared_and_seq_goes_on(rig):
    incident = rig.learn().fault()
    rig.events()
    rig.stop()
    for path in rig.settings.state_dir.glob("model.*"):
        path.write_bytes(b"")
    assert rig.start().status()["phase"] == "learning"
    events = rig.events()
    assert steps(events) == [(incident.id, "raised"), (incident.id, "cleared")]
    assert events[-1]["seq"] == len(events)


def test_a_saved_model_that_keeps_crashing_the_agent_gives_way_to_the_older_one(rig):
    rig.learn()
    rig.pipeline.roster.groups[""].metronome.tick = 0.0  # whole on the disk, but unusable
    rig.stop()
    for _ in range(crashes.LIMIT):
        with pytest.raises(ZeroDivisionError), rig.start(connect=False).daemon:
            rig.until(lambda: rig.daemon.connection.connected)
            rig.feed(2)
    assert rig.start().status()["phase"] == "watching"
    assert (rig.settings.state_dir / "model.state.damaged").exists()
    rig.fault()


def test_a_model_that_keeps_crashing_is_given_up_even_on_a_read_only_disk(rig, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "the card refuses")

    rig.learn().status()
    rig.pipeline.roster.groups[""].metronome.tick = 0.0
    rig.stop()
    monkeypatch.setattr(codec, "write", refuse)
    monkeypatch.setattr(Path, "replace", refuse)
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(daemon.run, rig.settings, stop)
        try:
            wait_for(lambda: running.done() or rig.client.status["phase"] == "learning")
        finally:
            stop.set()
        running.result()


def test_a_journal_that_keeps_crashing_the_agent_is_given_up_last(rig, monkeypatch):
    rig.learn().fault()
    seq = rig.pipeline.sequence.last
    rig.stop()
    monkeypatch.setattr(Pipeline, "adopt", lambda _, events, withheld: [1 / 0 for _ in events])
    for _ in range(3 * crashes.LIMIT):
        with pytest.raises(ZeroDivisionError):
            rig.start()
    assert rig.start().pipeline.sequence.last == seq


def test_an_incident_of_sensors_that_the_saved_model_lacks_is_cleared(rig):
    rig.learn()
    event = Event(
        "late-1", "change", "raised", rig.wall, rig.wall, (Suspect("late", 2, "stuck"),), (), "", seq=1
    )
    rig.daemon.state.record([event])
    rig.events()
    rig.crash()
    rig.start().feed(5)
    assert steps(rig.events())[-1] == ("late-1", "cleared")


def test_an_event_is_on_the_disk_before_it_is_published(rig, monkeypatch):
    saved, publish = [], rig.daemon.connection.publish

    def spy(topic, payload, **options):
        if topic.endswith("/events"):
            saved.append(payload in dict(rig.daemon.store.load("journal", journal.Journal).outbox).values())
        return publish(topic, payload, **options)

    monkeypatch.setattr(rig.daemon.connection, "publish", spy)
    rig.learn().fault()
    rig.events()
    assert set(saved) == {True}


def test_totals_never_fall_back_and_start_from_zero(rig, monkeypatch):
    def totals():
        return [
            metric(rig.port, f"edgewatch_{n}_total")
            for n in ("samples", "messages_received", "input_refused")
        ]

    monkeypatch.setattr("edgewatch.service.web.REUSE", 0)
    rig.feed(30)
    seen = [totals()]
    for command in ("relearn", "undo"):
        assert rig.request(command)["status"] == "ok"
        seen.append(totals())
        rig.feed(10)
        rig.send([Message(rig.wall, "deep", b'{"a":' * 99 + b"1" + b"}" * 99)])
        rig.pipeline.receive(Message(rig.wall, "old", b"1", retain=True))
        seen.append(totals())
    for series in zip(*seen, strict=True):
        assert list(series) == sorted(series)
        assert series[0] < series[-1]
    rig.stop()
    rig.start()
    assert totals()[1:] == [0, 0]
    assert totals()[0] <= 1 < rig.status()["samples"]  # the tick that was open


def test_no_seq_is_used_twice_after_the_journal_is_damaged(rig):
    rig.learn().fault()
    last = rig.events()[-1]["seq"]
    rig.crash()
    rig.daemon.store.path("journal").write_bytes(b"")
    assert rig.start().pipeline.sequence.last >= last


def test_a_pause_outlives_a_crash_and_a_clock_that_is_set_back_does_not_stretch_it(rig):
    rig.request("pause", seconds=100)
    rig.crash()
    rig.wall -= 1e8
    assert rig.start().status()["phase"] == "paused"
    rig.idle(101)
    assert rig.status()["phase"] == "learning"


def test_a_sparkplug_birth_outlives_a_crash(rig):
    birth = sparkplug.payload(sparkplug.metric("flow", alias=1, datatype=sparkplug.DOUBLE, null=1))
    data = sparkplug.payload(sparkplug.metric(alias=1, double=2.5), time=int(rig.wall))
    rig.send([Message(rig.wall, "spBv1.0/site/NBIRTH/node", birth)])
    rig.crash()
    rig.start().send([Message(rig.wall, "spBv1.0/site/NDATA/node", data)])
    assert [sensor.name.rpartition("/")[2] for sensor in rig.daemon.snapshot().sensors] == ["flow"]


@pytest.mark.parametrize("cause", [errno.ENOSPC, errno.EROFS])
def test_watching_goes_on_while_nothing_can_be_saved(broker, tmp_path, monkeypatch, caplog, cause):
    def refuse(*_, **__):
        raise OSError(cause, "the card refuses")

    with Rig(broker, tmp_path) as rig:
        with monkeypatch.context() as disk:
            disk.setattr(Path, "mkdir", refuse)
            incident = rig.start().learn().fault()
            assert rig.events()[0]["id"] == incident.id
            assert "the card refuses" in rig.status()["save_error"]
            assert "nothing was changed" in rig.request("relearn")["error"]
            assert rig.status()["phase"] == "watching"
            assert caplog.text.count("model.state: the card refuses") == 1
        rig.feed(61)
        rig.daemon.store.settle()
        assert rig.status()["save_error"] == ""
        rig.crash()
        assert rig.start().status()["phase"] == "watching"


def test_a_full_outbox_drops_the_oldest_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(journal, "OUTBOX_BYTES", 2000)
    kept = journal.Journal()
    for seq in range(1, 201):
        kept.record([Event(f"i{seq}", "change", "cleared", 0.0, 0.0, (), (), "", seq=seq)])
    assert 150 < kept.dropped < 200
    assert [seq for seq, _ in kept.outbox] == list(range(kept.dropped + 1, 201))
    assert len(kept.latest) == journal.ENDED_KEPT
    assert f"{kept.dropped} of the oldest undelivered events are lost" in caplog.text
