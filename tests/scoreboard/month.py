"""Does the monitor keep its word? Thirty healthy days at one sample a second, with default settings.

    python -m tests.scoreboard.month [SEED]

Exits with 1 if it raises more than two alerts after day 3, or misses the fault that ends the run.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys

import numpy as np
from scipy.signal import lfilter

from edgewatch import Monitor

DAY, DAYS, SENSORS = 86400, 30, 12
FAULT = 3600  # samples for which one sensor then reads its own values of a week before


def plant(seed):
    """Sensors with inertia, curvature, slow errors of their own, glitches and rounding.

    They follow a daily cycle, work shifts, weather, and loads that vary over hours and over seconds.
    """
    rng, count = np.random.default_rng(seed), DAYS * DAY + FAULT
    day = 2 * np.pi * np.arange(count) / DAY

    def wander(seconds, columns):
        return lfilter(
            [np.sqrt(2 / seconds)], [1, 1 / seconds - 1], rng.normal(size=(count, columns)), axis=0
        )

    drivers = [np.sin(day), np.tanh(3 * np.sin(day + 1)), wander(100_000, 1), wander(3000, 2), wander(30, 2)]
    rows = np.column_stack(drivers) @ (rng.normal(size=(7, SENSORS)) * (rng.random((7, SENSORS)) < 0.45))
    rows += 0.2 * wander(5000, SENSORS) + 0.1 * wander(20, SENSORS)
    for k in range(0, SENSORS, 2):
        rate = 1 / rng.uniform(2, 200)
        rows[:, k] = lfilter([rate], [1, rate - 1], rows[:, k])
    rows[:, ::3] += 0.05 * rows[:, ::3] ** 2
    rows += 0.03 * rng.normal(size=rows.shape) + 30 * (rng.random(rows.shape) < 1e-5)
    rows[-FAULT:, 1] = rows[-FAULT - 7 * DAY : -7 * DAY, 1]
    return (rows + 50).round(2)


def main(seed=0):
    monitor, alerts = Monitor([f"s{k}" for k in range(SENSORS)]), []
    for time, row in enumerate(plant(int(seed))):
        for event in monitor.update(time, row):
            if event.state == "raised":
                alerts.append(event)
                print(f"day {time / DAY:.3f}: {event.summary}", flush=True)
        if time % (3 * DAY) == 0:
            print(f"day {time // DAY}: {monitor.phase}, expects {monitor.expected_false_alerts} a month")
    false = sum(3 * DAY <= event.time < DAYS * DAY for event in alerts)
    found = any(event.time >= DAYS * DAY and event.sensors[0].name == "s1" for event in alerts)
    print(f"{false} false alerts from day 3 to day {DAYS}; the fault was {'named' if found else 'missed'}")
    return false > 2 or not found


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
