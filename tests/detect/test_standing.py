"""An incident stands until its fault is repaired or a person accepts it, and blinds nothing meanwhile."""

import numpy as np
import pytest

from tests.detect.rig import TICK, inertial, monitor_for, plant, play, story

DAY = 144  # rows of ten minutes


def solar(days, seed=0):
    """The light and three strings, which all read zero at night."""
    rng = np.random.default_rng(seed)
    sun = np.maximum(np.sin(np.arange(days * DAY) / DAY * 2 * np.pi), 0).round(9)
    sun *= 0.7 + 0.2 * np.tanh(inertial(rng.normal(size=len(sun)), 0.9))
    return 10 * sun[:, None] * (1 + 0.005 * rng.normal(size=(len(sun), 4)))


@pytest.mark.parametrize("seed", range(2))
def test_a_fault_that_shows_only_by_day_is_one_incident_until_its_repair(seed):
    rows = solar(42, seed)
    rows[20 * DAY + 30 : 38 * DAY + 100, 2] *= 0.85
    events = play(rows, learn=14 * DAY, tick=600)
    assert story(events) == [("raised", "s2"), ("cleared", "s2")]
    assert 39 * DAY < events[-1][0] < 41.5 * DAY


def test_a_weekend_in_which_a_stand_in_learns_does_not_spoil_the_old_baseline():
    rows = solar(49)
    rows[np.arange(len(rows)) // DAY % 7 >= 5] = 0
    rows[17 * DAY + 20 : 43 * DAY, 2] *= 0.8
    assert story(play(rows, learn=14 * DAY, tick=600)) == [("raised", "s2"), ("cleared", "s2")]


@pytest.mark.parametrize("tick", [1, 3600])
@pytest.mark.parametrize("fault", ["offset", "stuck"])
def test_time_accepts_nothing_and_a_late_repair_clears(fault, tick):
    rows = plant(5400)
    rows[1200:5000, 1] = rows[1200:5000, 1] + 3 if fault == "offset" else 20.5
    events = play(rows, tick=tick)
    assert story(events) == [("raised", "s1"), ("cleared", "s1")]
    assert 5000 < events[-1][0] < 5300


def test_a_second_fault_of_the_same_sensor_shows_while_the_first_stands():
    rows = plant(3800)
    rows[1200:, 1] += 3
    rows[3400:3500, 1] += 3
    monitor = monitor_for(rows)
    events = play(rows, monitor)
    assert story(events) == [("raised", "s1"), ("raised", "s1"), ("cleared", "s1")]
    assert [event.id for event in monitor.incidents] == [events[0][1].id]
    assert len(monitor.scores()) == len(monitor.expected()) == len(monitor.watched) == 12


def test_a_dozen_standing_incidents_blind_nothing():
    rows = plant(7600, clusters=12)
    for k in range(12):
        rows[1200 + 400 * k :, 4 * k] += 3
    rows[7500:, 1] -= 3
    monitor = monitor_for(rows)
    assert story(play(rows, monitor)) == [("raised", f"s{k}") for k in (*range(0, 48, 4), 1)]
    assert monitor.watched.all()


def test_accepting_a_standing_incident_needs_no_new_learning():
    rows = plant(3200)
    rows[1200:3100, 1] += 3
    monitor = monitor_for(rows)
    play(rows[:3000], monitor)
    assert [event.state for event in monitor.accept(3000 * TICK)] == ["accepted"]
    assert monitor.watched.all()
    events = play(rows[3000:], monitor, start=3000)
    assert story(events) == [("raised", "s1")]
    assert 3100 <= events[0][0] < 3110


def test_a_brief_fault_that_returns_each_day_alerts_twice_and_not_daily():
    rows = plant(2800)
    for day in range(9, 16):
        rows[day * DAY : day * DAY + 12, 1] += 3
    assert story(play(rows, tick=600)) == [("raised", "s1"), ("cleared", "s1")] * 2
