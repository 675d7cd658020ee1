"""Many sensors in small machines that have nothing to do with each other."""

import numpy as np

SIZES = 1, 1, 1, 2, 5, 10, 20
INERTIAS = 0, 0.5, 0.8, 0.95, 0.99, 0.999


def crowd(count, sensors, seed, tick=300):
    """Readings (count×sensors), and the number of each sensor's machine.

    A machine is a random tree with an inertia of its own. A third have a daily cycle, and a fifth are smooth.
    """
    rng, machine = np.random.default_rng(seed), []
    rows, (inertia, cycle, smooth) = rng.standard_normal((count, sensors), np.float32), np.zeros((3, sensors))
    while (first := len(machine)) < sensors:
        own = range(first, min(first + rng.choice(SIZES), sensors))
        machine += [first] * len(own)
        inertia[own], cycle[own], smooth[own] = rng.choice(INERTIAS), rng.random() < 1 / 3, rng.random() < 0.2
        for k in own[1:]:
            weight = rng.uniform(0.5, 0.9)
            rows[:, k] = weight * rows[:, rng.integers(first, k)] + np.sqrt(1 - weight**2) * rows[:, k]
    rows[1:] *= np.sqrt(1 - inertia**2)
    for t in range(1, count):
        rows[t] += inertia * rows[t - 1]
    for t in range(1, count):
        rows[t] += 0.8 * smooth * (rows[t - 1] - rows[t])
    angle = 2 * np.pi * np.arange(count)[:, None] * tick / 86400
    rows += cycle * np.sin(angle + rng.uniform(0, 2 * np.pi, sensors), dtype=np.float32)
    return rows * rng.uniform(0.1, 10, sensors) + rng.uniform(20, 500, sensors), np.array(machine)
