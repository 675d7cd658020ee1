"""No brief or absurd value does lasting harm, and each kind of signal is taken for what it is."""

import numpy as np
import pytest

from tests.detect.rig import LEARN, monitor_for, plant, play, story

END = 2600


def found_after(rows, since, culprits=("s1",), within=16):
    """Whether a plain fault at END is found promptly, and nothing else is raised from the row `since` on."""
    raised = [(t, e) for t, e in play(rows) if e.state == "raised" and t >= since]
    return [END <= t < END + within and e.sensors[0].name in culprits for t, e in raised] == [True]


def faulty(seed=0):
    rows = plant(END + 40, seed, clusters=2)
    rows[END:, 1] += 1.5
    return rows


@pytest.mark.parametrize("code", [-2147483648, 65535, 999, 150, 0, -1e30])
@pytest.mark.parametrize(("start", "length"), [(0, 2), (40, 1), (500, 2), (500, 12), (1500, 2), (1500, 12)])
def test_a_code_does_not_blind_its_sensor(code, start, length):
    rows = faulty()
    rows[start : start + length, 1] = code
    # A burst that could be readings widens the limits for a while, if it comes while they are first learned.
    assert found_after(
        rows, start + 3 * length * (length > 2), within=40 if (start, length) == (500, 12) else 16
    )


def test_one_code_from_a_slow_sensor_gets_nobody_blamed():
    rows = faulty()
    rows[1500, 2] = 65535
    rows[1501:1510, 2] = np.nan
    assert found_after(rows, 0)


def test_a_nightly_code_is_a_habit_and_a_lasting_one_a_fault():
    rows = faulty()
    rows[np.arange(len(rows)) % 150 < 40, 1] = -9999
    assert found_after(rows, 0)
    rows[2000:, 1] = -9999
    assert story(play(rows))[0] == ("raised", "s1")


def test_a_shutdown_does_not_dull_the_model():
    rows = faulty()
    rows[1200:2100] = 0
    assert found_after(rows, 2150)


@pytest.mark.parametrize("rest", [0, 100])
def test_a_value_at_rest_is_not_stuck_after_one_reading_beyond_it(rest):
    rows, night = faulty(), np.arange(END + 40) % 150 < 60
    rows[:, 7] = np.where(night, rest, 3 * rows[:, 7])
    rows[LEARN + 220, 7] = rest - 1 if rest == 0 else rest + 1
    assert found_after(rows, 0)


@pytest.mark.parametrize("unit", [(1, 0), (1.8, 32)], ids=["copy", "fahrenheit"])
def test_a_copy_does_not_hide_the_fault_of_its_probe(unit):
    rows = faulty().round(2)
    rows[:, 7] = (unit[0] * rows[:, 1] + unit[1]).round(2)
    assert found_after(rows, 0, ("s1", "s7"))
    assert {suspect.name for suspect in play(rows)[0][1].sensors} == {"s1", "s7"}


@pytest.mark.parametrize("first_wrap", [300, 1500])
@pytest.mark.parametrize("low", [0, -180])
def test_angles_wrap_without_an_alert_and_a_misaligned_one_is_named(first_wrap, low):
    rng, rows = np.random.default_rng(0), plant(END + 30, 1, clusters=2)
    wind = low + 300 + np.clip(np.arange(len(rows)) - first_wrap, 0, 600) / 20 + 8 * (rows[:, 0] - 20)
    rows[:, :4] = wind[:, None] + [0, 10, 20, 30] + rng.normal(0, 2, (len(rows), 4))
    rows[END:, 1] += 25
    rows[:, :4] = (rows[:, :4] - low) % 360 + low
    assert found_after(rows, 0)


def test_a_machine_of_about_360_that_stops_is_no_angle():
    rows = plant(LEARN, clusters=1) * 17 * (np.arange(LEARN) % 100 < 70)[:, None]
    play(rows.clip(0, 360), monitor := monitor_for(rows))
    assert not monitor._detector.baseline.signals.angle.any()
