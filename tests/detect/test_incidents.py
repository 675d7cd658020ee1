"""One fault is one incident, from its alert until it clears or is accepted."""

import copy
import dataclasses

import numpy as np
import pytest

from edgewatch.demo.plant import Plant
from edgewatch.detect.incidents.sudden import MOST
from tests.detect.rig import LEARN, TICK, inertial, monitor_for, plant, play, story


def test_an_incident_clears_soon_after_recovery():
    rows = plant(1800)
    rows[1200:1300, 1] += 3
    events = play(rows)
    assert story(events) == [("raised", "s1"), ("cleared", "s1")]
    assert 1300 < events[-1][0] < 1360
    assert len({event.id for _, event in events}) == 1


def test_a_fault_that_comes_and_goes_does_not_flap():
    rows = plant(1800)
    rows[1200:1700, 1] += 3 * (np.arange(500) % 50 < 30)
    assert story(play(rows[:1700])) == [("raised", "s1")]


def test_silence_is_not_recovery():
    rows = plant(1800)
    rows[1200:, 1] += 3
    rows[1250:1700, 1] = np.nan
    assert story(play(rows)) == [("raised", "s1")]


@pytest.mark.parametrize("second", [2, 9], ids=["neighbour", "stranger"])
def test_a_second_fault_is_reported_while_the_first_is_open(second):
    rows = plant(1900)
    rows[1200:, 1] += 3
    rows[1500:1600, second] -= 3
    assert story(play(rows)) == [("raised", "s1"), ("raised", f"s{second}"), ("cleared", f"s{second}")]


def test_two_crossed_sensors_are_one_incident():
    rows = plant(1500)
    rows[1200:, [1, 5]] = rows[1200:, [5, 1]]
    events = play(rows)
    assert len(story(events)) == 1
    assert {suspect.name for suspect in events[-1][1].sensors} == {"s1", "s5"}


def test_a_fault_does_not_train_the_baseline():
    rows = plant(3400)
    healthy = rows[:, 1].copy()
    rows[1200:2800, 1] += 1.5
    rows[3300:, 1] += 1.5
    monitor = monitor_for(rows)
    events = play(rows[:2800], monitor)
    assert monitor.expected()[1] == pytest.approx(healthy[2799], abs=0.6)
    events += play(rows[2800:], monitor, start=2800)
    assert story(events) == [("raised", "s1"), ("cleared", "s1"), ("raised", "s1")]
    assert min(row for row, _ in events if row >= 3300) < 3310


def test_accepting_ends_one_incident_and_leaves_the_others_watched():
    rows = plant(2000)
    rows[1200:, 1] += 3
    rows[1400:, 9] += 3
    rows[1900:, 5] += 3
    monitor = monitor_for(rows)
    play(rows[:1500], monitor)
    first, second = monitor.incidents
    assert [(e.id, e.state) for e in monitor.accept(1500 * TICK, first.id)] == [(first.id, "accepted")]
    assert monitor.incidents == [second]
    assert not monitor.watched[1]
    assert story(play(rows[1500:], monitor, start=1500)) == [("raised", "s5")]


def test_a_sensor_joins_and_leaves_while_the_others_stay_watched():
    rows = plant(3200)
    rows[3000:, 11] += 3
    monitor = monitor_for(rows[:, :11])
    assert play(rows[:1200, :11], monitor) == []
    monitor.add(["s11"])
    assert monitor.watched.tolist() == [True] * 11 + [False]
    assert story(play(rows[1200:3100], monitor, start=1200)) == [("raised", "s11")]
    assert [event.state for event in monitor.remove(3100 * TICK, ["s11", "s0"])] == ["cleared"]
    assert monitor.watched.all()
    assert play(rows[3100:, 1:11], monitor, start=3100) == []


