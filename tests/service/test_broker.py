"""A connection that heals, and events that arrive in spite of it."""

import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from edgewatch.errors import EdgewatchError, InputError
from edgewatch.events import Event
from edgewatch.ingest.message import Message
from edgewatch.publish import homeassistant
from edgewatch.service import outbox_sender, remote, session
from edgewatch.service.broker import Connection
from edgewatch.service.client import FedClient
from tests.support.broker import Broker, Client, wait_for
from tests.support.daemon import Daemon, Subscriber
from tests.support.relay import UNSUPPORTED_VERSION, Relay
from tests.support.rig import SETTINGS, Rig

PASSWORD = "s3cret pass"


def reconnect(rig):
    rig.until(lambda: rig.daemon.connection.connected and rig.client.ready)
    rig.idle(int(outbox_sender.GRACE) + 1)


def guarded(folder, rules=None):
    """A broker with the logins of the example's access rules."""
    logins = folder / "passwords"
    logins.write_text(
        "".join(f"{user}:{PASSWORD}\n" for user in ("gateway1", "operator", "viewer", "device"))
    )
    subprocess.run(["mosquitto_passwd", "-U", logins], check=True)
    (folder / "password").write_text(PASSWORD + "\r\n", encoding="utf-8-sig")
    (folder / "acl").write_text(
        rules or Path(__file__).parents[2].joinpath("deploy/mosquitto.acl").read_text()
    )
    return Broker(folder, f"allow_anonymous false\npassword_file {logins}\nacl_file {folder / 'acl'}")


def test_it_waits_for_a_broker_that_is_down_at_boot_and_returns_after_a_restart(broker, tmp_path):
    with Rig(broker, tmp_path) as rig:
        for outage in range(2):
            broker.stop()
            if not outage:
                rig.start(connect=False)
            rig.until(lambda: "Connection refused" in rig.daemon.connection.error)
            status, body = rig.get("/healthz")
            assert (status, broker.url in body) == (503, True)
            broker.start()
            reconnect(rig)
            rig.feed(2)
            assert rig.get("/healthz") == (200, "ok\n")
            with Subscriber(broker) as late:
                wait_for(lambda: late.status and late.availability == ["online"])


def test_an_alert_raised_while_the_broker_is_away_arrives_afterwards(rig, broker):
    samples = rig.learn().status()["samples"]
    broker.stop()
    rig.until(lambda: not rig.daemon.connection.connected and not rig.client.ready)
    rig.idle(900, step=3)
    assert len(rig.outbox) == 1
    broker.start()
    reconnect(rig)
    rig.feed(50)
    assert [(event["type"], event["state"]) for event in rig.events()] == [
        ("silence", "raised"),
        ("silence", "cleared"),
    ]
    assert rig.status()["samples"] - samples <= 55


@pytest.mark.parametrize("crash", [False, True])
def test_events_lost_on_the_way_are_sent_again_in_order(broker, tmp_path, crash):
    with Relay(broker) as relay, Rig(broker, tmp_path, broker=relay.url) as rig:
        rig.start().learn()
        relay.swallowing = True
        rig.fault()
        rig.plant.repair()
        rig.feed_until(lambda: not rig.pipeline.incidents)
        assert b'"raised"' in relay.swallowed
        assert not rig.client.events
        raised = rig.pipeline.sequence.last
        relay.cut()
        rig.until(lambda: not rig.daemon.connection.connected)
        relay.swallowing = False
        wait_for(lambda: rig.client.availability[-1] == "offline", what="the last will")
        if crash:
            rig.crash()
            rig.start()
        reconnect(rig)
        events = rig.events()
        assert [event["seq"] for event in events][:raised] == list(range(1, raised + 1))
        assert (events[0]["state"], events[raised - 1]["state"]) == ("raised", "cleared")


def test_an_event_whose_acknowledgement_is_lost_does_not_block_the_outbox(rig, monkeypatch):
    monkeypatch.setattr(outbox_sender, "UNANSWERED_RETRY", 0.02)
    event = Event("lost-1", "change", "cleared", rig.wall, rig.wall, (), (), "", seq=1)
    with monkeypatch.context() as overload:  # paho keeps a message in flight until it handles the answer
        overload.setattr(rig.daemon.connection.session._paho, "_handle_pubackcomp", lambda _: 0)
        rig.daemon.state.record([event, replace(event, seq=2)])
        rig.until(lambda: len(rig.client.events) > 25, timeout=10)  # paho's usual limit in flight is 20
    assert list(dict.fromkeys(event["seq"] for event in rig.events())) == [1, 2]
    assert rig.daemon.connection.connections == 1


