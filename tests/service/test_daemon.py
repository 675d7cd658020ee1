"""The main loop: messages in, and events, status and discovery out."""

import json
import math
from types import SimpleNamespace

import pytest

from edgewatch.ingest.message import Message
from edgewatch.ingest.recordings import capture_line, open_recording
from edgewatch.pipeline import Pipeline
from edgewatch.publish import homeassistant
from edgewatch.publish.topics import event_payload
from edgewatch.replay import replay
from edgewatch.service import announcer, daemon, intake, wire
from tests.support.broker import Client, wait_for
from tests.support.daemon import Subscriber
from tests.support.load import packet, publisher
from tests.support.rig import Rig


def test_the_daemon_and_replay_turn_the_same_timed_messages_into_the_same_events(rig, tmp_path):
    rig.learn().fault()
    rig.plant.repair()
    rig.feed_until(lambda: not rig.pipeline.incidents)
    rig.idle(600)
    rig.feed(30)
    rig.idle(1)
    capture = tmp_path / "capture.jsonl"
    capture.write_bytes(b"\n".join(capture_line(message).rstrip() for message in rig.sent))
    with open_recording(capture) as recording:
        replayed = [json.loads(event_payload(event)) for event in replay(recording, Pipeline(rig.settings))]
    assert {event["type"] for event in replayed} == {"change", "silence"}
    assert rig.events() == replayed


def test_state_is_retained_and_events_are_not(rig, broker):
    incident = rig.learn().fault()
    rig.events()
    with Subscriber(broker) as late:
        wait_for(lambda: len(late.messages) >= 3)
        assert {m.topic.rpartition("/")[2] for m in late.messages} == {"availability", "graph", "status"}
        assert (late.status["phase"], late.status["incidents"][0]["id"]) == ("watching", incident.id)
        assert any(edge["tree"] for edge in late.json("edgewatch/test/graph")[0]["edges"])
    assert {m.qos for m in rig.client.messages if m.topic.endswith("/events")} == {1}
    assert rig.status()["messages"] == len(rig.sent), "it must not read its own topics"
    rig.stop()
    wait_for(lambda: rig.client.availability == ["online", "offline"])


@pytest.mark.parametrize(
    ("wall", "monotonic"),
    [(3e8, 0), (-3e8, 0), (30, 0), (-30, 0), (7200, 7200)],
    ids=["years ahead", "years back", "ahead or suspended", "back", "frozen"],
)
def test_a_break_in_time_raises_nothing_and_makes_no_samples(rig, wall, monotonic):
    before = rig.learn().status()["samples"]
    rig.wall, rig.monotonic = rig.wall + wall, rig.monotonic + monotonic
    rig.feed(60)
    assert 57 <= rig.status()["samples"] - before <= 61
    assert rig.events() == []
    assert rig.fault().time == pytest.approx(rig.wall, abs=3)


def test_overload_sheds_the_chatty_topic_and_keeps_the_quiet_ones(rig, broker, monkeypatch, caplog):
    monkeypatch.setattr(intake, "PATIENCE", 0.0)
    monkeypatch.setattr("edgewatch.service.session.CHUNK", 256)
    with publisher(broker) as link, Client(broker, "quiet/9") as last:
        link.sendall(b"".join(packet("chatty", b"1") * 90 + packet(f"quiet/{k}", b"1") for k in range(10)))
        wait_for(lambda: last.messages)  # an agent that reads as the broker sends would have no backlog
        rig.until(lambda: rig.pipeline.messages + rig.daemon.health().shed == 910)
    assert rig.status()["shed"] > 0
    assert "some are shed" in caplog.text
    assert len(rig.daemon.snapshot().sensors) == 11


def test_an_oversize_payload_is_counted_and_the_next_message_is_read(rig):
    for _ in range(25):  # more than the 20 after which Mosquitto would stall a QoS 1 subscription
        rig.client.publish("big", bytes(wire.MAX_PACKET + 1), qos=1)
    rig.send([Message(rig.wall, "small", b"1")])
    assert rig.status()["refused"] == {"payload too large": 25}


