"""The operator's requests, over MQTT."""

import shutil
import threading
from dataclasses import replace

import pytest

from edgewatch.service import commands
from edgewatch.state import checkpoint, container, store
from tests.support.relay import UNSUPPORTED_VERSION, Relay
from tests.support.rig import Rig


def test_accept_ends_an_incident_and_undo_reopens_it(rig):
    incident = rig.learn().fault()
    assert rig.request("accept", id=incident.id)["data"]["incidents"] == []
    rig.crash()
    assert rig.start().request("undo")["data"]["incidents"][0]["id"] == incident.id
    rig.plant.repair()
    rig.feed_until(lambda: not rig.pipeline.incidents)
    events = {event["seq"]: event["state"] for event in rig.events()}
    assert list(events) == list(range(1, len(events) + 1))
    assert [state for state in events.values() if state != "updated"] == [
        "raised",
        "accepted",
        "raised",
        "cleared",
    ]


def test_no_series_of_requests_destroys_the_model_beyond_one_undo(rig):
    before = rig.learn().status()
    assert rig.request("forget", sensor=rig.plant.culprit)["data"]["sensors"] == before["sensors"] - 1
    for wait in (0, 2 * int(checkpoint.SERIES), 0):
        rig.idle(wait, step=4)
        assert rig.request("relearn")["data"]["phase"] == "learning"
    rig.feed(20)
    rig.stop()
    after = rig.start().request("undo")["data"]
    assert (after["phase"], after["sensors"], after["samples"]) == (
        "watching",
        before["sensors"],
        pytest.approx(before["samples"], abs=1),  # the tick that was open
    )
    assert "nothing to undo" in rig.request("undo")["error"]
    rig.crash()
    rig.start().fault()


def test_a_later_request_has_its_own_checkpoint_and_a_refused_one_has_none(rig, monkeypatch):
    monkeypatch.setattr(checkpoint, "SERIES", 10)
    first, second, *rest = rig.learn().plant.names
    for sensor in (first, second):
        rig.request("forget", sensor=sensor)
        rig.idle(11)
    for command, arguments in [
        ("forget", {"sensor": "x"}),
        ("accept", {"id": "x"}),
        ("relearn", {"group": "x"}),
    ]:
        assert rig.request(command, **arguments)["status"] == "error"
    rig.request("undo")
    assert {sensor.name for sensor in rig.daemon.snapshot().sensors} == {second, *rest}


@pytest.mark.parametrize("works", [True, False])
def test_watching_goes_on_while_a_request_waits_for_a_slow_card(rig, monkeypatch, works):
    done, commit = threading.Event(), store.Store._commit

    def slow(self, name):
        if name == "undo" and not (done.wait(30) and works):
            raise OSError("the card gave up")
        commit(self, name)

    monkeypatch.setattr(store.Store, "_commit", slow)
    rig.feed(20)
    members = len(rig.pipeline.roster.registry.members)
    rig.client.publish("edgewatch/test/request/forget", {"sensor": rig.plant.culprit})
    rig.until(lambda: rig.daemon.store.is_saving("undo"))
    rig.feed(5)
    assert len(rig.pipeline.roster.registry.members) == members
    done.set()
    (response,) = rig.until(lambda: rig.client.json("edgewatch/test/response/forget"))
    assert (response["status"], rig.status()["sensors"]) == (
        ("ok", members - 1) if works else ("error", members)
    )
    assert rig.request("undo")["status"] == response["status"]
    assert rig.status()["sensors"] == members


@pytest.fixture
def card(rig, monkeypatch):
    """While it is cleared, no model reaches the card."""
    free, commit = threading.Event(), store.Store._commit

    def slow(self, name):
        if name == "model" and not free.wait(10):
            raise OSError("the loop waited for the card")
        commit(self, name)

    monkeypatch.setattr(store.Store, "_commit", slow)
    yield free
    free.set()


@pytest.mark.parametrize("earlier_save", [False, True])
def test_undo_does_not_wait_for_the_card_and_keeps_its_checkpoint_until_the_model_is_there(
    rig, card, tmp_path, earlier_save
):
    rig.feed(20)
    members = rig.status()["sensors"]
    rig.request("forget", sensor=rig.plant.culprit)
    rig.idle(2 * earlier_save)
    assert rig.request("undo")["data"]["sensors"] == members
    rig.feed(3)
    assert "nothing to undo" in rig.request("undo")["error"]
    assert (rig.daemon.store.is_saving("model"), rig.daemon.store.failures) == (True, 0)
    power_cut = shutil.copytree(rig.settings.state_dir, tmp_path / "copy")

    card.set()
    rig.until(lambda: not rig.daemon.store.path("undo").exists())
    rig.crash()
    assert "nothing to undo" in rig.start().request("undo")["error"]
    assert rig.status()["sensors"] == members

    rig.stop()
    rig.settings = replace(rig.settings, state_dir=power_cut)
    assert rig.start().request("undo")["data"]["sensors"] == members


