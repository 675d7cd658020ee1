"""Brokers that refuse, drop or limit what the agent does, and other ways to reach one."""

import asyncio
import json
import signal
import ssl
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from amqtt.broker import Broker as PythonBroker
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from edgewatch.errors import EdgewatchError, InputError
from edgewatch.events import Event
from edgewatch.service import echo, outbox_sender, session
from edgewatch.service.broker import Connection
from edgewatch.service.subscriptions import Subscriptions
from edgewatch.settings import load_settings
from tests.support import sparkplug as sp
from tests.support.broker import Broker, free_port, wait_for
from tests.support.relay import UNSUPPORTED_VERSION, Relay
from tests.support.rig import SETTINGS, Rig

GRANTED = ReasonCode(PacketTypes.SUBACK, "Granted QoS 0")


def reasons(rig):
    return {reason["code"]: reason for reason in rig.status()["verdict"]["reasons"]}


def record(rig, seq, summary=""):
    rig.daemon.state.record(
        [Event(f"e{seq}", "change", "cleared", rig.wall, rig.wall, (), (), summary, seq=seq)]
    )


def without_everything(folder):
    """A broker that refuses the filter `#`, and allows all else."""
    kinds = ("publishClientSend", "publishClientReceive", "subscribe", "unsubscribe")
    rules = {
        "defaultACLAccess": dict.fromkeys(kinds, True),
        "roles": [{"rolename": "r", "acls": [{"acltype": "subscribeLiteral", "topic": "#", "allow": False}]}],
        "groups": [{"groupname": "g", "roles": [{"rolename": "r"}]}],
        "anonymousGroup": "g",
    }
    (folder / "rules.json").write_text(json.dumps(rules))
    plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"))
    return Broker(
        folder, f"allow_anonymous true\nplugin {plugin}\nplugin_opt_config_file {folder}/rules.json"
    )


@pytest.mark.parametrize("old", [None, UNSUPPORTED_VERSION], ids=["5", "3.1.1"])
def test_a_refused_subscription_is_a_failure_that_commands_can_still_ask_about(tmp_path, old):
    with (
        without_everything(tmp_path) as broker,
        Relay(broker, old=old) as relay,
        Rig(broker, tmp_path, broker=relay.url, topics=("#", "plant/#")) as rig,
    ):
        rig.start().feed(2)
        assert reasons(rig)["subscription"]["level"] == "failure"
        status, body = rig.get("/healthz")
        assert (status, "'#', so" in body, "set topics" in body) == (503, True, True)
        assert '"subscription"' in rig.get("/metrics")[1]


def test_a_refused_filter_is_asked_for_again():
    sent = []
    subscriptions = Subscriptions(lambda filters: sent.append(filters) or len(sent), ["#"], [])
    subscriptions.proceed()
    subscriptions.answer(1, [ReasonCode(PacketTypes.SUBACK, "Not authorized")])
    assert (subscriptions.ready, subscriptions.refused) == (True, {"#": "Not authorized"})
    subscriptions.retry()
    subscriptions.answer(2, [GRANTED])
    assert (sent, subscriptions.refused) == ([["#"], ["#"]], {})


def test_filters_go_eight_at_a_time_and_the_optional_ones_last():
    sent, needed = [], [f"site{k}/#" for k in range(20)]
    subscriptions = Subscriptions(lambda filters: sent.append(filters) or len(sent), needed, ["site1/a", "b"])
    subscriptions.proceed()
    for mid, filters in enumerate(sent[:], 1):
        assert not subscriptions.ready
        subscriptions.answer(mid, [GRANTED] * len(filters))
    assert (subscriptions.ready, sent) == (True, [needed[:8], needed[8:16], needed[16:], ["b"]])
    assert subscriptions.optional_in_doubt


