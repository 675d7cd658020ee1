"""Many sensors in small machines that have nothing to do with each other."""

import numpy as np


def crowd(count, sensors, seed, tick=300, sizes=(1, 1, 1, 2, 5, 10, 20)):
    """Readings (count×sensors), and the number of each sensor's machine.

    A machine is a random tree. Each has its own inertia, and a third of them have a daily cycle.
    """
    rng, machine = np.random.default_rng(seed), []
    rows, inertia, cycle = (
        rng.standard_normal((count, sensors), np.float32),
        np.zeros(sensors),
        np.zeros(sensors),
    )
    while (first := len(machine)) < sensors:
        own = range(first, min(first + rng.choice(sizes), sensors))
        machine += [first] * len(own)
        inertia[own], cycle[own] = rng.choice([0, 0.5, 0.8, 0.95, 0.99]), rng.random() < 1 / 3
        for k in own[1:]:
            weight = rng.uniform(0.5, 0.9)
            rows[:, k] = weight * rows[:, rng.integers(first, k)] + np.sqrt(1 - weight**2) * rows[:, k]
    rows *= np.sqrt(1 - inertia**2)
    for t in range(1, count):
        rows[t] += inertia * rows[t - 1]
    angle = 2 * np.pi * np.arange(count)[:, None] * tick / 86400
    rows += cycle * np.sin(angle + rng.uniform(0, 2 * np.pi, sensors), dtype=np.float32)
    return rows.astype(float) * rng.uniform(0.1, 10, sensors) + rng.uniform(20, 500, sensors), np.array(
        machine
    )
