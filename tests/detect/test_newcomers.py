"""A sensor that joins an old model, which has seen seasons that the newcomer has not."""

import io

import numpy as np
import pytest

from edgewatch import Monitor
from edgewatch.state import codec
from edgewatch.state.monitor import MONITOR
from tests.detect.rig import TICK, monitor_for, plant, play, story

JOINS, END = 3000, 3900


def joined(seed, break_it):
    rows = plant(END + 100, seed, clusters=2, noise=0.1)
    rows[:, 4:] += 3 * np.sin(np.arange(len(rows)) / 500)[:, None]
    break_it(rows)
    monitor = monitor_for(rows[:, :7], 2000)
    assert play(rows[:JOINS, :7], monitor) == []
    monitor.add(["s7"])
    return play(rows[JOINS:], monitor, start=JOINS)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("culprit", [6, 7], ids=["neighbour", "newcomer"])
def test_a_small_fault_is_found_and_named_soon_after(seed, culprit):
    def offset(rows):
        rows[END:, culprit] += 2

    events = joined(seed, offset)
    assert story(events) == [("raised", f"s{culprit}")]
    assert END <= events[0][0] < END + 20


@pytest.mark.parametrize("seed", range(3))
def test_nobody_is_blamed_for_a_newcomer_that_fails_before_it_is_watched(seed):
    def detach(rows):
        rows[JOINS + 380 :, 7] = rows[JOINS + 380 :, 7][::-1]

    assert {name for _, name in story(joined(seed, detach))} <= {"s7"}


@pytest.mark.parametrize("seed", range(6))
def test_any_coming_and_going_leaves_a_sound_model_that_survives_saving(seed):
    rng = np.random.default_rng(seed)
    rows, monitor = plant(3500, seed) * 10.0 ** rng.integers(-3, 4, 12), Monitor([], TICK, 300)
    away, twin = np.zeros(12, bool), None
    for t, row in enumerate(rows):
        if t % 500 == 0:
            file = io.BytesIO()
            codec.dump(monitor, file)
            twin = codec.load(Monitor, file)
        k, deed = int(rng.integers(12)), rng.integers(400 if t > 8 else 1)
        away[k] ^= deed in (3, 4)
        if deed == 5:
            rows[t + 1 :, k] += 3 * rows[:100, k].std()
        outcomes = []
        for each in monitor, twin:
            events = each.remove(t * TICK, [f"s{k}"]) if deed == 6 else []
            events += each.accept(t * TICK) if deed == 7 else []
            each.add([f"s{k}"] if deed < 3 and f"s{k}" not in each.names else [])
            values = np.where(away, np.nan, row)[[int(name[1:]) for name in each.names]]
            outcomes.append((events + each.update(t * TICK, values), each.scores().tobytes()))
        assert outcomes[0] == outcomes[1]
    assert monitor.watched.any()
    moments = monitor._detector.baseline.site.sums[0].moments.whole(len(monitor.names))
    spread = np.sqrt(moments.covariance.diagonal()) + 1e-20
    assert np.linalg.eigvalsh(moments.covariance / spread / spread[:, None])[0] > -0.25  # for the ridge


def test_a_check_that_the_saved_state_lacks_starts_empty_while_the_others_watch():
    rows = plant(2100)
    rows[1250:1280, 1] += 3
    rows[2000:, 5] = rows[1999, 5]
    play(rows[:1200], monitor := monitor_for(rows))
    document = MONITOR.dump(monitor)
    del document["detector"]["checks"]["stuck"], document["detector"]["evidence"]["channels"]["stuck-1"]
    events = play(rows[1200:], MONITOR.load(document, {}), start=1200)
    assert story(events) == [("raised", "s1"), ("cleared", "s1"), ("raised", "s5")]
    assert events[-1][1].sensors[0].kind == "stuck"
