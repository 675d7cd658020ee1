"""Hold `edgewatch replay` to the scoreboard's figures that it has reached.

    python -m tests.scoreboard.hold SCOREBOARD

Each figure must meet the scoreboard's target, or the bound in SHORT. Those leave room: processors round
differently, and one incident more or less changes the rest of a recording.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

SHORT = {
    "ideal": {"delay": 150, "exact": 0.9, "latency": 260},
    "plant": {"delay": 170},
    "house": {"false": 3.3, "found": 0.62, "named": 0.5},
    "water": {"named": 0.85},
    "batadal": {"false": 6, "busy": 0.18, "named": 0.28},
    "tep": {"false": 4.8, "found": 0.85, "delay": 28, "named": 0.66},
    "skab": {"false": 3.3, "found": 0.8, "delay": 100},
    "sites": {
        "false": 4.4,
        "busy": 0.11,
        "repeats": 1.22,
        "cleared": 0.9,
        "found": 0.76,
        "delay": 72,
        "named": 0.62,
    },
    "waterworks": {"busy": 0.07, "found": 0.6},
    "machines": {"repeats": 1.45, "cleared": 0.88, "found": 0.94, "named": 0.82},
    "wear": {"false": 0.8, "busy": 0.03, "repeats": 4.2, "held": 0.9, "found": 0.84, "named": 0.6},
    "mishaps": {"false": 0.32, "busy": 0.02},
}
FLAT_CHANGES = 8
LEFT_OUT = "wind_mast", "district_heating", "skid"  # of the choice of constants; they are reported apart too


def flat_changes(scoreboard):
    """The changes raised on the capture of a real flat."""
    capture = subprocess.run([sys.executable, f"{scoreboard}/flat.py"], capture_output=True, check=True)
    done = subprocess.run(
        ["edgewatch", "replay", "-", "--json"], input=capture.stdout, capture_output=True, check=True
    )
    events = map(json.loads, done.stdout.splitlines())
    return [event for event in events if (event["type"], event["state"]) == ("change", "raised")]


def main(scoreboard):
    sys.path.insert(0, scoreboard)
    import score

    held = []
    for suite, cases in score.SUITES.items():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            runs = list(pool.map(lambda case: (case, score.replay("edgewatch", case)), cases(0)))
        held.append(score.report(suite, score.figures(runs), score.TARGETS[suite] | SHORT.get(suite, {})))
        if out := [run for run in runs if run[0].name.startswith(LEFT_OUT)]:
            score.report(
                "  in view", score.figures(r for r in runs if not r[0].name.startswith(LEFT_OUT)), {}
            )
            score.report("  left out", score.figures(out), {})
    changes = len(flat_changes(scoreboard))
    print(f"flat       {changes} changes")
    return not (all(held) and changes <= FLAT_CHANGES)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
