"""Like sensors in like places, of which two are exchanged."""

import re

import numpy as np
import pytest

from tests.detect.rig import inertial, monitor_for, play, story

END = 4400


def rooms(seed):
    """Six temperatures that wander by as much as they differ, and a time when two are a degree apart."""
    rng = np.random.default_rng(seed)
    rows = 20 + 0.5 * inertial(rng.normal(size=(END, 6)), 0.995) + inertial(rng.normal(size=(END, 1)), 0.999)
    rows[:, 1] += 0.8
    return rows, 3200 + int(abs(rows[3200:3900, 1] - rows[3200:3900, 4] - 1.2).argmin())


@pytest.mark.parametrize("seed", range(4))
def test_the_alert_names_both_and_clears_when_they_are_put_back(seed):
    rows, onset = rooms(seed)
    rows[onset : onset + 200, [1, 4]] = rows[onset : onset + 200, [4, 1]]
    monitor = monitor_for(rows, 3000)
    events = play(rows, monitor)
    (row, first), (cleared, _) = events[0], events[-1]
    assert [state for state, _ in story(events)] == ["raised", "cleared"]
    assert onset < row < onset + 30 < onset + 120 < cleared
    assert first.onset / monitor.tick == pytest.approx(onset, abs=2)
    assert {(s.name, s.kind) for s in first.sensors} == {("s1", "crossed"), ("s4", "crossed")}
    assert re.match("(s1 and s4|s4 and s1) have each read what the other should", first.summary)


def test_a_sensor_may_report_its_new_value_a_little_later():
    rows, onset = rooms(0)
    rows[onset:, [1, 4]] = rows[onset:, [4, 1]]
    rows[onset : onset + 2, 4] = np.nan
    events = play(rows[: onset + 80], learn=3000)
    assert (len(story(events)), events[-1][1].sensors[0].kind) == (1, "crossed")


@pytest.mark.parametrize("seed", range(4))
def test_two_that_jump_past_each_other_and_settle_back_are_not_crossed(seed):
    rows, onset = rooms(seed)
    passing = (rows[onset, 4] - rows[onset, 1]) * 0.9 ** np.arange(END - onset)
    rows[onset:, [1, 4]] += np.outer(passing, [1, -1])
    assert all(event.sensors[0].kind != "crossed" for _, event in play(rows, learn=3000))


def test_a_crossing_follows_its_sensors_when_another_leaves():
    rows, onset = rooms(0)
    rows[onset:, [1, 4]] = rows[onset:, [4, 1]]
    monitor = monitor_for(rows, 3000)
    play(rows[: onset + 5], monitor)
    monitor.remove(0, ["s0"])
    (_, event), *_ = play(rows[onset + 5 : onset + 60, 1:], monitor, start=onset + 5)
    assert {suspect.name for suspect in event.sensors} == {"s1", "s4"}


@pytest.mark.parametrize(("other", "crossed"), [("hall/temp", True), ("wind/direction", False)])
def test_only_two_of_a_kind_are_crossed(other, crossed):
    rows, onset = rooms(0)
    rows[onset:, [1, 4]] = rows[onset:, [4, 1]]
    monitor = monitor_for(rows, 3000)
    monitor.rename({"s1": "pipe/temperature", "s4": other})
    kinds = {suspect.kind for _, event in play(rows[: onset + 100], monitor) for suspect in event.sensors}
    assert ("crossed" in kinds) == crossed
