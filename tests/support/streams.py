"""Simulated streams of messages, and a pipeline that keeps what it makes of them."""

import heapq
from itertools import count, takewhile

import numpy as np

from edgewatch.ingest.message import Message
from edgewatch.pipeline import Pipeline
from edgewatch.settings import Settings

START = 1_700_000_000.0
HOUR, DAY = 3600, 86400


def every(gap, until, start=0.0):
    return list(takewhile(lambda time: time < until, (start + k * gap for k in count())))


def stream(topic, times, values=None):
    """Plain numbers at `times` after START. Without `values` they are noise."""
    if values is None:
        values = np.random.default_rng(list(topic.encode())).normal(20, 1, len(times))
    return [Message(START + t, topic, str(v).encode()) for t, v in zip(times, values, strict=True)]


def merge(*streams):
    return list(heapq.merge(*streams, key=lambda message: message.time))


class Run:
    """Learning never ends unless `learn_samples` says so, so that no change is raised."""

    def __init__(self, *streams, **settings):
        self.pipeline = Pipeline(Settings(**{"learn_samples": 10**9} | settings))
        self.pipeline.scheduler.on_sample = self._keep
        self.samples, self.events = [], []
        self.feed(*streams)

    def _keep(self, time, monitor, values):
        self.samples.append((time - START, dict(zip(monitor.names, values.tolist(), strict=True))))

    def feed(self, *streams):
        for message in merge(*streams):
            self.events += self.pipeline.receive(message)
        return self

    def until(self, time):
        self.events += self.pipeline.advance(START + time)
        return self

    def column(self, name):
        return np.array([values.get(name, np.nan) for _, values in self.samples])

    @property
    def snapshot(self):
        return self.pipeline.snapshot(self.pipeline.now)

    @property
    def sensors(self):
        return {view.name: view for view in self.snapshot.sensors if view.state != "set aside"}

    @property
    def ticks(self):
        return {group.name: group.tick for group in self.snapshot.groups}

    @property
    def story(self):
        return [(event.state, sorted(s.name for s in event.sensors)) for event in self.events]
