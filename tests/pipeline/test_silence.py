"""One incident for what stops together, and none for what is merely quiet."""

import numpy as np
import pytest

from edgewatch.ingest.message import Message
from edgewatch.settings import GroupSettings
from tests.support import sparkplug as spb
from tests.support.streams import DAY, HOUR, START, Run, every, stream


def without(times, *holes):
    return [t for t in times if not any(start <= t < end for start, end in holes)]


def test_a_sensor_that_stops_raises_one_incident_which_clears_when_it_returns():
    times = every(10, 3000)
    run = Run(stream("a", times), stream("b", without(times, (1000, 2000))))
    assert run.story == [("raised", ["b"]), ("cleared", ["b"])]
    raised, cleared = run.events
    assert (raised.type, raised.sensors[0].kind, raised.id) == ("silence", "silent", cleared.id)
    assert (raised.onset - START, raised.time - START, cleared.time - START) == pytest.approx(
        (990, 1070, 2080)
    )
    assert raised.summary == "b has not reported for 80 seconds; it usually reports every 10 seconds"
    assert cleared.summary == "b is reporting again after 17 minutes of silence"
    assert [(event.raised, event.size) for event in run.events] == [(raised.time, None)] * 2
    assert [event.seq for event in run.events] == [1, 2]


def test_a_devices_sensors_share_an_incident_and_an_unrelated_one_does_not():
    ends = {"a": 4000, "b": 4000, "c": 4000, "device/x": 1000, "device/y": 1000, "other": 2500}
    run = Run(stream("device/slow", every(40, 1000)), *(stream(n, every(10, end)) for n, end in ends.items()))
    assert run.story == [
        ("raised", ["device/x", "device/y"]),
        ("updated", ["device/slow", "device/x", "device/y"]),
        ("raised", ["other"]),
    ]
    assert run.sensors["other"].state == "silent"


@pytest.mark.parametrize("groups", [{}, {"g": GroupSettings(("s1", "s2"))}])
def test_an_outage_is_one_incident_at_any_mix_of_rates(groups):
    gaps = [2, 10, 10, 30, 30, 30, 60]
    run = Run(
        *(stream(f"s{k}", without(every(g, 9000, k), (2000, 8000))) for k, g in enumerate(gaps)),
        groups=groups,
    )
    assert len({event.id for event in run.events}) == 1
    assert (run.events[0].state, run.events[-1].state) == ("raised", "cleared")
    assert any(event.summary.endswith("all 7 are silent") for event in run.events)
    assert len(run.events) <= 6
    assert not [time for time, _ in run.samples if 2300 < time < 7970]


def test_a_sensor_that_does_not_survive_an_outage_stays_in_an_incident():
    times = without(every(10, 3000), (1000, 2000))
    run = Run(stream("a", times), stream("b", times), stream("lost", every(10, 1000)))
    assert run.story == [("raised", ["a", "b", "lost"]), ("updated", ["lost"])]


def test_the_only_fast_sensor_stopping_is_no_outage():
    run = Run(stream("fast", every(1, 1500)), *(stream(f"s{k}", every(60, 3000)) for k in range(4)), tick=1)
    assert run.story == [("raised", ["fast"])]


@pytest.mark.parametrize("seed", range(4))
def test_a_lossy_link_is_no_silence_and_its_end_is(seed):
    times = np.array(every(10, 6000))
    lossy = times[(np.random.default_rng(seed).random(600) > 0.1) & (times < 5000)]
    assert Run(stream("a", times), stream("lossy", lossy), tick=10).story == [("raised", ["lossy"])]


@pytest.mark.parametrize("seed", range(3))
def test_sensors_that_report_on_change_may_rest(seed):
    rng = np.random.default_rng(seed)
    busy = np.cumsum(rng.exponential(900, 40))
    lit = [t for t in every(600, 2 * DAY) if t % DAY < 10 * HOUR]
    light = [0 if t % DAY == 10 * HOUR - 600 else 1 + rng.random() for t in lit]
    run = Run(
        stream("clock", every(600, 2.5 * DAY)),
        stream("temperature", busy),
        stream("door", every(600, 8 * HOUR), ["ON", "OFF"] * 24),
        stream("light", lit, light),
        tick=600,
    )
    assert len(run.sensors) == 4
    assert not run.events


def states(run):
    return [event.state for event in run.events]


@pytest.mark.parametrize("steady", [["a"], []], ids=["device", "site"])
@pytest.mark.parametrize(("up", "alarms"), [(10, 1), (60, 1), (900, 2)])
def test_a_link_that_keeps_dropping_out_is_one_incident_until_it_is_mended(steady, up, alarms):
    times, period = every(10, 30_000), 600 + up
    holes = [(1000 + k * period, 1600 + k * period) for k in range(12)]
    run = Run(*(stream(n, times) for n in steady), *(stream(n, without(times, *holes)) for n in "bc"))
    assert states(run) == ["raised", "cleared"] * (alarms - 1) + ["raised", "updated", "cleared"]
    assert 0 < run.events[-1].time - START - holes[-1][1] <= max(90, 3 * up)
    assert (
        run.events[-1].summary
        == f"b and c are reporting again after {13 - alarms} dropouts of up to 10 minutes"
    )


