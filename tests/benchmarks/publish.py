"""CPU time of /metrics, the page and `replay --report`, at a usual size and ten times it.

The first two are also made from snapshots of large sites, and the page is timed in Chromium.

python -m tests.benchmarks.publish
"""

import os
import subprocess
import time
import timeit
from contextlib import closing
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from edgewatch.demo.plant import Plant
from edgewatch.publish.history import History
from edgewatch.publish.metrics import render_metrics
from edgewatch.publish.page import HEADERS, Controls, render_page
from edgewatch.service.web import Answer, Server
from tests.support.broker import Broker, wait_for
from tests.support.browser import chromium, visit
from tests.support.daemon import EDGEWATCH, Daemon
from tests.support.snapshots import HEALTH, plant_names, snapshot

FETCHES = 20
LEARN_SAMPLES = 500


def readings(sensors, rows):
    """Names and rows of as many of the demo's plants as it takes. The first fails for the last tenth."""
    plants = [Plant(seed) for seed in range(-(-sensors // 12))]
    names = [f"site{k}/{name}" for k, plant in enumerate(plants) for name in plant.names]
    healthy = np.hstack([[plant.step() for _ in range(rows - rows // 10)] for plant in plants])
    plants[0].fail()
    faulty = np.hstack([[plant.step() for _ in range(rows // 10)] for plant in plants])
    return names[:sensors], np.vstack([healthy, faulty])[:, :sensors]


def write_readings(path, sensors, rows):
    names, values = readings(sensors, rows)
    timed = np.column_stack([1.8e9 + 60 * np.arange(rows), values])
    np.savetxt(path, timed, "%.3f", ",", header=",".join(["time", *names]), comments="")


def serving(folder, sensors):
    """The daemon's CPU time for a request, over HTTP while it watches."""
    names, rows = readings(sensors, 20 * LEARN_SAMPLES)
    rows = iter(rows.tolist())
    with (
        Broker(folder) as broker,
        Daemon(broker, folder, "--tick", 0.05, "--learn-samples", LEARN_SAMPLES) as daemon,
    ):

        def feed():
            daemon.client.publish("site", dict(zip(names, next(rows), strict=True)))
            time.sleep(0.04)
            return daemon.client.status.get("phase") == "watching"

        def http_cpu():
            """Every thread but the main one, which runs the model."""
            threads = psutil.Process(daemon.process.pid).threads()
            return sum(t.user_time + t.system_time for t in threads if t.id != daemon.process.pid)

        wait_for(feed, 400)
        for path in ("/metrics", "/"):
            size, before = len(daemon.get(path)[1]), http_cpu()
            for _ in range(FETCHES):
                for _ in range(4 + sensors // 100):  # long enough that no answer is reused
                    feed()
                daemon.get(path)
            cpu = (http_cpu() - before) / FETCHES
            print(f"{path:9} {sensors:5} sensors {1000 * cpu:6.1f} ms {size / 1024:6.0f} KiB", flush=True)


def drawing(browser, sensors):
    """CPU time to make each answer from a snapshot, and the time that the page takes in the browser."""
    state, controls = snapshot(plant_names(sensors)), Controls("", True, False)
    answers = {
        "/metrics": lambda: Answer(HTTPStatus.OK, render_metrics(state, HEALTH)),
        "/": lambda: Answer(HTTPStatus.OK, render_page(state, HEALTH, History().newest(), controls), HEADERS),
    }
    for path, answer in answers.items():
        cpu = min(timeit.repeat(answer, timer=time.process_time, number=1))
        size = len(answer().body)
        print(f"{path:9} {sensors:5} sensors {1000 * cpu:6.1f} ms {size / 1024:6.0f} KiB, from a snapshot")
    with (
        closing(Server("127.0.0.1:0", answers)) as server,
        visit(browser, f"http://{server.address}/") as page,
    ):
        print(f"Chromium  {sensors:5} sensors: load {page.evaluate('performance.now()'):.0f} ms", end="")
        profiler = page.context.new_cdp_session(page)
        profiler.send("Performance.enable")

        def busy():
            page.wait_for_timeout(300)
            metrics = profiler.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        for label, act in {
            "refresh": lambda: page.evaluate("document.dispatchEvent(new Event('visibilitychange'))"),
            "filter": lambda: page.get_by_label("Filter sensors").fill("line40/chiller"),
            "choose": page.locator("tbody button").first.click,
        }.items():
            before = busy()
            act()
            print(f", {label} {1000 * (busy() - before):.0f} ms", end="")
        print(flush=True)


def replay(*arguments):
    """CPU seconds and peak MiB."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*EDGEWATCH, "replay", *map(str, arguments)], **quiet) as process:
        peak = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = int(status[0]) if status else peak
            time.sleep(0.02)
    assert ended[1] == 0, arguments
    return ended[2].ru_utime + ended[2].ru_stime, peak / 1024


def reporting(folder, sensors, rows):
    table, report = folder / "table.csv", folder / "report.html"
    write_readings(table, sensors, rows)
    arguments = (table, "--learn-samples", rows // 2)
    (plain, plain_peak), (drawn, peak) = replay(*arguments), replay(*arguments, "--report", report)
    print(
        f"--report  {sensors:5} sensors x {rows:6} rows: {plain:.2f} s to {drawn:.2f} s, "
        f"{plain_peak:.0f} to {peak:.0f} MiB, a file of {report.stat().st_size / 1024:.0f} KiB",
        flush=True,
    )


if __name__ == "__main__":
    for sensors in (100, 1000):
        with TemporaryDirectory() as folder:
            serving(Path(folder), sensors)
    with chromium() as running:
        for sensors in (1000, 5000, 10_000):
            drawing(running, sensors)
    for size in ((40, 5000), (40, 50_000), (400, 5000)):
        with TemporaryDirectory() as folder:
            reporting(Path(folder), *size)
