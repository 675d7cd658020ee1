"""What each part of the detector earns: the scoreboard's figures with one part taken out at a time.

    python -m tests.scoreboard.ablation SCOREBOARD [PART ...]

It runs the monitor itself, on the first rows of some of the recordings of seed 0.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
from contextlib import nullcontext
from dataclasses import replace
from multiprocessing import Pool
from unittest.mock import patch

from edgewatch import Monitor
from edgewatch.detect.evidence import CHANNELS
from edgewatch.detect.incidents import blame
from edgewatch.detect.tuning import TUNING

ROWS = 16_000
CHOSEN = {
    "sites": lambda case: case.name.endswith("-0"),
    "plant": lambda case: case.name in [f"rewire-{k}" for k in range(10)],
}
FIGURES = ["false", "busy", "found", "delay", "named", "exact", "latency"]


def muted(*names):
    pairs = zip(CHANNELS, TUNING.thresholds, strict=True)
    return replace(TUNING, thresholds=tuple(1e6 if check.name in names else k for (check, _), k in pairs))


# A part's suite, and the tuning or the (module, name, replacement) that takes it out.
PARTS = {
    "nothing": ("sites", TUNING),
    "local regressions": ("sites", replace(TUNING, reach=1e-3, extrapolation=0.0)),
    "leverage": ("sites", replace(TUNING, leverage=1e-3, extrapolation=0.0)),
    "hours": ("sites", replace(TUNING, habit=1e30)),
    "straying": ("sites", replace(TUNING, straying=0.0)),
    "kurtosis": ("sites", replace(TUNING, tail=0.0)),
    "second opinion": ("sites", (blame, "blame", lambda detector, sensors: detector.score[sensors])),
    **{name: ("sites", muted(name)) for name in ("level", "misfit", "noise", "activity", "shift", "stuck")},
    "nothing in plant": ("plant", TUNING),
    "pairs": ("plant", muted("pairs")),
    "forest": ("plant", replace(TUNING, head_start=0.0)),
    "FOLk-DGM": ("plant", replace(TUNING, nomination=0.0)),  # then every pair is tested
}


def shortened(case):
    faults = tuple(fault for fault in case.faults if fault.end <= ROWS)
    rows = min([ROWS, *(fault.onset for fault in case.faults if fault.end > ROWS)])
    return replace(case, rows=case.rows[:rows], faults=faults)


def play(part, case):
    import score

    change, column, events = PARTS[part][1], case.columns.index, []
    patched = isinstance(change, tuple)
    monitor = Monitor(list(case.columns), case.period, case.learn, tuning=TUNING if patched else change)
    with patch.object(*change) if patched else nullcontext():
        for row, values in enumerate(case.rows):
            for event in monitor.update(score.EPOCH + row * case.period, values):
                changed = frozenset(frozenset((column(edge.a), column(edge.b))) for edge in event.edges)
                events.append(score.Event(row, event.id, event.state, column(event.sensors[0].name), changed))
    return case, events


def main(scoreboard, *parts):
    sys.path.insert(0, scoreboard)
    import score

    cases = {suite: list(map(shortened, filter(CHOSEN[suite], score.SUITES[suite](0)))) for suite in CHOSEN}
    with Pool() as pool:
        for part in parts or PARTS:
            figures = score.figures(pool.starmap(play, [(part, case) for case in cases[PARTS[part][0]]], 1))
            cells = (f"{key} {figures[key]:.3g}" for key in FIGURES if key in figures)
            print(f"without {part:20}", ", ".join(cells), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
