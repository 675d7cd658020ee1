"""An alert can be judged from its text, and says nothing false."""

import re

import numpy as np
import pytest

from edgewatch.events import Label
from tests.detect.rig import TICK, monitor_for, plant, play


def faulty(kind):
    rows, rng = plant(1500), np.random.default_rng(1)
    healthy = rows[1200:1400, 1]
    noise = rng.normal(size=200)
    rows[1200:1400, 1] = {"offset": healthy + 3, "stuck": 21.5, "noisy": healthy + 2 * noise}[kind]
    return rows


@pytest.mark.parametrize("kind", ["offset", "stuck", "noisy"])
def test_every_event_gives_a_size_and_the_reading_in_its_unit(kind):
    rows = faulty(kind)
    events = play(rows, labels={"s1": Label("Boiler", "°C")})
    assert events[-1][1].state == "cleared"
    assert events[-1][1].sensors[0].kind == kind
    assert {event.raised for _, event in events} == {events[0][0] * TICK}
    for row, event in events[:-1]:
        assert re.match(r"Boiler .*\d (°C|times)", event.summary)
        assert (event.sensors[0].value, event.sensors[0].unit) == (rows[row, 1], "°C")
        assert event.sensors[0].expected == pytest.approx(plant(1500)[row, 1], abs=0.8)


def test_the_size_ranks_incidents():
    sizes = []
    for offset in 2, 4, 12:
        rows = plant(1300)
        rows[1200:, 1] += offset
        sizes.append(play(rows)[-1][1].size)
    assert sizes == pytest.approx([2, 4, 12], rel=0.35)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_new_is_said_of_an_offset_that_has_ended(seed):
    rows = plant(2200, seed)
    rows[1200:1800, 1] += 3
    monitor = monitor_for(rows)
    events = play(rows, monitor)
    assert [event.state for row, event in events if row > 1802] == ["cleared"]
    assert events[-1][1].sensors[0].kind == "offset"


def test_a_sensor_that_sticks_late_in_its_incident_is_said_to_be_stuck_only_since_then():
    rows = plant(1700)
    rows[1200:, 1] += 3
    rows[1500:, 1] = 23.5
    row, event = play(rows)[-1]
    minutes = re.match(r"s1 has been stuck at 23.5 for about (\d+) minutes", event.summary)[1]
    assert int(minutes) == pytest.approx(row - 1500, abs=2)
