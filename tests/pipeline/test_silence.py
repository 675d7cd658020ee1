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
        (990, 1070, 2000)
    )
    assert raised.summary == "b has not reported for 80 seconds"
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


def test_a_sensor_that_slows_down_for_good_stops_alerting():
    run = Run(stream("a", every(10, 9000)), stream("b", every(10, 1000) + every(600, 9000, 1000)))
    assert [state for state, _ in run.story] == ["raised", "cleared"] * 2


def test_a_site_that_slows_down_for_good_stops_alerting():
    times = every(1, 100) + every(60, 3000, 100)
    assert [state for state, _ in Run(stream("a", times), stream("b", times)).story] == [
        "raised",
        "cleared",
    ] * 2


def test_a_hiccup_of_a_fast_stream_is_no_silence():
    assert not Run(stream("a", without(every(0.1, 20), (10, 13.5))), tick=0.1).events


def test_an_empty_year_is_one_incident_and_takes_no_time():
    run = Run(stream("a", every(0.1, 10)), stream("b", every(0.5, 10)), tick=0.1).until(365 * DAY)
    assert run.story == [("raised", ["a", "b"])]
    assert len(run.samples) < 200


def test_a_sensor_that_is_gone_for_a_month_leaves():
    run = Run(stream("a", every(6 * HOUR, 70 * DAY)), stream("b", every(6 * HOUR, 10 * DAY)))
    assert run.story == [("raised", ["b"]), ("cleared", ["b"])]
    assert "no longer watched" in run.events[-1].summary
    assert list(run.sensors) == ["a"]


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