def test_a_sensor_that_keeps_crying_wolf_needs_more_but_a_real_fault_still_shows():
    rows = plant(9000, clusters=1)
    rows[LEARN:8000, 1] += 0.5 * (np.arange(LEARN, 8000) % 700 > 660)
    rows[8900:, 1] += 3
    raised = [row for row, event in play(rows) if event.state == "raised"]
    assert 2 <= len(raised) - 1 <= 5  # of ten
    assert 8900 <= raised[-1] < 8930


def test_an_older_state_adopts_what_was_published_since():
    rows = plant(2000)
    rows[1200:1600, 1] += 3
    rows[1950:, 9] += 3
    monitor = monitor_for(rows)
    play(rows[:1100], monitor)
    older = copy.deepcopy(monitor)
    play(rows[1100:1300], monitor, start=1100)
    older.adopt(monitor.incidents)
    events = play(rows[1300:], older, start=1300)
    assert story(events) == [("cleared", "s1"), ("raised", "s9")]
    assert [event.id[-2:] for _, event in events if event.state != "updated"] == ["-1", "-2"]


def test_an_adopted_incident_whose_sensors_are_all_taken_is_dropped():
    rows = plant(1400)
    rows[1200:, 1] += 3
    monitor = monitor_for(rows)
    play(rows[:1300], monitor)
    (known,) = monitor.incidents
    monitor.adopt([dataclasses.replace(known, id="20270101T000000-7")])
    assert story(play(rows[1300:], monitor, start=1300)) == []
    assert [event.id for event in monitor.incidents] == [known.id]


def test_the_samples_before_a_late_alert_do_not_train():
    rows = plant(1700)
    monitor = monitor_for(rows)
    play(rows[:1250], monitor)
    learned = monitor._detector.sensors.modelled[:4].tolist()
    rows[1250:, 1] += 3
    events = play(rows[1250:1600], monitor, start=1250)
    assert story(events) == [("raised", "s1")]
    assert monitor._detector.sensors.modelled[:4].tolist() == learned


def test_updates_come_ever_more_rarely():
    rows = plant(2900)
    rows[1200:, 1] += 3
    for start in range(1300, 2900, 200):  # the trouble keeps changing its kind
        rows[start : start + 100, 1] = 24
    updates = [row for row, event in play(rows) if event.state == "updated"]
    assert 2 <= len(updates) <= 7


def test_a_sensor_that_loses_its_twin_stays_watched_without_alerting():
    rows = plant(2400)
    rows[:, 3] = inertial(np.random.default_rng(1).normal(size=2400), 0.995)
    rows[:, 0] = rows[:, 3] + 0.02 * np.random.default_rng(2).normal(size=2400)
    monitor = monitor_for(rows)
    play(rows[:1200], monitor)
    monitor.remove(1200 * TICK, ["s0"])
    assert play(rows[1200:, 1:], monitor, start=1200) == []
    assert monitor.watched.all()


def test_with_the_most_incidents_open_an_alarm_still_joins_its_own_fault():
    rows = plant(1200 + 100 * MOST, clusters=MOST)
    for k in range(MOST):
        rows[1200 + 100 * k :, 4 * k] += 3
    rows[-95:, -3] -= 3
    monitor = monitor_for(rows)
    play(rows, monitor)
    members = [{suspect.name for suspect in event.sensors} for event in monitor.incidents]
    assert members == [*({f"s{4 * k}"} for k in range(MOST - 1)), set(monitor.names[-4:-2])]


@pytest.mark.parametrize("seed", range(3))
def test_a_fault_that_keeps_coming_back_alerts_twice_and_is_not_blamed_on_a_neighbour(seed):
    loop, rows = Plant(seed), []
    for row in range(6000):
        (loop.fail if row > 1500 and row % 500 > 400 else loop.repair)()
        rows.append(loop.step())
    blamed = [name for state, name in story(play(np.array(rows))) if state == "raised"]
    assert blamed == [f"s{loop.names.index(Plant.culprit)}"] * 2
