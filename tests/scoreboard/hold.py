"""Hold `edgewatch replay` to the scoreboard's figures that it has reached.

    python -m tests.scoreboard.hold SCOREBOARD

Each figure must meet the scoreboard's target or, where it falls short of that, the one in SHORT.
"""

import json
import subprocess
import sys

SHORT = {
    "house": {"found": 0.61, "named": 0.54},
    "water": {"false": 4.69},
    "batadal": {"named": 0.41},
    "tep": {"false": 2.49, "delay": 21},
    "skab": {"found": 0.74, "delay": 78},
    "sites": {
        "false": 3.78,
        "busy": 0.0793,
        "repeats": 1.31,
        "cleared": 0.87,
        "found": 0.73,
        "delay": 90,
        "named": 0.61,
    },
    "machines": {"busy": 0.024, "repeats": 3.15, "held": 0.52, "cleared": 0.09, "delay": 249},
}
NOT_HELD = {"wear"}  # the detector has no check for it
FLAT_CHANGES = 6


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
        if suite not in NOT_HELD
    ]
    pair = ["flat/kitchen/humidity", "flat/bathroom/humidity"]
    healthy, swapped = flat_changes(scoreboard), flat_changes(scoreboard, "--swap", *pair)
    first = next((event for event in swapped if event not in healthy), None)
    print(f"flat     {len(healthy)} changes; after the swap: {first and first['summary']}")
    return not (all(held) and len(healthy) <= FLAT_CHANGES and first and first["sensors"][0]["name"] in pair)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
