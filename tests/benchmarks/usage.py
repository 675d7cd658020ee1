"""The CPU time and peak memory of a process, and whether they grow faster than its job."""

import os
import subprocess
import sys
from typing import NamedTuple

GROWTH = 2.0  # times the job's own growth; leaves room for the processor's caches and for noise
# A child's own rusage starts at its parent's peak, so the child reports its status as it ends.
REPORT = """import atexit, sys, time
atexit.register(lambda: print("CPU:", time.process_time(), *open("/proc/self/status"), file=sys.stderr))
"""


class Usage(NamedTuple):
    seconds: float
    mib: float
    output: str = ""

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mib:.0f} MiB"


def python(code, *arguments, env=None, **options):
    """Run `code` in a process of its own, on one BLAS thread. Start-up is included."""
    done = subprocess.run(
        [sys.executable, "-c", REPORT + code, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | (env or {}),
        check=False,
        **options,
    )
    assert done.returncode == 0, done.stderr
    seconds, kib = (done.stderr.rpartition(label)[2].split()[0] for label in ("CPU:", "VmHWM:"))
    return Usage(float(seconds), int(kib) / 1024, done.stdout)


def edgewatch(*arguments):
    return python("import edgewatch.__main__", *arguments)


def outgrows(small, large, job=10):
    """Whether time or memory grew too much, for a job that is `job` times as large."""
    return large.seconds > GROWTH * job * small.seconds or large.mib > job * small.mib


def finish(grown):
    sys.exit(f"Grows faster than its job: {', '.join(grown)}" if grown else 0)