@contextmanager
def old_broker(folder, rules):
    """An agent that reaches a broker by MQTT 3.1.1, under these access rules."""
    (folder / "acl").write_text(f"user watcher\ntopic #\nuser agent\ntopic #\n{rules}\n")
    with (
        Broker(folder, f"allow_anonymous true\nacl_file {folder / 'acl'}") as broker,
        Relay(broker, old=UNSUPPORTED_VERSION) as relay,
        Rig(
            broker, folder, ("watcher", None), broker=relay.url, username="agent", topics=("plant/#",)
        ) as rig,
    ):
        yield broker, rig


def test_an_event_that_an_old_broker_drops_stays_until_it_is_heard_back(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox_sender, "ECHO_WAIT", 0.1)
    with old_broker(tmp_path, "topic deny edgewatch/test/events") as (broker, rig):
        record(rig.start(), 1)
        rig.until(lambda: "delivery" in reasons(rig))
        assert (rig.status()["outbox"], rig.get("/healthz")[0]) == (1, 503)
        (tmp_path / "acl").write_text("user watcher\ntopic #\nuser agent\ntopic #\n")
        broker.process.send_signal(signal.SIGHUP)
        rig.until(lambda: rig.idle(1) or not rig.outbox)
        assert ({event["seq"] for event in rig.events()}, rig.get("/healthz")[0]) == ({1}, 200)


def test_an_agent_that_hears_nothing_back_sends_on_and_says_that_it_cannot_confirm(tmp_path, monkeypatch):
    monkeypatch.setattr(echo, "ECHO_WAIT", 0.1)
    with old_broker(tmp_path, "topic deny edgewatch/test/status") as (_, rig):
        rig.start(connect=False).until(lambda: rig.daemon.connection.connected)
        rig.until(lambda: "unconfirmed" in reasons(rig))
        monkeypatch.setattr(echo.Echo, "hear", lambda *_: None)
        record(rig, 1)
        assert ([event["seq"] for event in rig.events()], rig.get("/healthz")[0]) == ([1], 200)


def test_an_event_that_is_too_large_is_counted_and_holds_back_no_other(tmp_path):
    with (
        Broker(tmp_path, "allow_anonymous true\nmax_packet_size 5000") as broker,
        Rig(broker, tmp_path) as rig,
    ):
        record(rig.start(), 1, "x" * 5000)
        assert (rig.events(), rig.status()["outbox_dropped"]) == ([], 1)
        assert "event_too_large" in reasons(rig)
        record(rig, 2)
        assert [event["seq"] for event in rig.events()] == [2]


@pytest.mark.parametrize("old", [None, UNSUPPORTED_VERSION], ids=["5", "3.1.1"])
def test_two_agents_of_one_name_both_keep_watching_and_say_that_they_clash(broker, tmp_path, old):
    with (
        Relay(broker, old=old) as relay,
        Rig(broker, tmp_path / "a", broker=relay.url) as first,
        Rig(broker, tmp_path / "b", broker=relay.url) as second,
    ):
        second.wall += 0.5
        twins = first.start(), second.start(connect=False)
        assert "name_clash" not in first.daemon.health().failures

        def clash():
            for twin in twins:
                twin.idle(1)
            return all(
                t.daemon.connection.connected and "name_clash" in t.daemon.health().failures for t in twins
            )

        wait_for(lambda: all(clash() for _ in range(30)))
        before = [(twin.daemon.connection.connections, twin.pipeline.messages + 1) for twin in twins]
        first.client.publish("plant/flow", "1", qos=1)
        wait_for(
            lambda: (
                clash() and before == [(t.daemon.connection.connections, t.pipeline.messages) for t in twins]
            )
        )
        assert "its own --name" in second.get("/healthz")[1]
        second.stop()
        first.until(lambda: first.client.availability[-2:] == ["offline", "online"])


def test_a_broker_that_retains_nothing_is_used_without(tmp_path):
    with (
        Broker(tmp_path, "allow_anonymous true\nretain_available false") as broker,
        Rig(broker, tmp_path) as rig,
    ):
        rig.start().feed(2)
        assert reasons(rig)["retain"]["level"] == "warning"
        assert "password" not in session.ADVICE[session.NO_RETAIN]


