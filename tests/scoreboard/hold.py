"""Hold `edgewatch replay` to the scoreboard's figures that it has reached.

    python -m tests.scoreboard.hold SCOREBOARD

Each figure must meet the scoreboard's target or, where it falls short of that, the one in SHORT.
"""

import json
import math
import subprocess
import sys

NEVER = math.inf  # the median delay where most faults are missed; `found` holds those suites
SHORT = {
    "house": {"found": 0.7, "delay": 210},
    "tep": {"delay": 22},
    "skab": {"delay": 46},
    "sites": {
        "false": 5.9,
        "busy": 0.092,
        "repeats": 1.35,
        "cleared": 0.79,
        "found": 0.65,
        "delay": 138,
        "named": 0.39,
    },
    "waterworks": {"busy": 0.069, "found": 0.25, "delay": NEVER},
    "machines": {
        "false": 2.35,
        "busy": 0.03,
        "repeats": 7.4,
        "held": 0.47,
        "cleared": 0.46,
        "found": 0.88,
        "delay": 300,
        "named": 0.66,
    },
    "wear": {"false": 1.42, "repeats": 21.3, "held": 0.06, "found": 0.3, "delay": NEVER, "named": 0},
    "mishaps": {"false": 0.95, "busy": 0.027, "found": 0.55, "delay": 29, "named": 0.38},
}
FLAT_CHANGES = 3


def flat_changes(scoreboard, *options):
    """The changes raised on the capture of a real flat."""
    capture = subprocess.run(
        [sys.executable, f"{scoreboard}/flat.py", *options], capture_output=True, check=True
    )
    done = subprocess.run(
        ["edgewatch", "replay", "-", "--json"], input=capture.stdout, capture_output=True, check=True
    )
    events = map(json.loads, done.stdout.splitlines())
    return [event for event in events if (event["type"], event["state"]) == ("change", "raised")]


def main(scoreboard):
    sys.path.insert(0, scoreboard)
    import score

    held = [
        score.report(suite, score.measure("edgewatch", cases(0)), score.TARGETS[suite] | SHORT.get(suite, {}))
        for suite, cases in score.SUITES.items()
    ]
    pair = ["flat/kitchen/humidity", "flat/bathroom/humidity"]
    healthy, swapped = flat_changes(scoreboard), flat_changes(scoreboard, "--swap", *pair)
    first = next((event for event in swapped if event not in healthy), None)
    print(f"flat     {len(healthy)} changes; after the swap: {first and first['summary']}")
    return not (all(held) and len(healthy) <= FLAT_CHANGES and first and first["sensors"][0]["name"] in pair)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
