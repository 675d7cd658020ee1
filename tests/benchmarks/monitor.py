"""CPU time of one sample through the whole monitor, refits included, beside river's EmpiricalPrecision.

    python -m tests.benchmarks.monitor

Exits with 1 if a target is missed.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time

import numpy as np
from river.covariance import EmpiricalPrecision

from edgewatch import Monitor

TARGETS = {40: None, 200: None, 1000: 0.1}  # the monitor's time over river's, at most
LEARN, ROUND, ROUNDS = 1024, 256, 5  # samples; a round holds two refits


def samples(count, sensors):
    """Each sensor follows the one before it, and has inertia."""
    rows = np.random.default_rng(sensors).normal(size=(count, sensors))
    for k in range(1, sensors):
        rows[:, k] += 0.7 * rows[:, k - 1]
    for t in range(1, count):
        rows[t] += 0.8 * rows[t - 1]
    return rows


def seconds_each(work, items):
    start = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - start) / len(items)


def compare(sensors):
    names, rows = [f"s{k}" for k in range(sensors)], samples(LEARN + ROUND * ROUNDS, sensors)
    monitor, river = Monitor(names, 300, LEARN), EmpiricalPrecision()

    def ours(t):
        monitor.update(300 * t, rows[t])

    seconds_each(ours, range(LEARN))
    river.update(dict(zip(names, rows[0].tolist(), strict=True)))
    rounds = []
    for start in range(LEARN, len(rows), ROUND):
        dicts = [dict(zip(names, row.tolist(), strict=True)) for row in rows[start : start + ROUND]]
        rounds.append((seconds_each(ours, range(start, start + ROUND)), seconds_each(river.update, dicts)))
    assert monitor.watched.all()
    own, peer = 1e6 * np.median(rounds, axis=0)
    print(
        f"{sensors} sensors: monitor {own:.0f} µs a sample, river {peer:.0f} µs, "
        f"{own / peer:.2f} times" + f" (target {TARGETS[sensors]})" * bool(TARGETS[sensors])
    )
    return not TARGETS[sensors] or own <= TARGETS[sensors] * peer


if __name__ == "__main__":
    held = [compare(sensors) for sensors in TARGETS]
    sys.exit(not all(held))
