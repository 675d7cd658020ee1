"""From messages to samples: the tick, its boundary, held values, counters, retained values and backlog."""

import numpy as np
import orjson
import pytest

from edgewatch.ingest.message import Message
from edgewatch.settings import GroupSettings
from tests.support.streams import HOUR, START, Run, every, stream


@pytest.mark.parametrize("gap", [0.1, 1, 7, 60, 900])
def test_the_tick_is_learned_through_jitter(gap):
    times = gap * (np.arange(60) + np.random.default_rng(1).uniform(0, 0.3, 60))
    assert Run(stream("a", times), stream("b", times)).ticks[""] == pytest.approx(gap, rel=0.05)


def test_the_tick_serves_most_sensors_though_a_fast_one_is_heard_first():
    slow = [stream(f"room/{k}", every(120, HOUR, 11 * k)) for k in range(5)]
    run = Run(stream("meter", every(1, HOUR)), stream("weather", every(600, HOUR)), *slow)
    assert run.ticks == {"": 120}
    assert len(run.sensors) == 7
    assert all(np.isfinite(list(values.values())).all() for _, values in run.samples[-5:])
    assert not run.events


def test_sensors_that_join_later_never_change_the_tick():
    late = [stream(f"late/{k}", every(20, 400, 100)) for k in range(5)]
    run = Run(stream("a", every(1, 400)), *late)
    assert run.ticks == {"": 1}
    assert run.snapshot.samples > 380


@pytest.mark.parametrize("copies", [2, 3, 8])
def test_a_reading_sent_several_times_counts_once_for_the_tick(copies):
    times = [t + 0.15 * k for t in every(60, HOUR) for k in range(copies)]
    run = Run(stream("radio", times))
    assert run.ticks == {"": 60}


def test_a_pause_at_the_start_does_not_set_the_tick():
    assert Run(stream("a", every(1, 5) + every(1, 100, 40))).ticks == {"": 1}


@pytest.mark.parametrize("pace", [0.097, 0.1, 0.104])
@pytest.mark.parametrize("seed", range(3))
def test_one_message_a_tick_gives_one_sample_a_message(pace, seed):
    rng = np.random.default_rng(seed)
    delays = rng.uniform(0, 0.05, 400) + (rng.random(400) < 0.03) * rng.uniform(0.1, 0.35, 400)  # and stalls
    times = np.maximum.accumulate(pace * np.arange(400) + delays)
    run = Run(stream("row", times, range(400)), tick=0.1, kinds={"row": "measurement"}).until(50)
    rows = run.column("row")[10:]
    assert np.isfinite(rows).all()
    assert np.mean(np.diff(rows) == 1) > 0.99
    assert np.mean(abs(np.diff([time for time, _ in run.samples]) - 0.1) < 0.05) > 0.99


@pytest.mark.parametrize("shift", np.arange(0, 1, 0.125))
def test_a_burst_is_not_split_wherever_it_moves_to(shift):
    starts = every(1, 40) + every(1, 100, 41 + shift)[:58]
    burst = [stream(f"s{k}", np.add(starts, 0.05 * k), np.arange(98) % 7) for k in range(6)]
    run = Run(*burst, stream("fast", every(0.13, 98)), tick=1)
    assert all(len({values[f"s{k}"] for k in range(6)}) == 1 for _, values in run.samples[-45:])


def test_a_slow_sensor_is_held_until_it_is_overdue_and_then_missing():
    run = Run(stream("fast", every(1, 240)), stream("slow", every(10, 201), range(21)), tick=1)
    slow = {round(time): values.get("slow") for time, values in run.samples}
    assert [slow[t] for t in (190, 199, 200, 212)] == [19, 19, 20, 20]
    assert np.isnan(slow[218])


def test_a_hole_in_a_sensor_of_every_tick_is_missing():
    run = Run(stream("a", every(1, 100)), stream("b", [t for t in every(1, 100) if t != 80]), tick=1)
    assert [round(time) for time, values in run.samples if np.isnan(values["b"])] == [80]


def test_a_switch_holds_for_as_long_as_it_stays():
    run = Run(stream("a", every(10, HOUR)), stream("door", [5, 25, 45], ["ON", "OFF", "ON"]), tick=10)
    assert run.column("door")[-1] == 1
    assert run.sensors["door"].state == "context"


def test_a_counter_is_watched_as_its_hourly_rate_through_resets_and_glitches():
    totals = 500 + 0.5 * np.arange(100)
    totals[40], totals[70:] = 0, totals[70:] - totals[70]
    rates = Run(stream("meter/energy", every(60, 6000), totals), tick=60).column("meter/energy")
    assert set(rates[np.isfinite(rates)].round(6)) == {30}
    assert np.isfinite(rates).sum() >= 90


