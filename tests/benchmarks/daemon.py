"""The whole daemon on Mosquitto, beside mqtt-exporter.

python -m tests.benchmarks.daemon [cpu] [start]

Both get the same messages at the same time. MQTT_EXPORTER may name its executable. Exits with 1 on a miss.
"""

import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from edgewatch.ingest.tick import SHORTEST_LEARNED
from edgewatch.pipeline import Pipeline
from edgewatch.service.wire import Stream
from edgewatch.settings import Settings
from edgewatch.state.store import Store
from tests.support.broker import Broker, free_port, listening, wait_for
from tests.support.daemon import EDGEWATCH, Daemon, cpu_seconds, metric
from tests.support.load import publisher, rounds

LEARN = 1500  # samples
SECONDS = 20  # of each steady rate
BURST = 50_000  # messages
RECEIVED = "edgewatch_messages_received_total"
THIRD = 0.333
misses = []


def report(label, value, unit, limit, note=""):
    misses.extend([label] * (value > limit))
    print(
        f"{label:56} {value:8.2f} {unit:5} {'MISS' if value > limit else 'ok':4} (at most {limit}) {note}",
        flush=True,
    )


def send(link, packets, count, rate=None):
    """Evenly at `rate` a second, or all at once."""
    if rate is None:
        link.sendall(b"".join(islice(packets, count)))
        return
    started = time.monotonic()
    for number, packet in enumerate(islice(packets, count)):
        if (early := started + number / rate - time.monotonic()) > 0:
            time.sleep(early)
        link.sendall(packet)


def taught(broker, folder, packets, rate, tick):
    """A daemon whose saved model has learned `packets` at `rate` a second, which takes minutes."""
    daemon = Daemon(broker, folder, "--tick", tick, "--learn-samples", LEARN, name=f"tick{tick}")
    pipeline = Pipeline(Settings(tick=tick, learn_samples=LEARN))
    for number, packet in enumerate(islice(packets, round((LEARN + 100) * tick * rate))):
        pipeline.receive(*Stream(False).feed(packet, 1.8e9 + number / rate))
    assert pipeline.phase == "watching"
    with closing(Store(daemon.state_dir)) as store:
        store.save("model", pipeline)
    return daemon


@contextmanager
def exporter(broker):
    program = os.environ.get("MQTT_EXPORTER") or shutil.which(
        "mqtt-exporter", path=Path(sys.executable).parent
    )
    assert program, "install the bench extra, or set MQTT_EXPORTER"
    port = free_port()
    env = {
        "MQTT_ADDRESS": "127.0.0.1",
        "MQTT_PORT": str(broker.port),
        "MQTT_TOPIC": "site/#",
        "LOG_LEVEL": "ERROR",
    }
    with subprocess.Popen(
        [program], env=env | {"PROMETHEUS_ADDRESS": "127.0.0.1", "PROMETHEUS_PORT": str(port)}
    ) as peer:
        try:
            wait_for(lambda: listening(port))
            yield peer.pid, lambda: metric(port, "mqtt_message_total")
        finally:
            peer.kill()


def settle(pid):
    """Wait until a process has gone quiet, without the scrapes that would add to its time."""
    while True:
        before = cpu_seconds(pid)
        time.sleep(0.3)
        if cpu_seconds(pid) - before < 0.01:
            return


def cpu(broker, folder):
    """100 sensors. The ticks are those that it would learn, and then one that samples every reading."""
    for label, rate, count, tick, limit in [
        ("100/s", 100, 100 * SECONDS, 0.2, THIRD),
        ("1,000/s", 1000, 1000 * SECONDS, SHORTEST_LEARNED, THIRD),
        ("1,000/s, all sampled", 1000, 1000 * SECONDS, 0.02, 0.5),
        ("a burst", None, BURST, 0.2, THIRD),
    ]:
        packets, steady = chain.from_iterable(rounds(100)), rate or 100
        daemon = taught(broker, folder, packets, steady, tick)
        with daemon, exporter(broker) as peer, publisher(broker) as link:
            both = [(daemon.process.pid, lambda daemon=daemon: daemon.metric(RECEIVED)), peer]
            send(link, packets, 2 * steady, steady)
            time.sleep(0.2)
            before = [(received(), cpu_seconds(pid)) for pid, received in both]
            send(link, packets, count, rate)
            costs = []
            for (pid, received), (messages, seconds) in zip(both, before, strict=True):
                settle(pid)
                costs.append(1e6 * (cpu_seconds(pid) - seconds) / count)
                assert received() - messages == count, "messages were lost"
            note = "{:.0f} and {:.0f} µs, none lost".format(*costs)
            report(f"CPU a message over mqtt-exporter's, {label}", costs[0] / costs[1], "", limit, note)
            assert daemon.client.request("status")["data"]["phase"] == "watching"
            if rate == 100:
                before = daemon.cpu
                time.sleep(SECONDS)
                report("Idle, connected", 100 * (daemon.cpu - before) / SECONDS, "%", 0.5)


def start(broker, folder):
    def cost(*command):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(
            command, check=True, capture_output=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        )
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    with Daemon(broker, folder) as daemon:
        commands = [
            (sys.executable, "-c", "import numpy"),
            (*EDGEWATCH, "--help"),
            (*EDGEWATCH, "status", *daemon.address),
        ]
        floor, *costs = (min(cost(*command) for _ in range(9)) for command in commands)
    for label, seconds in zip(("--help", "status"), costs, strict=True):
        report(
            f"CPU of {label} over that of importing NumPy",
            seconds / floor,
            "",
            2.5,
            f"{1000 * seconds:.0f} ms",
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cpu, start)}
    # The broker may queue a whole burst, or the slower receiver would be spared part of its work.
    config = f"allow_anonymous true\nmax_queued_messages {BURST}"
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as scratch, Broker(Path(scratch), config) as running:
            parts[name](running, Path(scratch))
    sys.exit(bool(misses))
