"""Saves a state on one machine and goes on from it on another. tests/soak/arm.sh runs both halves."""

import json
import platform
import sys
from contextlib import closing
from pathlib import Path

from edgewatch.pipeline import Pipeline
from edgewatch.state.store import Store
from tests.support.rig import SETTINGS
from tests.support.saved import interrupted_plant, save_state


def what_follows(folder):
    """The alerts as the plant is mended and fails again."""
    with closing(Store(folder)) as store:
        pipeline = store.load("model", Pipeline)
    pipeline.configure(SETTINGS)
    (plant, messages), events = interrupted_plant(), []
    for second in range(1, 600):
        (plant.repair if second < 400 else plant.fail)()
        events += [
            e for message in plant.messages(messages[-1].time + second) for e in pipeline.receive(message)
        ]
    return [[event.id, event.state, event.time, event.sensors[0].name] for event in events]


if __name__ == "__main__":
    half, folder = sys.argv[1], Path(sys.argv[2])
    if half == "save":
        save_state(folder)
        (folder / "expected.json").write_text(json.dumps(what_follows(folder)))
    else:
        expected = json.loads((folder / "expected.json").read_text())
        assert {"cleared", "raised"} <= {state for _, state, _, _ in expected}
        assert what_follows(folder) == expected
        released = Path(__file__).parents[1] / "state/format-1/incident"
        assert "cleared" in {state for _, state, _, _ in what_follows(released)}
        print(f"The state opens on {platform.machine()}, and gives the same {len(expected)} events")
