"""A sensor that slowly leaves its reference is reported, and the seasons are not."""

import copy
import re

import numpy as np
import pytest

from edgewatch import Monitor
from tests.detect.rig import inertial, play, story

TICK, DAY = 1800, 48
NAMES = ["speed", "flow", "power", "pressure", "outside_temp", "motor_temp"]


def pump(days, wear=0.0, seed=0):
    """From day 60 on, the power rises by the share `wear` a month."""
    rng, day = np.random.default_rng(seed), np.arange(days * DAY) / DAY
    season = np.sin(day / 365 * 2 * np.pi)
    speed = 0.65 + 0.04 * season + 0.1 * np.tanh(inertial(rng.normal(size=len(day)), 0.8))
    outside = 15 + 8 * season + 3 * inertial(rng.normal(size=len(day)), 0.95)
    power = 30 * speed**3 * (1 + wear * np.maximum(day - 60, 0) / 30)
    rows = np.column_stack([50 * speed, 80 * speed, power, 5 * speed**2, outside, outside + 30 * speed])
    return rows + rng.normal(size=rows.shape) * [0.05, 0.2, 0.05, 0.02, 0.1, 0.2]


@pytest.fixture(scope="module")
def worn():
    rows, monitor = pump(300, 0.01), Monitor(NAMES, TICK, 21 * DAY)
    return rows, monitor, play(rows[: 240 * DAY], monitor)


def test_the_seasons_are_not_wear():
    assert play(pump(365), Monitor(NAMES, TICK, 21 * DAY)) == []


def test_wear_is_one_incident_that_gives_its_size_and_rate(worn):
    rows, monitor, events = worn
    assert story(events) == [("raised", "power")]
    row, event = events[-1]
    assert event.sensors[0].kind == "wearing"
    said = re.match(r"power is (.+)% above what .+ calls? for, and rising by (.+)% a month\.", event.summary)
    assert float(said[1]) == pytest.approx((row / DAY - 60) / 30, rel=0.35)
    assert float(said[2]) == pytest.approx(1, rel=0.35)
    assert monitor.departures()[2] == pytest.approx(0.055 * rows[220 * DAY : 240 * DAY, 2].mean(), rel=0.25)


def test_accepting_renews_the_reference(worn):
    rows, monitor = worn[0].copy(), copy.deepcopy(worn[1])
    rows[240 * DAY :, 2] = 1.06 * pump(300)[240 * DAY :, 2]
    assert [event.state for event in monitor.accept(240 * DAY * TICK)] == ["accepted"]
    assert play(rows[240 * DAY :], monitor, start=240 * DAY) == []
    assert abs(monitor.departures()[2]) < 0.02 * rows[:, 2].mean()


def test_a_repair_clears_it_and_raises_nothing(worn):
    events = play(pump(300)[240 * DAY :], copy.deepcopy(worn[1]), start=240 * DAY)
    assert story(events) == [("cleared", "power")]


def test_a_sudden_fault_of_the_worn_sensor_is_another_incident(worn):
    rows = worn[0][240 * DAY : 242 * DAY].copy()
    rows[DAY:, 2] += 3
    assert story(play(rows, copy.deepcopy(worn[1]), start=240 * DAY)) == [("raised", "power")]
