"""Floods the daemon in five ways: `python -m tests.soak.floods`.

It must answer throughout, stay within its memory, raise nothing, and find the next fault.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from tests.soak.site import OPTIONS, LivePlant
from tests.support.broker import Broker, wait_for
from tests.support.daemon import Daemon
from tests.support.load import packet, publisher
from tests.support.relay import UNSUPPORTED_VERSION, Relay

MEMORY = 96  # MiB
SECONDS = 15
SMALL = packet("noise/small", b'{"a":1,"b":2,"c":3,"d":4,"e":5}')
WIDE = packet("noise/wide", orjson.dumps({f"f{k}": k % 10 for k in range(1000)}))
JUNK = [b"".join(packet(f"junk/{batch}/{k}", b"1.5") for k in range(1000)) for batch in range(100)]


def huge_payload(link):
    link.sendall(packet("huge", bytes(100_000_000)))
    return 1


def many_topics(link):
    for batch in JUNK:
        link.sendall(batch)
        time.sleep(0.05)
    return 100_000


def flat_out(message):
    def flood(link):
        batch, sent, deadline = 1 + 100_000 // len(message), 0, time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            link.sendall(message * batch)
            sent += batch
        return sent

    return flood


def endure(label, flood, broker, daemon, live):
    """Returns the number of messages sent."""
    client, slowest = daemon.client, 0.0
    wait_for(lambda: not client.request("status")["data"]["outbox"])  # the last run may have left an event
    events, before = len(client.events), client.request("status")["data"]
    with publisher(broker) as link, ThreadPoolExecutor(1) as pool:
        flooding = pool.submit(flood, link)
        while not flooding.done():
            started = time.monotonic()
            assert (daemon.get("/healthz")[0], daemon.get("/metrics")[0]) == (200, 200)
            slowest = max(slowest, time.monotonic() - started)
            time.sleep(0.5)
        time.sleep(3)
    after = client.request("status")["data"]
    raised = [event["summary"] for event in client.events[events:] if event["state"] == "raised"]
    print(
        f"{label}: {flooding.result():,} sent, {after['shed'] - before['shed']:,} shed,",
        f"{after['messages'] - before['messages']:,} read with the plant's;",
        f"slowest scrape {slowest:.2f} s; peak {daemon.peak_mib:.0f} MiB",
        flush=True,
    )
    assert daemon.peak_mib < MEMORY
    assert not raised, raised
    assert after["sensors"] == before["sensors"]
    live.expect_fault_found(daemon)
    return flooding.result()


def capacity(broker, daemon):
    """Wide messages that the daemon can read in a second of CPU."""
    count, before = 2000, daemon.cpu
    with publisher(broker) as link:
        for _ in range(count // 10):
            link.sendall(WIDE * 10)
            time.sleep(0.02)
    return count / (daemon.cpu - before)


def main(folder):
    with (
        Broker(folder) as broker,
        Relay(broker, old=UNSUPPORTED_VERSION) as relay,
        LivePlant(broker) as live,
    ):
        with Daemon(broker, folder, *OPTIONS, "--exclude", "noise/*") as daemon:
            wait_for(lambda: daemon.client.status.get("phase") == "watching", 120)
            limit = capacity(broker, daemon)
            endure("A 100 MB payload", huge_payload, broker, daemon, live)
            endure("100,000 topics", many_topics, broker, daemon, live)
            endure("Small messages flat out", flat_out(SMALL), broker, daemon, live)
            rate = endure("Wide messages flat out", flat_out(WIDE), broker, daemon, live) / SECONDS
            print(f"That was {rate / limit:.0f} times the {limit:,.0f} a second that it can read")
            assert rate > 10 * limit, "this machine could not send fast enough"
            assert "some are shed" in daemon.log
            assert daemon.stop() == 0
        with Daemon(broker, folder, *OPTIONS, "--broker", relay.url) as daemon:
            endure("A 100 MB payload over MQTT 3.1.1", huge_payload, broker, daemon, live)
            assert daemon.client.request("status")["data"]["refused"]["payload too large"] == 1


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
