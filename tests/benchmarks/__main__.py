"""Run every benchmark, or those named, each in a process of its own. Exits with 1 if any misses a target.

make bench
make bench ARGS="monitor daemon"
"""

import subprocess
import sys

BENCHMARKS = [
    "monitor",
    "daemon",
    "scale",
    "pipeline",
    "formats",
    "recordings",
    "learn",
    "history",
    "migration",
    "publish",
    "sizes",
    "papers.speed",
]

if __name__ == "__main__":
    missed = []
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=False).returncode:
            missed.append(name)
    sys.exit(f"Missed a target or failed: {', '.join(missed)}" if missed else 0)
