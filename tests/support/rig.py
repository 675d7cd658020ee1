"""The real daemon on a real broker, turned by hand on a clock that the test moves."""

import time
from dataclasses import replace

from edgewatch.demo.plant import Plant
from edgewatch.service.clock import Clock
from edgewatch.service.daemon import Daemon
from edgewatch.settings import Settings
from tests.support.broker import free_port
from tests.support.daemon import Subscriber, fetch

START = 1_800_000_000.25
LEARN = 600
SETTINGS = Settings(name="test", tick=1.0, learn_samples=LEARN, false_alerts_per_month=0.01)


def involves_culprit(event):
    """Which end of the broken relationship comes first is for the detector's tests to judge."""
    return event["type"] == "change" and Plant.culprit in event["summary"]


class Rig:
    """A plant that reports once a second, the daemon, and a subscriber."""

    def __init__(self, broker, folder, login=(None, None), /, **settings):
        self.wall, self.monotonic = START, 1000.0
        self.plant = Plant(3)
        self.sent = []
        self.port = free_port()
        mine = {"broker": broker.url, "state_dir": folder / "state", "listen": f"127.0.0.1:{self.port}"}
        self.settings = replace(SETTINGS, **mine | settings)
        self.client = Subscriber(broker, self.settings.name, username=login[0], password=login[1])
        self.daemon = None

    def start(self, connect=True):
        self.daemon = Daemon(self.settings, Clock(lambda: self.wall, lambda: self.monotonic))
        if connect:
            before = self.client.availability.count("online")
            self.until(lambda: self.client.availability.count("online") > before)
            self.request("status")
        return self

    def stop(self):
        self.daemon.close()

    def crash(self):
        """End the daemon as an exception would, without its last save."""
        self.daemon.__exit__(RuntimeError, RuntimeError(), None)

    @property
    def pipeline(self):
        return self.daemon.state.pipeline

    @property
    def outbox(self):
        return self.daemon.state.journal.outbox

    def until(self, condition, timeout=30):
        """Turn the loop, with the clock standing still, until `condition` is true. Returns its value."""
        deadline = time.monotonic() + timeout
        while True:
            self.daemon.turn()
            if value := condition():
                return value
            assert time.monotonic() < deadline, "timed out"
            self.daemon.connection.wait(0.002)

    def idle(self, seconds, step=1):
        for _ in range(seconds // step):
            self.wall, self.monotonic = self.wall + step, self.monotonic + step
            self.daemon.turn()

    def send(self, messages):
        expected = self.pipeline.messages + len(messages)
        self.sent += messages
        for message in messages:
            self.client.publish(message.topic, message.payload)
        self.until(lambda: self.pipeline.messages >= expected)

    def feed(self, seconds):
        for _ in range(seconds):
            self.idle(1)
            self.send(self.plant.messages(self.wall))

    def learn(self):
        self.feed(LEARN + 20)
        assert self.pipeline.phase == "watching"
        return self

    def feed_until(self, condition):
        for _ in range(1000):
            if value := condition():
                return value
            self.feed(1)
        raise AssertionError("it did not happen within 1,000 samples")

    def fault(self):
        """Break the plant, and return the incident that involves the culprit."""
        self.plant.fail()
        return self.feed_until(lambda: [e for e in self.pipeline.incidents if involves_culprit(e.to_json())])[
            0
        ]

    def events(self):
        """What the subscriber has, once the outbox is empty."""
        self.until(lambda: not self.outbox)
        self.request("status")
        return self.client.events

    def request(self, command, **arguments):
        return self.client.request(command, self.until, **arguments)

    def status(self):
        return self.request("status")["data"]

    def get(self, path):
        return fetch(self.port, path)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.daemon:
            self.daemon.close()
        self.client.close()
