"""CPU time that the pipeline adds around the monitor, and of `scan` and the command's start.

    python -m tests.benchmarks.pipeline

Exits with 1 if a table's replay takes more than REPLAY times the monitor alone, if its memory grows with
the rows, or if `--help` takes more than START_UP times the import of NumPy.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import orjson

from edgewatch.detect.monitor import Monitor
from edgewatch.ingest.census import Census
from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.recordings import open_recording
from edgewatch.pipeline import Pipeline
from edgewatch.replay import replay
from edgewatch.settings import Settings

START, ROWS, LEARN = 1_780_000_000, 3000, 500
REPLAY, START_UP, MEMORY_GROWTH = 1.3, 2.5, 1.05


def cpu(*works):
    """Seconds for each, the best of five rounds in turn."""

    def once(work):
        start = time.process_time()
        work()
        return time.process_time() - start

    return np.min([[once(work) for work in works] for _ in range(5)], axis=0)


def command(*arguments):
    """CPU seconds of a Python process."""
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime


def peak_mib(*arguments):
    """Peak memory of an edgewatch command, by its own account: a child's rusage starts at its parent's."""
    code = "import atexit; atexit.register(lambda: print(*open('/proc/self/status')))"
    code += "; import edgewatch.__main__"
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    return int(done.stdout.split("VmHWM:")[1].split()[0]) / 1024


def write_table(path, rows, sensors, holes):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, sensors)).cumsum(1).round(3)
    values[rng.random(values.shape) < holes] = np.nan
    with path.open("w") as file:
        print("time", *(f"s{k}" for k in range(sensors)), sep=",", file=file)
        for k, row in enumerate(values):
            print(",".join(map(str, [START + k, *row.tolist()])).replace("nan", ""), file=file)
    return values


def table(path, sensors, holes):
    values = write_table(path, ROWS, sensors, holes)

    def alone():
        monitor = Monitor([f"s{k}" for k in range(sensors)], 1.0, LEARN)
        for k, row in enumerate(values):
            monitor.update(START + k, row)

    def reading():
        with open_recording(path) as recording:
            for _ in recording:
                pass

    def replayed():
        with open_recording(path) as recording:
            list(replay(recording, Pipeline(Settings(learn_samples=LEARN))))

    base, read, whole = 1e6 * cpu(alone, reading, replayed) / ROWS
    print(
        f"table of {sensors} sensors, {holes:.0%} holes: monitor {base:.0f} µs a row, reading {read:.0f} µs, "
        f"replay {whole:.0f} µs, {whole / base:.2f} times"
    )
    return whole <= REPLAY * base


def stream(devices):
    """Five fields a message, and 50 messages of each device in a tick, so that the monitor hardly counts."""
    values = np.random.default_rng(0).normal(size=(50_000, 5)).round(3).tolist()
    messages = [
        Message(
            START + k / devices / 50,
            f"plant/{k % devices}",
            orjson.dumps(dict(zip("abcde", row, strict=True))),
        )
        for k, row in enumerate(values)
    ]
    pipeline, reader, census = Pipeline(Settings(tick=1)), PayloadReader(), Census(Settings())

    def feed(receive):
        return lambda: [None for message in messages if receive(message)]

    read, whole, scan = 1e6 * cpu(*map(feed, (reader.read, pipeline.receive, census.receive))) / len(messages)
    print(
        f"{5 * devices} sensors: reader {read:.1f} µs a message, pipeline {whole:.1f} µs, scan {scan:.1f} µs"
    )


def main():
    numpy, help_ = (
        min(command(*arguments) for _ in range(5))
        for arguments in (["-c", "import numpy"], ["-m", "edgewatch", "--help"])
    )
    print(f"--help: {1e3 * help_:.0f} ms, {help_ / numpy:.2f} times the import of NumPy")
    held = [help_ <= START_UP * numpy]
    with tempfile.TemporaryDirectory() as folder:
        path, peaks = Path(folder, "table.csv"), []
        for rows in (ROWS, 10 * ROWS):
            write_table(path, rows, 8, 0)
            peaks.append(peak_mib("replay", str(path)))
        print(f"replay's peak memory: {peaks[0]:.1f} MiB, and {peaks[1]:.1f} MiB at ten times the rows")
        held.append(peaks[1] <= MEMORY_GROWTH * peaks[0])
        held += [table(path, sensors, holes) for sensors, holes in ((8, 0), (40, 0), (40, 0.02), (200, 0))]
    stream(20)
    stream(200)
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
