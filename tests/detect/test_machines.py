"""The baseline knows curves, lags and operating modes, and learns conditions that it has never seen."""

import numpy as np
import pytest

from tests.detect.rig import inertial, play, story


def fan(speed, rng):
    """Speed, flow, pressure and power, and a motor's temperature that follows the power slowly."""
    heat = np.zeros(len(speed))
    for t in range(1, len(speed)):
        heat[t] = heat[t - 1] + (speed[t - 1] ** 3 - heat[t - 1]) / 8
    rows = np.column_stack([speed, speed, speed**2, speed**3, heat])
    noise = 0.005 * rng.normal(size=rows.shape)
    noise[:, :4] *= speed[:, None] > 0
    return 100 * (rows + noise)


def speeds(count, rng, low=0.2, high=1.0):
    return low + (high - low) * (1 + np.tanh(inertial(rng.normal(size=count), 0.97))) / 2


@pytest.mark.parametrize("sensor", [3, 4], ids=["curve", "lag"])
def test_an_offset_of_a_tenth_of_the_spread_is_found_on_a_curve_and_behind_a_lag(sensor):
    rng = np.random.default_rng(0)
    rows = fan(speeds(4300, rng), rng)
    rows[4000:, sensor] += 0.1 * rows[:, sensor].std() * np.minimum(np.arange(300) / 20, 1)
    events = play(rows, learn=3000)
    assert len(story(events)) == 1
    assert 4000 < events[0][0] < 4050
    assert f"s{sensor}" in [suspect.name for suspect in events[-1][1].sensors]


@pytest.mark.parametrize("seed", range(3))
def test_the_first_stop_and_a_speed_never_seen_are_no_fault(seed):
    rng = np.random.default_rng(seed)
    speed = speeds(5000, rng, 0.4, 0.7)
    speed[2500:3100] = 0
    speed[3600:] += np.minimum(np.arange(1400) / 1000, 0.2)
    rows = fan(speed, rng)
    rows[4900:, 1] *= 0.9
    events = play(rows, learn=2000)
    assert story(events) == [("raised", "s1")]
    assert events[0][0] >= 4900


def test_it_still_knows_winter_after_summer():
    rng = np.random.default_rng(0)
    speed = np.concatenate([speeds(3000, rng), speeds(9000, rng, 0.7, 1.0), speeds(100, rng, 0.25, 0.35)])
    rows = fan(speed, rng)
    rows[-60:, 2] += np.minimum(np.arange(60) / 3, 4)
    events = play(rows, learn=2000, tick=3600)
    assert story(events) == [("raised", "s2")]
    assert events[0][0] >= len(rows) - 60