def test_the_values_decide_what_is_a_counter_unless_the_settings_do():
    times, rising = every(1, 200), np.cumsum(np.random.default_rng(0).random(200))
    run = Run(
        stream("x", times, rising),
        stream("y", times, rising),
        stream("energy", times),
        kinds={"y": "measurement"},
    )
    assert {name: view.kind for name, view in run.sensors.items()} == {
        "x": "counter",
        "y": "measurement",
        "energy": "measurement",
    }
    assert run.samples[-1][1]["x"] == pytest.approx(HOUR * (rising[-2] - rising[-3]))
    assert run.samples[-1][1]["y"] == rising[-2]


def test_a_counter_that_often_rolls_over_is_a_counter_and_a_pump_that_stops_is_not():
    times, rng = every(1, 400), np.random.default_rng(0)
    counts = np.cumsum(rng.integers(5, 15, 400)) % 256
    run = Run(stream("x", times, counts), stream("y", times, (counts > 99) * rng.normal(50, 1, 400)), tick=1)
    assert {name: view.kind for name, view in run.sensors.items()} == {"x": "counter", "y": "measurement"}
    assert 5 * HOUR <= np.nanmin(run.column("x")[-100:]) < np.nanmax(run.column("x")[-100:]) < 15 * HOUR


def test_a_retained_value_names_a_sensor_and_never_trains():
    retained = [Message(START + t, topic, b"999", True) for t in every(1, 50, 0.1) for topic in ("a", "dead")]
    run = Run(stream("a", every(1, 50)), retained, tick=1)
    assert run.column("a").max() < 30
    assert list(run.sensors) == ["a"]
    assert "retained" in next(view.reason for view in run.snapshot.sensors if view.name == "dead")


def stamped(times, stamps, value):
    payloads = (orjson.dumps({"timestamp": START + stamp, "flow": value}) for stamp in stamps)
    return [Message(START + time, "pump", payload) for time, payload in zip(times, payloads, strict=True)]


def test_a_backlog_is_counted_and_dropped():
    live = every(10, 1000)
    backlog = stamped(every(0.5, 600, 500)[:100], every(10, -1000, -2000), 999)
    run = Run(stamped(live, live, 1), backlog, tick=10)
    assert run.snapshot.refused == {"backlog": 100}
    assert set(run.column("pump/flow")) == {1}


@pytest.mark.parametrize("clock", [lambda t: t - 5 * HOUR, lambda t: t + HOUR, lambda t: -1e7])
def test_a_wrong_or_stopped_clock_is_no_backlog(clock):
    times = every(10, 1000)
    assert np.isfinite(Run(stamped(times, map(clock, times), 1), tick=10).column("pump/flow")).sum() >= 94


def test_a_device_whose_clock_is_set_back_is_used_again_and_never_silent():
    times = every(10, 2000)
    run = Run(stamped(times, [t - HOUR * (t > 500) for t in times], 1), tick=10)
    assert np.isfinite(run.column("pump/flow")[-100:]).all()
    assert not run.events


def test_each_group_has_its_own_tick():
    groups = {"fast": GroupSettings(("fast/*",)), "own": GroupSettings(("own/#",), tick=20)}
    run = Run(*(stream(n, every(g, 400)) for n, g in [("fast/a", 2), ("own/a", 2), ("b", 10)]), groups=groups)
    assert run.ticks == {"fast": 2, "own": 20, "": 10}


@pytest.mark.parametrize("jump", [-1e8, -500, 500, 1e8])
def test_a_skip_gives_no_catching_up_and_no_silence(jump):
    run = Run(stream("a", every(1, 100)), stream("slow", every(5, 100)), tick=1)
    before = len(run.samples)
    run.pipeline.skip(START + 100 + jump)
    run.feed(stream("a", every(1, jump + 150, jump + 100)), stream("slow", every(5, jump + 150, jump + 100)))
    assert len(run.samples) - before in (49, 50, 51)
    assert not run.events


def test_an_agent_that_is_deaf_most_of_the_time_still_samples():
    run = Run(stream("a", every(1, 20)), tick=1)
    for time in range(25, 125, 5):
        run.pipeline.skip(START + time)
        run.feed(stream("a", [time], [time]))
    assert run.column("a")[-19:].tolist() == list(range(25, 120, 5))
    assert not run.events


def test_sampling_follows_messages_whose_clock_is_set_back():
    run = Run(stream("a", every(1, 100)), tick=1).feed(stream("a", every(1, -900, -1000)))
    assert sum(time < 0 for time, _ in run.samples) >= 98
    assert not run.events


def test_a_counter_has_no_rate_across_a_jump_of_the_clock():
    run = Run(stream("meter/energy", every(60, 3000), range(50)), tick=60)
    run.pipeline.skip(START + 3000 + HOUR)
    run.feed(stream("meter/energy", every(60, 3600 + HOUR, 3000 + HOUR), range(50, 60)))
    rates = run.column("meter/energy")
    assert set(rates[np.isfinite(rates)].round(6)) == {60}
