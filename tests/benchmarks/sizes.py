"""CPU time of `graph`, and of saving and loading a model, at a usual size and ten times it.

    python -m tests.benchmarks.sizes

Exits with 1 if a cost grows by more than GROWTH times what its job does.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edgewatch.ingest.recordings import open_recording
from edgewatch.pipeline import Pipeline
from edgewatch.replay import replay
from edgewatch.settings import Settings
from edgewatch.state.store import Store
from tests.benchmarks.pipeline import command, cpu
from tests.benchmarks.publish import write_readings
from tests.benchmarks.usage import GROWTH


def graph(path, sensors, rows):
    """Seconds for each cell, of the tree and of a graph with twice its edges. Start-up is included."""
    write_readings(path, sensors, rows)
    tree, dense = (
        min(command("-m", "edgewatch", "graph", str(path), *options) for _ in range(3))
        for options in ([], ["--edges", str(2 * sensors)])
    )
    print(f"graph of {sensors} sensors x {rows} rows: tree {tree:.2f} s, twice its edges {dense:.2f} s")
    return np.array([tree, dense]) / (sensors * rows)


def state(path, sensors):
    """Seconds for each byte, of saving and of loading."""
    write_readings(path, sensors, 600)
    pipeline = Pipeline(Settings(learn_samples=500))
    with open_recording(path) as recording:
        list(replay(recording, pipeline))
    with closing(Store(path.with_name("state"))) as store:
        costs = cpu(lambda: store.save("model", pipeline), lambda: store.load("model", Pipeline))
        assert store.load("model", Pipeline).scheduler.samples == 600
        size = store.path("model").stat().st_size
    print(f"model of {sensors} sensors, {size / 2**20:.1f} MiB: save {costs[0]:.3f} s, load {costs[1]:.3f} s")
    return costs / size


def main():
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        usual, *large = (graph(path, *size) for size in ((100, 5000), (100, 50_000), (1000, 5000)))
        growth = [*(costs / usual for costs in large), state(path, 1000) / state(path, 100)]
    sys.exit(bool(np.max(growth) > GROWTH))


if __name__ == "__main__":
    main()
