"""The scoreboard's machines alone, and each hidden among 1,000 unrelated sensors.

    python -m tests.scoreboard.crowded SCOREBOARD [SUITE [SEED]]

The columns are shuffled, and no name tells which machine a sensor belongs to. A run ends with the first alert
on the machine's last fault. Exits with 1 if the crowd costs more than LOSS of the faults found or named.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import zlib
from multiprocessing import Pool

import numpy as np

from edgewatch import Monitor
from tests.support.crowd import crowd

OTHERS, LOSS = 1000, 0.05


def play(case, others):
    """The case, its events, and the alerts that blame the others. Those find none of its faults."""
    import score

    seed, own = zlib.crc32(case.name.encode()), len(case.columns)
    rows = case.rows[: case.faults[-1].end]
    rows = np.hstack((rows, crowd(len(rows), others, seed, case.period)[0]))
    order = np.random.default_rng(seed).permutation(own + others).tolist()
    names = [f"{k}/{case.columns[k] if k < own else 'value'}" for k in order]
    monitor, events, strays = Monitor(names, case.period, case.learn), [], 0
    for row, values in enumerate(rows):
        for event in monitor.update(score.EPOCH + row * case.period, values[order]):
            suspect = int(event.sensors[0].name.partition("/")[0])
            strays += suspect >= own and event.state == "raised"
            events += [score.Event(row, event.id, event.state, suspect)] * (suspect < own)
        if events and events[-1].state == "raised" and events[-1].row >= case.faults[-1].onset:
            break
    return case, events, strays, row - case.learn


def main(scoreboard, suite="machines", seed="0"):
    sys.path.insert(0, scoreboard)
    import score

    cases, shares = [case for case in score.SUITES[suite](int(seed)) if case.faults], []
    with Pool() as pool:
        for others in 0, OTHERS:
            runs = pool.starmap(play, [(case, others) for case in cases], 1)
            figures = score.figures(run[:2] for run in runs)
            strays, rows = np.sum([run[2:] for run in runs], 0)
            print(
                f"among {others}: found {figures['found']:.3f}, named {figures['named']:.3f}, "
                f"delay {figures['delay']:.0f}; {strays} alerts on the others in {rows} rows",
                flush=True,
            )
            shares.append(np.array([figures["found"], figures["named"]]))
    return bool((shares[0] - shares[1]).max() > LOSS)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
