"""The daemon with no settings at 100, 1,000 and 5,000 sensors, each on a Mosquitto with its defaults.

python -m tests.benchmarks.scale [OPTION OF `edgewatch run`...]

Every sensor reports ten times a second, from the same instant on, and all are scraped throughout. The three
run side by side, so that a busy machine slows them alike. It takes five minutes, and exits with 1 on a miss.
"""

import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from edgewatch.pipeline import Pipeline
from edgewatch.publish.history import History
from edgewatch.service.budget import DAY
from edgewatch.service.clock import Clock
from edgewatch.service.saver import Saver
from edgewatch.state.journal import Journal
from edgewatch.state.store import Store
from tests.benchmarks.daemon import RECEIVED, misses, report
from tests.support.broker import Broker
from tests.support.daemon import Daemon
from tests.support.load import publisher, rounds

MEMORY = {100: 55, 1000: 100, 5000: 300}  # MiB, by sensors
TICK = 0.1  # seconds; the shortest that the agent learns
WATCH = 30  # seconds over which the CPU is measured
LOOKS = 10  # seconds between two scrapes, each with a request for the page
PAUSE, SHED = "edgewatch_loop_longest_pause_seconds", "edgewatch_messages_shed_total"
MIB = 2**20


class Site:
    """A broker, its daemon, and sensors in machines of five, of which the `share` reports."""

    def __init__(self, stack, folder, sensors):
        self.sensors, self.rounds = sensors, rounds(sensors, shuffled=True)
        broker = stack.enter_context(Broker(folder))
        self.daemon = stack.enter_context(Daemon(broker, folder, *sys.argv[1:], name=f"site{sensors}"))
        self.link = stack.enter_context(publisher(broker))
        self.share, self.sent, self.pause, self.peak, self.shed = 1.0, 0, 0.0, 0.0, 0

    def send(self):
        packets = next(self.rounds)
        packets = packets[: round(self.share * len(packets))]
        self.link.sendall(b"".join(packets))
        self.sent += len(packets)

    def look(self):
        assert self.daemon.get("/")[0] == 200
        self.pause = max(self.pause, self.daemon.metric(PAUSE))
        self.peak = max(self.peak, self.daemon.peak_mib)
        self.shed = max(self.shed, self.daemon.metric(SHED))

    def request(self, command, **arguments):
        response = self.daemon.client.request(command, **arguments)
        assert response["status"] == "ok", response
        return response["data"]

    def has(self, state, share=1.0):
        """Whether its latest status has at least this share of the sensors in a state."""
        return self.daemon.client.status.get("sensor_states", {}).get(state, 0) >= share * self.sensors


@contextmanager
def sending(sites):
    stop = threading.Event()

    def send():
        while not stop.wait(TICK - time.monotonic() % TICK):
            for site in sites:
                site.send()

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def run_until(sites, label, condition, timeout=60):
    """Keep looking at the sites until `condition` holds of each, then print how the largest stands."""
    started = looked = time.monotonic()
    while not all(map(condition, sites)):
        assert time.monotonic() - started < timeout, f"timed out: {label}"
        time.sleep(1)
        if time.monotonic() - looked > LOOKS:
            looked = time.monotonic()
            for site in sites:
                site.look()
    for site in sites:
        site.look()
    largest, seconds = sites[-1], time.monotonic() - started
    worst = f"{largest.peak:.0f} MiB, a pause of {largest.pause:.2f} s, {largest.shed:.0f} shed"
    print(f"{label:12} after {seconds:3.0f} s. So far at {largest.sensors:,} sensors: {worst}", flush=True)


def cpu_a_sample(sites):
    """Seconds for each site, its messages and scrapes included."""

    def totals():
        return [(site.daemon.cpu, site.request("status")["samples"]) for site in sites]

    before, end = totals(), time.monotonic() + WATCH
    run_until(sites, "Watching", lambda _: time.monotonic() > end)
    return [(cpu - cpu0) / (n - n0) for (cpu0, n0), (cpu, n) in zip(before, totals(), strict=True)]


def upsets(sites):
    """A checkpoint, going back to it, and silences of the whole site and of half."""
    for command, arguments in [("forget", {"sensor": "site/machine0/flow"}), ("undo", {})]:
        for site in sites:
            site.request(command, **arguments)
        time.sleep(3)  # for the save that follows
        run_until(sites, command, bool)
    for label, share in [("All silent", 0.0), ("Half silent", 0.5)]:
        for site in sites:
            site.share = share
        run_until(sites, label, lambda site: site.has("silent", 1 - site.share))
        for site in sites:
            site.share = 1.0
        run_until(sites, "Back", lambda site: site.has("watching", 0.9))


def written_in_a_day(folder):
    """Bytes, on a simulated clock, if a change asks every minute for the saved model to be saved again."""
    now = written = 0
    with closing(Store(folder)) as store:
        pipeline, path = store.load("model", Pipeline), store.path("model")
        saver = Saver(store, Clock(lambda: now, lambda: now), Journal(), History(), lambda: pipeline)
        while now < DAY:
            before = path.stat().st_mtime_ns
            saver.changed("model")
            saver.save_due()
            store.settle()
            written += path.stat().st_size * (path.stat().st_mtime_ns != before)
            now += 60
    return written


def main(stack, folder):
    sites = _, medium, large = [Site(stack, folder, sensors) for sensors in MEMORY]
    with sending(sites):
        run_until(sites, "All arrived", lambda site: site.daemon.client.status.get("sensors") == site.sensors)
        run_until(sites, "Learned", lambda site: site.has("watching", 0.9), timeout=400)
        costs = cpu_a_sample(sites)
        upsets(sites)
    time.sleep(1)
    lost = sum(site.sent - site.daemon.metric(RECEIVED) for site in sites)
    for site in sites:
        site.look()
        assert site.daemon.stop() == 0
        site.daemon.start()
    with sending(sites):
        time.sleep(LOOKS)
        run_until(sites, "Restarted", lambda site: site.has("watching", 0.9))

    sizes = []
    for site, cost in zip(sites, costs, strict=True):
        assert site.daemon.stop() == 0
        sizes.append((site.daemon.state_dir / "model.state").stat().st_size / MIB)
        note = (
            f"{1000 * cost:.1f} ms of CPU a sample, {sizes[-1]:.1f} MiB saved, a pause of {site.pause:.2f} s"
        )
        report(f"Peak memory, {site.sensors:,} sensors", site.peak, "MiB", MEMORY[site.sensors], note)
    report("Saved model, 1,000 sensors", sizes[1], "MiB", 20)
    report("Written a day, 1,000 sensors", written_in_a_day(medium.daemon.state_dir) / MIB, "MiB", 200)
    report("CPU a sample at 5,000 sensors over that at 1,000", costs[2] / costs[1], "", 6)
    report("Longest pause, 5,000 sensors", large.pause, "s", 1)
    report("Messages lost", lost, "", 0, f"of {sum(site.sent for site in sites):,}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, ExitStack() as running:
        main(running, Path(scratch))
    sys.exit(bool(misses))
