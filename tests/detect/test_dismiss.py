"""A person says that an alert was wrong."""

import numpy as np
import pytest

from edgewatch import InputError
from tests.detect.rig import monitor_for, plant, play, story

TICK, EVERY = 600, 432  # three days


def flushed(count, seed):
    """A sensor that reads high for some hours every three days, never twice quite alike."""
    rows, rng = plant(count, seed), np.random.default_rng(seed)
    for start in range(1200, count, EVERY):
        rows[start : start + rng.integers(24, 37), 1] += rng.uniform(2.7, 3.3)
    return rows


def dismissed(rows, at):
    monitor = monitor_for(rows, tick=TICK)
    first = play(rows[:at], monitor)[0][1]
    return monitor, monitor.dismiss(at * TICK, first.id)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("at", [1210, 1400], ids=["open", "cleared"])
def test_a_harmless_event_that_recurs_alerts_at_most_once_more(at, seed):
    rows = flushed(6000, seed)
    assert [state for state, _ in story(play(rows, tick=TICK))].count("raised") > 8
    monitor, events = dismissed(rows, at)
    assert [event.state for event in events] == ["accepted"] * (at < 1230)
    assert monitor.incidents == []
    assert [state for state, _ in story(play(rows[at:], monitor, start=at))].count("raised") <= 1


@pytest.mark.parametrize("fault", ["lower", "larger", "longer", "stuck"])
def test_a_different_fault_of_that_sensor_still_shows(fault):
    rows = flushed(2600, 0)
    healthy = rows[2250:2450, 1].copy()
    broken = {"lower": healthy - 3, "larger": healthy + 12, "longer": healthy + 3, "stuck": healthy[0]}
    rows[2250:2450, 1] = broken[fault]
    monitor, _ = dismissed(rows, 1400)
    events = [(row, event) for row, event in play(rows[1400:2450], monitor, start=1400) if row >= 2250]
    assert story(events) == [("raised", "s1")]
    assert events[0][0] < 2250 + (130 if fault == "longer" else 30)


def test_what_was_dismissed_follows_a_new_name():
    rows = flushed(2200, 0)
    monitor, _ = dismissed(rows, 1400)
    monitor.rename({"s1": "s2", "s2": "s1"})
    assert play(rows[1400:], monitor, start=1400) == []


def test_an_unknown_id_is_refused():
    with pytest.raises(InputError, match="no open or recent incident"):
        monitor_for(plant(1)).dismiss(0, "20270101T000000-1")
