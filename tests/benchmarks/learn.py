"""`edgewatch learn` on five-minute rows of 100 sensors, beside the monitor alone on the same rows.

python -m tests.benchmarks.learn [DAYS]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

for library in ("OPENBLAS", "OMP", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

import numpy as np  # noqa: E402

from edgewatch import Monitor  # noqa: E402

SENSORS, TICK, START = 100, 300, 1_700_000_000
NAMES = [f"s{k}" for k in range(SENSORS)]
MOST_TIME, MOST_MEMORY = 1.5, 1.1  # times the monitor's, and times that for a tenth of the rows


def days(count):
    """Each day's times and rows: twenty machines of five sensors."""
    rng, loads = np.random.default_rng(0), np.zeros(SENSORS // 5)
    gains = rng.uniform(1, 3, SENSORS)
    for day in range(count):
        rows = []
        for _ in range(86400 // TICK):
            loads = 0.9 * loads + rng.normal(size=len(loads))
            rows.append(50 + gains * loads.repeat(5) + rng.normal(0, 0.5, SENSORS))
        yield START + 86400 * day + TICK * np.arange(len(rows)), np.round(rows, 3)


def learn(count):
    """The command's CPU seconds and peak MiB."""
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "export.csv")).open("w") as file:
            print("time", *NAMES, sep=",", file=file)
            for times, rows in days(count):
                np.savetxt(file, np.column_stack([times, rows]), "%.12g", ",")
        command = [
            sys.executable,
            "-m",
            "edgewatch",
            "learn",
            str(path),
            "--state-dir",
            folder,
            "--seconds",
            "0",
        ]
        _, status, used = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def monitor_alone(count):
    monitor, spent = Monitor(NAMES, TICK), 0.0
    for times, rows in days(count):
        started = time.process_time()
        for moment, row in zip(times.tolist(), rows, strict=True):
            monitor.update(moment, row)
        spent += time.process_time() - started
    return spent


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 365
    (_, small), (spent, large), alone = learn(count // 10), learn(count), monitor_alone(count)
    print(f"{count} days: learn {spent:.1f} s, the monitor {alone:.1f} s, {spent / alone:.2f} times that")
    print(f"Peak memory: {large:.0f} MiB, and {small:.0f} MiB for a tenth of the rows")
    sys.exit(spent > MOST_TIME * alone or large > MOST_MEMORY * small)


if __name__ == "__main__":
    main()
