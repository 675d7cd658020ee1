"""`learn`, `replay`, `replay --report` and `scan` of a table, at ten times the rows, faults and sensors.

    python -m tests.benchmarks.learn [MOST_SENSORS]

Exits with 1 if a cost grows faster than its job, if `learn` of a year takes more than MOST_TIME times the
monitor alone, or if its memory grows with the rows.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edgewatch import Monitor
from tests.benchmarks.usage import edgewatch, finish, outgrows
from tests.support.broker import Broker, Client

TICK, START, YEAR = 300, 1_700_000_000, 365 * 288
QUANTITIES = "flow", "pressure", "power", "current", "speed"  # of a machine
LEARN, FAULT = 500, 60  # samples
MOST_TIME, MOST_MEMORY = 1.5, 1.1  # times the monitor's, and times that for a tenth of the rows
# Sensors, rows and faults. The second of a pair has ten times as many of one of them.
PAIRS = [
    ((100, 1_000, 2), (100, 10_000, 2)),
    ((100, 10_000, 2), (100, 10_000, 20)),
    ((100, 1_000, 2), (1_000, 1_000, 2)),
    ((1_000, 1_000, 2), (10_000, 1_000, 2)),
]


def names(sensors):
    return [f"Machine {k // 5} {QUANTITIES[k % 5]}" for k in range(sensors)]


def rows(sensors, count, faults=0):
    """Times and values of machines of five sensors. Each fault is a passing offset on another machine."""
    rng, loads = np.random.default_rng(0), np.zeros(sensors // 5)
    gains, onsets = rng.uniform(1, 3, sensors), np.linspace(LEARN, count, faults + 2)[1:-1]
    for k in range(count):
        loads = 0.9 * loads + rng.normal(size=len(loads))
        values = 50 + gains * loads.repeat(5) + rng.normal(0, 0.5, sensors)
        values[5 * np.flatnonzero((onsets <= k) & (k < onsets + FAULT))] += 8
        yield START + TICK * k, values.round(3)


def write_table(path, sensors, count, faults=0):
    with path.open("w") as file:
        print("time", *names(sensors), sep=",", file=file)
        for moment, values in rows(sensors, count, faults):
            file.write(",".join(map(str, [moment, *values.tolist()])) + "\n")
    return path


def learn(table, *options):
    with TemporaryDirectory() as state:
        return edgewatch("learn", table, "--state-dir", state, "--json", *options)


def commands(folder, sensors, count, faults):
    table, report = write_table(folder / "table.csv", sensors, count, faults), folder / "report.html"
    costs = {
        "learn": learn(table, "--learn-samples", LEARN, "--seconds", 0),
        "replay": edgewatch("replay", table, "--learn-samples", LEARN, "--json"),
        "--report": edgewatch("replay", table, "--learn-samples", LEARN, "--report", report),
        "scan": edgewatch("scan", table, "--json"),
    }
    assert len(json.loads(costs["learn"].output)["sensors"]) == sensors
    assert len(costs["scan"].output.splitlines()) == sensors
    raised = [json.loads(line)["state"] for line in costs["replay"].output.splitlines()].count("raised")
    assert raised >= faults
    cells = (f"{work} {usage}" for work, usage in costs.items())
    size = f"{report.stat().st_size / 1024:,.0f} KiB"
    print(f"{sensors:,} × {count:,}, {raised} incidents", *cells, size, sep=" | ", flush=True)
    return costs


def matching(folder, sensors):
    """`learn` of a few rows, whose every name is spelt otherwise on the broker."""
    with Broker(folder) as broker, Client(broker) as client:
        for k in range(sensors // 5):
            client.publish(f"plant/machine{k}", dict.fromkeys(QUANTITIES, 1.5), retain=True, qos=1)
        usage = learn(write_table(folder / "table.csv", sensors, 20), "--broker", broker.url, "--seconds", 2)
    assert len(json.loads(usage.output)["rename"]) == sensors
    print(f"Matching {sensors:,} names to the broker's: {usage}", flush=True)
    return usage


def a_year(folder):
    """Whether `learn` holds its targets on 100 sensors."""
    short, long = (
        learn(write_table(folder / "table.csv", 100, count), "--seconds", 0) for count in (YEAR // 10, YEAR)
    )
    monitor, alone = Monitor(names(100), TICK), 0.0
    for row in rows(100, YEAR):
        started = time.process_time()
        monitor.update(*row)
        alone += time.process_time() - started
    print(f"learn of a year: {long}, {long.seconds / alone:.2f} times the monitor; of a tenth: {short}")
    return long.seconds <= MOST_TIME * alone and long.mib <= MOST_MEMORY * short.mib


def main(most=10_000):
    pairs = [pair for pair in PAIRS if pair[1][0] <= most]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        costs = {size: commands(folder, *size) for size in sorted({size for pair in pairs for size in pair})}
        grown = [
            f"{work} at {large}"
            for small, large in pairs
            for work in costs[small]
            if outgrows(costs[small][work], costs[large][work])
        ]
        grown += ["matching names"] * outgrows(matching(folder, most // 10), matching(folder, most))
        grown += ["learn of a year"] * (not a_year(folder))
    finish(grown)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
