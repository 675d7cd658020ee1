import socket
import threading
from contextlib import ExitStack, closing
from http import HTTPStatus

import pytest

from edgewatch.background import in_background
from edgewatch.errors import EdgewatchError
from edgewatch.service import daemon, web
from edgewatch.service.hosts import Hosts
from tests.support.broker import free_port, wait_for
from tests.support.daemon import fetch
from tests.support.rig import Rig

LARGE = bytes(20 << 20)


@pytest.fixture
def port():
    number = free_port()
    routes = {
        "/": lambda: web.Answer(HTTPStatus.OK, b"hello"),
        "/large": lambda: web.Answer(HTTPStatus.OK, LARGE),
    }
    with closing(web.Server(f"127.0.0.1:{number}", routes)):
        yield number


def exchange(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as client:
        client.sendall(request)
        try:
            return client.makefile("rb").read()
        except ConnectionResetError:
            return b""


def test_it_answers_get_and_head_only(port):
    assert fetch(port, "/?x=1") == (200, "hello")
    assert len(fetch(port, "/large")[1]) == len(LARGE)
    assert fetch(port, "/other")[0] == 404
    assert exchange(port, b"HEAD / HTTP/1.0\r\n\r\n").endswith(
        b"Content-Length: 5\r\nConnection: close\r\n\r\n"
    )
    assert exchange(port, b"POST / HTTP/1.1\r\n\r\n").startswith(b"HTTP/1.1 405")
    assert exchange(port, b"\xff\x00\r\n\r\n").startswith(b"HTTP/1.1 404")
    assert exchange(port, b"GET /" + b"x" * 2 * web.MAX_REQUEST) == b""


def test_idle_and_slow_clients_take_no_threads_and_lock_nobody_out(port, caplog):
    threads = threading.active_count()
    with ExitStack() as clients:
        for count in range(3 * web.MAX_CLIENTS):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.sendall([b"", b"GET / HT", b"GET /large HTTP/1.1\r\n\r\n"][count % 3])
            if count % 32 == 31:
                assert fetch(port, "/") == (200, "hello")
        assert threading.active_count() <= threads
    assert not caplog.records


def test_a_client_has_a_time_limit(port, monkeypatch):
    monkeypatch.setattr(web, "TIME_LIMIT", 0.05)
    assert exchange(port, b"GET / HT") == b""


def test_a_port_in_use_is_one_clear_error(port):
    with pytest.raises(EdgewatchError, match="Address already in use; choose another --listen"):
        web.Server(f"127.0.0.1:{port}", {})


def test_a_host_that_is_no_name_is_one_clear_error():
    with pytest.raises(EdgewatchError, match="choose another --listen"):
        web.Server("ü" * 70 + ":1", {})


def test_port_0_takes_a_free_one_and_tells_which():
    server = web.Server("127.0.0.1:0", {})
    try:
        assert fetch(int(server.address.removeprefix("127.0.0.1:")), "/")[0] == 404
    finally:
        server.close()


def test_the_page_and_metrics_show_the_pipeline(rig):
    rig.feed(3)
    assert rig.plant.culprit in rig.get("/")[1]
    assert f"edgewatch_messages_received_total {len(rig.sent)}.0" in rig.get("/metrics")[1]


def test_a_stalled_loop_fails_healthz_and_feeds_no_watchdog(rig, monkeypatch):
    signs, stuck, release = [], threading.Event(), threading.Event()
    monkeypatch.setattr(daemon.systemd, "notify", signs.append)
    monkeypatch.setattr(daemon, "LOOK_WAIT", 0.01)
    monkeypatch.setattr(rig.pipeline, "advance", lambda _: stuck.set() or (release.wait() and []))
    turn = threading.Thread(target=rig.idle, args=[1])
    turn.start()
    try:
        stuck.wait()
        rig.monotonic += 60
        assert rig.get("/healthz") == (503, "the main loop has stood still for 60 seconds\n")
        assert (rig.get("/metrics")[0], signs) == (503, [])
    finally:
        release.set()
        turn.join()
    rig.daemon.turn()
    wait_for(lambda: rig.get("/healthz")[0] == 200)
    assert signs[0].startswith("WATCHDOG=1")


@pytest.mark.parametrize(
    ("names", "host", "status"),
    [
        ((), "localhost:9000", 200),
        ((), "[::1]:9683", 200),
        ((), "127.0.0.1.other.example", 403),
        ((), "other.example:9683", 403),
        ((), "[", 403),
        (("gateway.example",), "Gateway.Example:443", 200),
        (("gateway.example",), "other.example", 403),
    ],
)
def test_on_loopback_a_foreign_host_name_is_refused(names, host, status):
    routes = {"/": lambda: web.Answer(HTTPStatus.OK, b"hello")}
    with closing(web.Server("127.0.0.1:0", routes, names=names)) as server:
        answer = exchange(int(server.address[10:]), f"GET / HTTP/1.1\r\nhOst: {host}\r\n\r\n".encode())
    assert (int(answer[9:12]), b"hello" in answer) == (status, status == 200)


def post(rig, command, body="{}", **changes):
    own = f"127.0.0.1:{rig.port}"
    headers = {"Host": own, "Origin": f"http://{own}", "Content-Type": "application/json"}
    headers |= {"Content-Length": len(body), **changes}
    lines = [f"POST /request/{command} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items() if v), "", body]
    answer = in_background(lambda: exchange(rig.port, "\r\n".join(lines).encode()))
    rig.until(answer.done)
    return int(answer.result()[9:12])


def test_only_the_page_itself_may_send_a_request_and_only_for_one_thing(rig):
    rig.feed(3)
    mute = '{"pattern": "plant/*"}'
    for change in (
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": None},
        {"Content-Type": "text/plain"},
        {"X-Forwarded-For": "192.0.2.1"},
    ):
        assert post(rig, "mute", mute, **change) == 403
    assert [post(rig, command) for command in ("ack", "relearn", "nothing")] == [400] * 3
    assert post(rig, "mute", "", **{"Content-Length": 10**6}) == 400
    assert rig.request("history")["data"]["entries"] == []
    assert post(rig, "mute", mute) == 200
    assert rig.request("history")["data"]["entries"][0]["source"] == "page"


@pytest.mark.parametrize(
    ("settings", "status"), [({"requests": False}, 400), ({"hosts": ("a.example",)}, 403)]
)
def test_the_page_sends_no_request_where_they_are_off_or_a_proxy_serves_it(
    broker, tmp_path, settings, status
):
    with Rig(broker, tmp_path, **settings) as rig:
        rig.start().feed(3)
        assert post(rig, "mute", '{"pattern": "plant/*"}') == status
        assert (rig.status()["mutes"], rig.daemon.controls().buttons) == ([], False)


def test_no_request_is_taken_on_an_address_that_others_can_reach():
    headers = {"host": "localhost", "origin": "http://localhost", "content-type": "application/json"}
    assert Hosts(True, (), "127.0.0.1").may_act(headers)
    assert not Hosts(False, (), "0.0.0.0").may_act(headers)
    assert Hosts(False, (), "0.0.0.0").may_read({"host": "gateway.example"})