def test_a_slow_sensor_clears_within_a_quarter_of_an_hour():
    times = every(300, 2 * DAY)
    run = Run(stream("a", times), stream("b", without(times, (10 * HOUR, 15 * HOUR))))
    assert [(e.state, round(e.time - START)) for e in run.events][1:] == [("cleared", 15 * HOUR + 900)]


def test_another_sensor_that_stops_beside_a_flapping_one_has_its_own_incident():
    flapping = every(10, 1000) + every(600, 6000, 1000)
    run = Run(stream("a", every(10, 6000)), stream("b", flapping), stream("c", every(10, 3700)))
    assert [[s.name for s in event.sensors] for event in run.pipeline.incidents] == [["b"], ["c"]]


@pytest.mark.parametrize("steady", [["a"], []], ids=["sensor", "site"])
@pytest.mark.parametrize(("gap", "slow"), [(10, 600), (HOUR, DAY)])
def test_a_sensor_that_slows_down_stays_in_an_incident_until_a_person_accepts(steady, gap, slow):
    def feed(times, start, end):
        run.feed(*(stream(n, every(gap, end, start)) for n in steady), *(stream(n, times) for n in "bc"))

    run, middle = Run(), 100 * gap + 8 * slow
    feed(every(gap, 100 * gap) + every(slow, middle, 100 * gap), 0, middle)
    run.until(middle - gap)
    assert len(run.pipeline.incidents) == 1 <= states(run).count("raised") <= 2
    run.events = run.pipeline.accept(START + middle - gap)
    feed(every(slow, 2 * middle, middle), middle, 2 * middle)
    assert states(run) == ["accepted"]


def test_a_device_that_sleeps_every_night_alerts_twice():
    times = every(600, 6 * DAY)
    run = Run(stream("a", times), stream("b", [time for time in times if time % DAY < 12 * HOUR]))
    assert states(run) == ["raised", "cleared"] * 2


def test_a_hiccup_of_a_fast_stream_is_no_silence():
    assert not Run(stream("a", without(every(0.1, 20), (10, 13.5))), tick=0.1).events


def test_an_empty_year_is_one_incident_and_takes_no_time():
    run = Run(stream("a", every(0.1, 10)), stream("b", every(0.5, 10)), tick=0.1).until(365 * DAY)
    assert run.story == [("raised", ["a", "b"])]
    assert len(run.samples) < 200


@pytest.fixture
def gone():
    """Sensor b has been silent for 20 days."""
    return Run(stream("a", every(6 * HOUR, 30 * DAY)), stream("b", every(6 * HOUR, 10 * DAY)), max_sensors=2)


def test_a_dead_sensor_keeps_its_incident_for_30_days_and_then_leaves_and_says_so(gone):
    assert (gone.story, gone.sensors["b"].state) == ([("raised", ["b"])], "silent")
    gone.feed(stream("a", every(6 * HOUR, 60 * DAY, 30 * DAY)))
    assert (states(gone), list(gone.sensors)) == (["raised", "cleared"], ["a"])
    assert gone.events[-1].summary.startswith("b is no longer watched after 3")


def test_a_dead_sensor_gives_way_to_a_live_one_and_says_so(gone):
    gone.feed(*(stream(name, every(6 * HOUR, 40 * DAY, 30 * DAY)) for name in ("a", "new")))
    assert (states(gone), list(gone.sensors)) == (["raised", "cleared"], ["a", "new"])
    assert gone.events[-1].summary.startswith(
        "b is no longer watched, to make room within max_sensors, after"
    )


def test_a_sparkplug_value_holds_until_its_death():
    def flow(time, kind):
        metric = spb.metric("flow", alias=1, datatype=spb.DOUBLE, double=float(time % 7))
        return Message(
            START + time, f"spBv1.0/g/{kind}/node/pump", spb.payload(metric, time=int(START + time))
        )

    death = Message(START + 600, "spBv1.0/g/DDEATH/node/pump", spb.payload())
    life = [flow(0, "DBIRTH"), *(flow(t, "DDATA") for t in range(1, 48)), death, flow(700, "DBIRTH")]
    run, name = Run(stream("a", every(1, 710)), life, tick=1), "spBv1.0/g/node/pump/flow"
    assert run.story == [("raised", [name]), ("cleared", [name])]
    assert 600 < run.events[0].time - START < 610
    assert run.column(name)[590] == 5
    assert np.isnan(run.column(name)[610])
