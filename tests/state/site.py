"""The simulated site of the saved states in `format-1/`. It runs on every release."""

import numpy as np

from edgewatch.demo.plant import Plant
from edgewatch.ingest.message import Message
from edgewatch.settings import GroupSettings, Settings

START, TICK = 1_800_000_000.25, 300
AGE, LATE_AT = 20_000, 18_000  # samples of the aged model, and before its late sensor came
YOUNG, LEARN = 400, 1000  # samples of the model that is still learning, and that it needs
LATE, FOLLOWED = "plant/pump/spare_pressure", "plant/pump/pressure"

AGED = Settings(name="test", false_alerts_per_month=0.01)
LEARNING = Settings(name="test", false_alerts_per_month=0.01, learn_samples=LEARN)
OPERATED = {"groups": {"yard": GroupSettings(("yard/*",))}, "rename": {"yard/t1": "yard/temperature"}}


class Site:
    """The demo's plant, and a second pressure gauge that may be fitted later."""

    def __init__(self, seed, samples=0, late=False):
        self.plant, self.samples, self.late, self.offset = Plant(seed), samples, late, 0.0
        self._random = np.random.default_rng(seed)

    @property
    def time(self):
        return START + TICK * self.samples

    def feed(self, pipeline, samples):
        events = []
        for _ in range(samples):
            readings = dict(zip(self.plant.names, self.plant.step().tolist(), strict=True))
            if self.late:
                readings[LATE] = readings[FOLLOWED] + self._random.normal(0.3 + self.offset, 0.03)
            for name, value in readings.items():
                events += pipeline.receive(Message(self.time, name, b"%.3f" % value))
            self.samples += 1
        return events


def yard(time, second, gate=True):
    """Two more sensors, for a group of their own."""
    topics = ["yard/t1", "yard/gate_angle"] if gate else ["yard/t1"]
    noise = np.random.default_rng(second).normal(10, 1, 2)
    return [Message(time, topic, b"%.2f" % value) for topic, value in zip(topics, noise, strict=False)]