def test_a_name_with_a_point_hears_requests_that_are_spelt_with_a_slash(broker, tmp_path):
    with (
        Relay(broker, old=UNSUPPORTED_VERSION) as relay,
        Rig(broker, tmp_path, broker=relay.url, name="gw.lan") as rig,
    ):
        rig.start().client.publish("edgewatch/gw/lan/request/pause", "{}")
        assert rig.until(lambda: rig.pipeline.phase == "paused")


def test_a_retained_sparkplug_certificate_names_the_data(broker, tmp_path):
    with Rig(broker, tmp_path) as rig:
        birth = sp.payload(sp.metric("Speed", alias=1, datatype=sp.DOUBLE, double=1.0), time=int(rig.wall))
        rig.client.publish("$sparkplug/certificates/spBv1.0/g/NBIRTH/n", birth, retain=True, qos=1)
        rig.start().client.publish(
            "spBv1.0/g/NDATA/n", sp.payload(sp.metric(alias=1, double=2.0), time=int(rig.wall))
        )
        rig.until(lambda: rig.pipeline.messages == 2)
        assert rig.pipeline.roster.registry.candidates["spBv1.0/g/n/Speed"].value == 2


@pytest.fixture
def authority(tmp_path):
    """A private authority that states no key usage, and a broker's certificate from it."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    for command in (
        f"req -new -x509 -days 2 -extensions v3_ca {key} -subj /CN=ca -keyout ca.key -out ca.pem",
        f"req -new {key} -subj /CN=broker -keyout broker.key -out broker.csr",
        "x509 -req -in broker.csr -CA ca.pem -CAkey ca.key -days 2 -extfile names -out broker.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


def test_a_private_authority_without_key_usage_is_trusted_also_by_a_strict_python(authority, monkeypatch):
    def strict(default=ssl.create_default_context, **options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    files = f"certfile {authority}/broker.pem\nkeyfile {authority}/broker.key"
    with Broker(authority, f"allow_anonymous true\n{files}") as broker:
        good = replace(SETTINGS, broker=f"mqtts://127.0.0.1:{broker.port}", ca_file=authority / "ca.pem")
        with Connection(good) as connection:
            assert connection.connected
        for change in ({"ca_file": None}, {"broker": f"mqtts://localhost:{broker.port}"}):
            with pytest.raises(EdgewatchError, match="not trusted"), Connection(replace(good, **change)):
                pass


@contextmanager
def web_broker(**listener):
    """Debian's Mosquitto may lack WebSockets, so this is amqtt."""
    port = free_port()
    config = {
        "listeners": {"default": {"type": "ws", "bind": f"127.0.0.1:{port}", **listener}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start():
        await (broker := PythonBroker(config)).start()
        return broker

    with asyncio.Runner() as runner:
        broker, loop = runner.run(start()), runner.get_loop()
        (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
        try:
            yield port
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(broker.shutdown())


@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_websockets_carry_small_and_large_messages(authority, scheme):
    files = {"ssl": True, "certfile": f"{authority}/broker.pem", "keyfile": f"{authority}/broker.key"}
    with web_broker(**files if scheme == "wss" else {}) as port:
        trust = {"ca_file": authority / "ca.pem"} if scheme == "wss" else {}
        connection = Connection(load_settings(broker=f"{scheme}://127.0.0.1:{port}/a/mqtt", **trust), ["a"])
        connection._terms = session.Terms(mqtt5=False)  # amqtt would keep it waiting
        sizes, got = [1, 200_000, *range(1, 200)], []
        with connection:
            for size in sizes:
                connection.publish("a", bytes(size))
            wait_for(lambda: got.extend(connection.poll(0.1)) or len(got) == len(sizes))
        assert [len(message.payload) for message in got] == sizes


def test_websockets_to_a_plain_port_say_so(broker):
    settings = load_settings(broker=f"ws://127.0.0.1:{broker.port}")
    with pytest.raises(EdgewatchError, match="WebSockets at the path /mqtt"), Connection(settings):
        pass
    with pytest.raises(InputError, match="must be like"):
        load_settings(broker="mqtt://localhost/path")
