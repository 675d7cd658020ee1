"""The first start after an upgrade from 0.1.0, which is taken from the git history, and the start after it.

    python -m tests.benchmarks.migration

Exits with 1 if the cost grows faster than the old file, whose size goes with the square of the sensors.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.learn import write_table
from tests.benchmarks.usage import Usage, finish, outgrows, python
from tests.state.test_migration import RELEASE, SAVE_TABLE, format_of
from tests.support.broker import Broker, wait_for
from tests.support.daemon import Daemon

ROWS, LEARN = 1200, 1000


def start(daemon, sensors):
    """Until it answers as watching. It is then stopped, which saves the model."""
    daemon.start()
    status = daemon.client.request("status", lambda ready: wait_for(ready, 120))["data"]
    assert (status["phase"], status["sensors"]) == ("watching", sensors), daemon.log
    usage = Usage(daemon.cpu, daemon.peak_mib)
    assert daemon.stop() == 0
    return usage


def upgrade(broker, folder, sensors):
    daemon = Daemon(broker, folder, "--learn-samples", LEARN, name=f"site{sensors}")
    write_table(table := folder / "table.csv", sensors, ROWS)
    python(SAVE_TABLE, table, daemon.state_dir, LEARN, env={"PYTHONPATH": str(folder / "agent")})
    model = daemon.state_dir / "model.state"
    assert format_of(model) == 1
    old = model.stat().st_size / 2**20
    try:
        first = start(daemon, sensors)
        assert format_of(model) > 1
        second = start(daemon, sensors)
    finally:
        daemon.__exit__()
    new = model.stat().st_size / 2**20
    print(f"{sensors:,} sensors, from {old:.1f} MiB to {new:.1f} MiB: first start {first}; the next {second}")
    return first, old


def main():
    with TemporaryDirectory() as scratch, Broker(folder := Path(scratch)) as broker:
        archive = subprocess.check_output(["git", "archive", RELEASE, "agent"], cwd=Path(__file__).parents[2])
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        (small, small_file), (large, large_file) = (upgrade(broker, folder, size) for size in (100, 1000))
    finish(["the migration"] * outgrows(small, large, large_file / small_file))


if __name__ == "__main__":
    main()