def test_a_request_that_follows_an_unsaved_undo_can_be_undone_too(rig, card):
    rig.feed(20)
    members = rig.status()["sensors"]
    for command in ("relearn", "undo", "relearn"):
        assert rig.request(command)["status"] == "ok"
    card.set()
    rig.daemon.store.settle()
    rig.idle(2)
    assert rig.request("undo")["data"]["sensors"] == members


@pytest.mark.parametrize("command", ["undo", "relearn"])
def test_watching_goes_on_while_the_checkpoint_is_read_from_a_slow_card(rig, monkeypatch, command):
    begun, done, verify = threading.Event(), threading.Event(), container.verify

    def slow(file):
        begun.set()
        assert done.wait(10), "the loop waited for the card"
        return verify(file)

    rig.feed(20)
    rig.request("forget", sensor=rig.plant.culprit)
    monkeypatch.setattr(container, "verify", slow)
    rig.client.publish(f"edgewatch/test/request/{command}", {})
    rig.until(begun.is_set)
    rig.feed(5)
    done.set()
    assert rig.until(lambda: rig.client.json(f"edgewatch/test/response/{command}"))[0]["status"] == "ok"


def test_undo_expires_before_it_could_throw_away_much(rig):
    rig.learn().request("forget", sensor=rig.plant.culprit)
    rig.stop()
    rig.wall += checkpoint.UNDO_LIMIT + 1
    assert "nothing to undo" in rig.start().request("undo")["error"]


def test_a_pause_raises_nothing_and_ends_by_itself_or_on_request(rig):
    rig.learn().request("pause", seconds=100)
    rig.plant.fail()
    rig.feed(99)
    assert (rig.events(), rig.client.status["phase"]) == ([], "paused")
    rig.fault()
    assert rig.request("pause")["data"]["phase"] == "paused"
    assert rig.request("resume")["data"]["phase"] == "watching"


@pytest.mark.parametrize("topics", [("#",), ("plant/#",)])
def test_a_request_is_answered_once_and_a_retained_one_never(broker, tmp_path, topics):
    with Rig(broker, tmp_path, topics=topics) as rig:
        rig.client.publish("edgewatch/test/request/pause", "{}", retain=True, qos=1)
        rig.start()
        for payload in ("{}", ""):  # the second is how people remove the first
            rig.client.publish("edgewatch/test/request/pause", payload, retain=True, qos=1)
        rig.client.publish("edgewatch/test/request/resume", "", qos=1)
        assert rig.status()["phase"] == "learning"
        assert rig.client.json("edgewatch/test/response/pause") == []
        assert [response["status"] for response in rig.client.json("edgewatch/test/response/resume")] == [
            "ok"
        ]


def test_removing_a_retained_request_on_mqtt_311_does_not_carry_it_out(broker, tmp_path):
    with Relay(broker, old=UNSUPPORTED_VERSION) as relay, Rig(broker, tmp_path, broker=relay.url) as rig:
        rig.client.publish("edgewatch/test/request/pause", "{}", retain=True, qos=1)
        rig.start().client.publish("edgewatch/test/request/pause", "", retain=True, qos=1)
        rig.client.publish("edgewatch/test/request/status", "", qos=1)
        assert rig.status()["phase"] == "learning"
        assert "send {}" in rig.client.json("edgewatch/test/response/pause")[0]["error"]
        assert {answer["status"] for answer in rig.client.json("edgewatch/test/response/status")} == {"ok"}
        assert rig.request("pause")["data"]["phase"] == "paused"


def test_requests_can_be_turned_off(broker, tmp_path):
    with Rig(broker, tmp_path, requests=False) as rig:
        assert "turned off" in rig.start().request("pause")["error"]
        assert rig.status()["phase"] == "learning"


def test_bad_values_are_refused_with_the_cause(rig):
    for seconds in (0, -1, 1e300):
        assert "at most 30 days" in rig.request("pause", seconds=seconds)["error"]
    assert "which sensor" in rig.request("forget")["error"]


@pytest.mark.parametrize(
    ("command", "payload", "cause"),
    [
        ("accept", b"yes", "JSON object"),
        ("accept", b"\xff", "JSON object"),
        ("accept", b"[1]", "JSON object"),
        ("accept", b'{"transaction":' + b"[" * 600 + b"]" * 600 + b"}", "JSON object"),
        ("accept", b" " * 5000, "at most 4096 bytes"),
        ("accept", b'{"incident": "x"}', "use id or transaction"),
        ("accept", b'{"id": null}', "id must be text"),
        ("pause", b'{"seconds": true}', "seconds must be a number"),
        ("relaern", b"", "did you mean 'relearn'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_request_is_not_carried_out(command, payload, cause):
    assert cause in commands.respond(command, payload, lambda *_: pytest.fail("carried out"))["error"]