@pytest.mark.parametrize("topics", [("#",), ("plant/#",)])
def test_discovery_waits_for_home_assistant_and_follows_each_of_its_starts(broker, tmp_path, topics):
    topic, payload = homeassistant.discovery("test")
    with Rig(broker, tmp_path, topics=topics) as rig, Client(broker, topic) as home:
        rig.start()
        assert not home.messages
        for starts in (1, 2):
            home.publish("homeassistant/status", "online")
            rig.until(lambda starts=starts: home.payloads(topic) == [payload] * starts)


def test_discovery_is_withdrawn_when_it_is_turned_off(broker, tmp_path):
    topic, payload = homeassistant.discovery("test")
    with Client(broker, topic) as home:
        with Rig(broker, tmp_path, home_assistant=True) as rig:
            rig.start().until(lambda: home.payloads(topic) == [payload])
        with Rig(broker, tmp_path, home_assistant=False) as rig:
            rig.start().until(lambda: home.payloads(topic) == [payload, b""])


def test_shedding_ends_although_each_tick_brings_more_than_one_read(rig, broker, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr("edgewatch.service.session.CHUNK", 256)
    monkeypatch.setattr(intake, "CALM", 0.2)
    monkeypatch.setattr(intake, "PATIENCE", 0.0)
    with publisher(broker) as link, Client(broker, "+/99") as last:

        def tick():
            heard = len(last.messages)
            link.sendall(b"".join(packet(f"{heard}/{k}", b"1") for k in range(100)))
            wait_for(lambda: len(last.messages) > heard)
            rig.daemon.turn()
            return "The overload is over" in caplog.text

        wait_for(tick, 5)


def test_a_long_turn_leaves_its_chores_to_the_next_turns(rig, monkeypatch):
    done = []

    def slow(name):
        def chore(**_):
            done.append(name)
            rig.wall, rig.monotonic = rig.wall + 0.5, rig.monotonic + 0.5

        return chore

    monkeypatch.setattr(rig.daemon, "_watch", slow("watch"))
    monkeypatch.setattr(rig.daemon, "_publish", slow("publish"))
    monkeypatch.setattr(rig.daemon.state, "save_due", slow("save"))
    for _ in range(4):
        rig.daemon.turn()
    assert done == ["watch", "watch", "watch", "publish", "watch", "save"]


def test_short_ticks_gather_for_a_second_and_still_give_a_sample_each(broker, tmp_path, monkeypatch):
    def sleep(seconds):
        rig.wall, rig.monotonic = rig.wall + seconds + 1e-4, rig.monotonic + seconds + 1e-4

    def read(stamp):
        """What a sensor that reports 100 times a second has sent since the last read."""
        new = [
            Message(stamp, "a", b"%f" % math.sin(k))
            for k in range(len(sent), int(100 * (rig.wall - started)) + 1)
        ]
        sent.extend(new)
        return new

    with Rig(broker, tmp_path, tick=0.2) as rig:
        rig.start().until(lambda: not rig.daemon.connection.session.sending)
        monkeypatch.setattr(daemon, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: rig.monotonic))
        monkeypatch.setattr(rig.daemon.connection, "read", read)
        started, sent, lags = rig.wall, [], []
        while rig.wall < started + 60:
            rig.daemon.turn()
            lags.append(rig.wall - rig.pipeline.now)
            rig.daemon.rest()
        assert 0.5 < max(lags[20:]) < 1
        assert 290 <= rig.pipeline.scheduler.samples <= 300
        assert rig.daemon.snapshot().messages == len(sent)


def test_a_large_graph_is_sent_less_often_and_not_with_each_event(rig, monkeypatch):
    def graphs():
        rig.status()
        return len(rig.client.payloads("edgewatch/test/graph"))

    monkeypatch.setattr(announcer, "graph_payload", lambda snapshot: b"%600000d" % snapshot.time)
    rig.idle(100)
    before = graphs()
    rig.request("ack")
    rig.idle(150)
    assert graphs() == before
    rig.idle(150)
    assert graphs() == before + 1