def test_a_frozen_broker_blocks_nothing_and_is_given_up(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "KEEPALIVE", 1)
    with Rig(broker, tmp_path) as rig:
        connection = rig.start().daemon.connection
        monkeypatch.undo()
        broker.process.send_signal(signal.SIGSTOP)
        for _ in range(16):
            connection.publish("filler", bytes(1 << 20))
        rig.until(lambda: not connection.connected)
        assert rig.get("/healthz")[0] == 503
        broker.process.send_signal(signal.SIGCONT)
        reconnect(rig)
        rig.feed(2)


@pytest.mark.parametrize("answer", [UNSUPPORTED_VERSION, b""], ids=["refuses", "hangs up"])
def test_it_falls_back_to_mqtt_311(broker, tmp_path, answer):
    with Relay(broker, old=answer) as relay, Rig(broker, tmp_path, broker=relay.url) as rig:
        rig.client.publish("edgewatch/test/request/pause", "{}", retain=True, qos=1)
        rig.start().feed(3)
        assert relay.versions == [5, 4]
        assert (rig.status()["phase"], rig.status()["messages"]) == ("learning", len(rig.sent))


def test_a_server_that_is_silent_is_an_error(monkeypatch):
    monkeypatch.setattr(session, "HANDSHAKE", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as server:
        settings = replace(SETTINGS, broker=f"mqtt://127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(EdgewatchError, match="does not answer; check the port"), Connection(settings):
            pass


def test_a_paho_that_reads_some_other_way_is_an_error_and_not_a_hang(broker, monkeypatch):
    monkeypatch.delattr(FedClient, "_sock_recv")
    with pytest.raises(EdgewatchError, match="paho-mqtt is not supported"):
        Connection(replace(SETTINGS, broker=broker.url)).__enter__()


def test_the_units_default_credential_is_no_password(tmp_path, monkeypatch):
    (tmp_path / "mqtt-password").write_text("\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert Connection(SETTINGS).access.password is None


def test_retained_messages_that_come_with_the_handshake_are_not_lost(broker):
    with Client(broker) as device:
        device.publish("a", "1", retain=True, qos=1)
    with Connection(replace(SETTINGS, broker=broker.url), ["a"]) as connection:
        assert wait_for(lambda: connection.poll(0.1))[0][1:] == Message(0, "a", b"1", True)[1:]


def test_a_message_above_the_brokers_limit_is_left_out_and_costs_no_connection(tmp_path, caplog):
    with Broker(tmp_path, "allow_anonymous true\nmax_packet_size 2000") as broker:
        with Connection(replace(SETTINGS, broker=broker.url), ["#"]) as connection:
            connection.publish("large", bytes(2000))
            connection.publish("small", b"1")
            assert wait_for(lambda: connection.poll(0.1))[0].topic == "small"
        assert "raise its limit of 2000 bytes" in caplog.text


def test_tls_is_verified_and_takes_a_client_certificate(tmp_path):
    for name in ("broker", "client"):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        command += f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    files = f"cafile {tmp_path}/client.pem\ncertfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key"
    with Broker(tmp_path, f"allow_anonymous true\nrequire_certificate true\n{files}") as broker:
        good = replace(SETTINGS, broker=f"mqtts://127.0.0.1:{broker.port}", ca_file=tmp_path / "broker.pem")
        good = replace(good, cert_file=tmp_path / "client.pem", key_file=tmp_path / "client.key")
        with Connection(good, ["#"]) as connection:
            connection.publish("a", bytes(200_000))  # many TLS records
            assert len(wait_for(lambda: connection.poll(0.1))[0].payload) == 200_000
        for change, cause in [
            ({"ca_file": None}, "certificate is not trusted"),
            ({"broker": f"mqtts://localhost:{broker.port}"}, "Hostname mismatch"),
            ({"cert_file": None, "key_file": None}, "cert_file|client certificate"),
            ({"cert_file": None}, "set cert_file too"),
            ({"broker": broker.url, "ca_file": None, "cert_file": None, "key_file": None}, "mqtts://"),
            ({"broker": broker.url}, "need TLS"),
            ({"key_file": tmp_path / "broker.key"}, "unencrypted PEM"),
        ]:
            with pytest.raises(EdgewatchError, match=cause), Connection(replace(good, **change)):
                pass


def test_tls_to_a_plain_port_says_so(broker):
    settings = replace(SETTINGS, broker=f"mqtts://127.0.0.1:{broker.port}")
    with pytest.raises(EdgewatchError, match="check that this port has TLS"), Connection(settings):
        pass


def test_errors_that_take_turns_are_logged_once_an_outage(rig, caplog, monkeypatch):
    connection = rig.daemon.connection
    monkeypatch.setattr(connection, "read", lambda _: [])
    for outages in (1, 2):
        for error in ["it hung up", "TLS failed"] * 3 + [""]:
            connection.connected, connection.error = not error, error
            rig.daemon.turn()
        assert caplog.text.count("it hung up") == caplog.text.count("TLS failed") == outages


def test_a_command_reaches_an_agent_that_connects_just_after_it(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "UNKNOWN_WAIT", 20.0)
    with Rig(broker, tmp_path) as rig, ThreadPoolExecutor() as pool:
        answer = pool.submit(remote.ask, rig.settings, "pause", {})
        wait_for(lambda: rig.client.payloads("edgewatch/test/request/pause"))
        rig.start().until(answer.done)
        assert answer.result()["phase"] == "paused"


def test_a_missing_password_file_is_a_bad_setting(tmp_path):
    with pytest.raises(InputError, match=r"password_file .*absent: No such file"):
        Connection(replace(SETTINGS, username="u", password_file=tmp_path / "absent"))


def test_a_refused_login_heals_and_the_credential_never_shows(tmp_path):
    with guarded(tmp_path) as broker:
        credentials = tmp_path / "credentials"
        credentials.mkdir()
        (credentials / "mqtt-password").write_text(PASSWORD)
        daemon = Daemon(
            broker, tmp_path, "--username", "late", env={"CREDENTIALS_DIRECTORY": str(credentials)}
        )
        try:
            daemon.spawn()
            wait_for(lambda: "refused the connection (Not authorized)" in daemon.log)
            seen = daemon.get("/healthz")[1]
            subprocess.run(["mosquitto_passwd", "-b", tmp_path / "passwords", "late", PASSWORD], check=True)
            broker.process.send_signal(signal.SIGHUP)
            wait_for(lambda: "Connected to" in daemon.log)
            seen += daemon.get("/")[1] + daemon.get("/metrics")[1]
        finally:
            daemon.stop()
    assert PASSWORD not in seen + daemon.log
    assert not any(PASSWORD.encode() in path.read_bytes() for path in daemon.state_dir.iterdir())


def test_the_example_access_rules_allow_each_role_its_part_and_no_more(tmp_path):
    login = {"username": "gateway1", "password_file": tmp_path / "password"}
    with (
        guarded(tmp_path) as broker,
        Subscriber(broker, "gateway1", username="viewer", password=PASSWORD) as viewer,
        Client(broker, username="device", password=PASSWORD) as device,
        Client(broker, "homeassistant/#", username="gateway1", password=PASSWORD) as home,
        Rig(broker, tmp_path, ("operator", PASSWORD), name="gateway1", home_assistant=True, **login) as rig,
    ):
        rig.start()
        for client in (viewer, device):
            client.publish("edgewatch/gateway1/request/pause", "{}", qos=1)
            client.publish("edgewatch/gateway1/events", "{}", qos=1)
        device.publish("plant/flow", "1", qos=1)
        status = viewer.request("status", rig.until)["data"]
        assert (status["phase"], status["messages"], viewer.events) == ("learning", 1, [])
        assert rig.request("pause")["data"]["phase"] == "paused"
        wait_for(lambda: home.payloads(homeassistant.discovery("gateway1")[0]))
        with pytest.raises(
            EdgewatchError, match=r"refuses edgewatch/gateway1/request/resume \(Not authorized"
        ):
            remote.ask(replace(rig.settings, username="viewer"), "resume", {})
        with ThreadPoolExecutor() as pool:  # beside the service, a command has the agent's own settings
            answer = pool.submit(remote.ask, rig.settings, "resume", {})
            rig.until(answer.done)
        assert answer.result()["phase"] == "learning"


def test_a_name_that_the_access_rules_do_not_know_is_reported_at_once(tmp_path, caplog):
    login = {"username": "gateway1", "password_file": tmp_path / "password"}
    with guarded(tmp_path) as broker, Rig(broker, tmp_path, ("operator", PASSWORD), **login) as rig:
        rig.start(connect=False).until(lambda: "refuses messages" in caplog.text)
        assert "under edgewatch/test/ (Not authorized)" in caplog.text


def test_an_event_that_the_broker_refuses_stays_in_the_outbox(tmp_path, caplog):
    rules = "user operator\ntopic #\nuser gateway1\ntopic #\n"
    login = {"username": "gateway1", "password_file": tmp_path / "password"}
    with (
        guarded(tmp_path, rules + "topic deny edgewatch/test/events\n") as broker,
        Rig(broker, tmp_path, ("operator", PASSWORD), **login) as rig,
    ):
        incident = rig.start().learn().fault()
        rig.until(lambda: "refuses events" in caplog.text)
        assert rig.status()["outbox"] > 0
        (tmp_path / "acl").write_text(rules)
        broker.process.send_signal(signal.SIGHUP)
        rig.feed_until(lambda: not rig.outbox)
        assert (rig.events()[0]["id"], rig.events()[0]["seq"]) == (incident.id, 1)
