"""Kills the daemon 200 times while a plant fails and recovers: `python -m tests.soak.kills [KILLS]`.

It must always come back watching, and the subscriber must get every event, each `seq` with one content.
"""

import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.soak.site import OPTIONS, LivePlant
from tests.support.broker import Broker, wait_for
from tests.support.daemon import Daemon


def kill_at_some_moment(daemon, rng):
    """Returns the files whose save it cut short."""
    moment = rng.choice(["start", "any", "any", "journal", "model"])
    for left_over in daemon.state_dir.glob("*.new"):
        left_over.unlink()
    if moment == "start":
        daemon.spawn()
        time.sleep(rng.uniform(0, 0.5))
    else:
        daemon.start()
        assert daemon.client.request("status")["data"]["phase"] == "watching"
        time.sleep(rng.uniform(0, 0.8))
    if moment in ("journal", "model"):
        if moment == "model":
            daemon.process.terminate()  # which saves it
        saving, deadline = daemon.state_dir / f"{moment}.new", time.monotonic() + 1
        while not saving.exists() and time.monotonic() < deadline:
            pass
    assert daemon.stop(signal.SIGKILL) in (0, -signal.SIGKILL), daemon.log
    wait_for(lambda: daemon.client.availability[-1] == "offline", what="the last will")
    return [path.stem for path in daemon.state_dir.glob("*.new")]


def main(folder, kills):
    rng, cut_short = random.Random(0), Counter()
    with Broker(folder) as broker, Daemon(broker, folder, *OPTIONS) as daemon, LivePlant(broker) as live:
        client = daemon.client
        wait_for(lambda: client.status.get("phase") == "watching", 120)
        daemon.stop(signal.SIGKILL)
        for count in range(kills):
            (live.plant.fail if count % 8 < 3 else live.plant.repair)()
            cut_short.update(kill_at_some_moment(daemon, rng))
        live.expect_fault_found(daemon.start())
        wait_for(lambda: not client.request("status")["data"]["outbox"])
        assert "damaged" not in daemon.log
        assert "Traceback" not in daemon.log

    events = {}
    for event in client.events:
        assert events.setdefault(event["seq"], event) == event, "a seq was used twice"
    assert list(events) == list(range(1, len(events) + 1)), "an event was lost or came out of order"
    states = {}
    for event in events.values():
        before = states.get(event["id"])
        assert before is None if event["state"] == "raised" else before in ("raised", "updated"), event
        states[event["id"]] = event["state"]
    assert cut_short["model"], "no kill came during a save"
    print(f"{kills} kills, of which during a save: {dict(cut_short)}")
    print(f"{len(events)} events of {len(states)} incidents, none lost, in {len(client.events)} deliveries")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 200)
