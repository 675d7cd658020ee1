"""Simulated sensors, and a way to play them to a monitor."""

import numpy as np

from edgewatch import Monitor

LEARN, TICK = 1000, 60.0


def inertial(shocks, memory):
    """Rows with unit variance that keep `memory` of their last value."""
    rows = shocks * np.sqrt(1 - memory**2)
    for t in range(1, len(rows)):
        rows[t] += memory * rows[t - 1]
    return rows


def plant(count, seed=0, clusters=3, size=4, noise=0.2):
    """Clusters of sensors that each follow one hidden driver. Sensors 0 to 3 are the first."""
    rng = np.random.default_rng(seed)
    drivers = inertial(rng.normal(size=(count, clusters)), 0.9).repeat(size, axis=1)
    return 20 + drivers + noise * rng.normal(size=drivers.shape)


def monitor_for(rows, learn=LEARN, tick=TICK, **options):
    return Monitor([f"s{k}" for k in range(rows.shape[1])], tick, learn, **options)


def play(rows, monitor=None, start=0, **options):
    """Each event with the row that caused it."""
    monitor = monitor or monitor_for(rows, **options)
    return [
        (t, event) for t, row in enumerate(rows, start) for event in monitor.update(t * monitor.tick, row)
    ]


def story(events):
    """The states and culprits of all events but updates."""
    return [(event.state, event.sensors[0].name) for _, event in events if event.state != "updated"]
