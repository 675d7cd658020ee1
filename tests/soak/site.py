"""The demo's plant, publishing in real time from a thread."""

import threading
import time

from edgewatch.demo.plant import Plant
from tests.support.broker import wait_for
from tests.support.load import packet, publisher
from tests.support.rig import involves_culprit

TICK = 0.01  # seconds
# A young model would raise a false alert every minute at this tick, and hide those under test.
OPTIONS = ("--tick", TICK, "--learn-samples", 1000, "--false-alerts-per-month", 0.01)


class LivePlant:
    def __init__(self, broker):
        self.plant = Plant(2)
        self._link, self._stop = publisher(broker), threading.Event()
        self._thread = threading.Thread(target=self._publish, daemon=True)

    def _publish(self):
        while not self._stop.wait(TICK - time.monotonic() % TICK):
            self._link.sendall(b"".join(packet(m.topic, m.payload) for m in self.plant.messages(0.0)))

    def expect_fault_found(self, daemon):
        """Once the agent is calm, break the plant and wait for a new alert that involves the culprit."""
        client = daemon.client
        self.plant.repair()
        wait_for(
            lambda: not any(map(involves_culprit, client.request("status")["data"]["incidents"])), 60, "calm"
        )
        seen = len(client.events)
        self.plant.fail()
        wait_for(
            lambda: any(involves_culprit(e) and e["state"] != "cleared" for e in client.events[seen:]),
            60,
            "the alert",
        )
        self.plant.repair()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self._link.close()
