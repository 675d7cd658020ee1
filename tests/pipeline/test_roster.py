"""Sensors joining and leaving, the limits, and changed settings."""

import io

import numpy as np
import pytest

from edgewatch.ingest.message import Message
from edgewatch.pipeline import admission
from edgewatch.settings import GroupSettings, Settings
from edgewatch.state import codec
from tests.support.streams import DAY, HOUR, START, Run, every, stream


def flood(start, end, names):
    return [Message(START + t, f"junk/{t}", b"1") for t in np.linspace(start, end, names).tolist()]


def saved_bytes(pipeline):
    codec.dump(pipeline, file := io.BytesIO())
    return file.tell()


def test_a_flood_neither_grows_nor_evicts_nor_locks_out():
    run = Run(stream("old", every(1, 100)), flood(0, 100, 5000), tick=1, max_sensors=10)
    size = saved_bytes(run.pipeline)
    run.feed(stream("old", every(1, 300, 100)), stream("new", every(12, 300, 100)), flood(100, 300, 30_000))
    assert list(run.sensors) == ["old", "new"]
    assert saved_bytes(run.pipeline) < 1.1 * size
    assert run.snapshot.refused["too many sensors"] > 30_000
    assert len(run.snapshot.sensors) < 500


def test_names_that_live_briefly_make_room_again():
    brief = [stream(f"job/{k}", every(1, 10 * k + 4, 10 * k)) for k in range(30)]
    run = Run(stream("a", every(1, 600)), *brief, stream("late", every(1, 600, 200)), tick=1, max_sensors=5)
    assert list(run.sensors) == ["a", "late"]
    assert not run.events


def test_sensors_beyond_the_limit_are_refused_and_shown():
    run = Run(*(stream(f"s{k}", every(1, 20)) for k in range(5)), tick=1, max_sensors=3)
    assert len(run.sensors) == 3
    assert run.snapshot.refused["too many sensors"] > 0
    assert sum("limit of 3" in view.reason for view in run.snapshot.sensors) == 2


def test_joining_and_leaving_restart_nobody():
    run = Run(stream("a", every(1, 300)), stream("b", every(1, 300, 150)), tick=1, learn_samples=100)
    samples = run.snapshot.samples
    run.pipeline.forget(START + 300, "b")
    run.feed(stream("a", every(1, 310, 300), range(20, 30)))
    assert (run.pipeline.phase, run.snapshot.samples, samples) == ("watching", 307, 297)
    assert run.samples[-1][1] == {"a": 28}


def test_sensors_that_come_one_by_one_join_a_large_model_in_batches(monkeypatch):
    monkeypatch.setattr(admission, "JOIN_SPACING", 20 / 40)  # 20 seconds, as for 5,000 sensors
    first = [stream(f"s{k}", every(1, 150)) for k in range(40)]
    late = [stream(f"late{k}", every(1, 150, 100 + k)) for k in range(15)]
    sizes = [len(values) for _, values in Run(*first, *late, tick=1, learn_samples=50).samples]
    assert sorted(set(sizes)) == [40, 41, 55]


def test_in_a_flood_a_name_must_last_longer_to_join():
    brief = stream("brief", every(1, 36, 30))
    assert "brief" in Run(stream("a", every(1, 40)), brief, tick=1, max_sensors=10).sensors
    assert (
        "brief"
        not in Run(stream("a", every(1, 40)), brief, flood(0, 20, 1100), tick=1, max_sensors=10).sensors
    )


def test_a_blamed_sensor_is_not_excused_as_a_counter():
    times, rng = every(1, 1200), np.random.default_rng(0)
    load = rng.normal(size=1200)
    a, b = (load + 0.2 * rng.normal(size=1200) for _ in range(2))
    a[700:] = 50 + np.arange(500)
    run = Run(stream("a", times[:740], a[:740]), stream("b", times[:740], b[:740]), tick=1, learn_samples=600)
    sampler = run.pipeline.roster.groups[""].sampler
    sampler.rhythm.steps[0, 0] = 0  # as if it had never fallen
    run.feed(stream("a", times[740:], a[740:]), stream("b", times[740:], b[740:]))
    assert (run.sensors["a"].kind, run.sensors["a"].state) == ("measurement", "suspect")


def test_rules_choose_name_and_type_sensors():
    topics = ["plant/a", "plant/label", "plant/b", "plant/valve", "office/c", "pump"]
    run = Run(
        *(stream(topic, every(1, 10)) for topic in topics),
        tick=1,
        include=("plant/#", "pump"),
        exclude=("*/label",),
        rename={"plant/b": "pump"},
        kinds={"plant/valve": "setpoint"},
    )
    assert {n: v.kind for n, v in run.sensors.items()} == {
        "plant/a": "measurement",
        "pump": "measurement",
        "plant/valve": "setpoint",
    }
    assert run.column("pump")[-1] == float(stream("plant/b", every(1, 10))[-2].payload)


@pytest.mark.parametrize(
    ("change", "names", "restarted"),
    [
        ({}, {"a", "b"}, False),
        ({"exclude": ("b",)}, {"a"}, False),
        ({"rename": {"b": "c"}}, {"a", "c"}, False),
        ({"kinds": {"a": "counter"}}, {"a", "b"}, False),
        ({"groups": {"g": GroupSettings(("b",))}}, {"a", "b"}, False),
        ({"tick": 2}, {"a", "b"}, True),
    ],
)
def test_new_settings_keep_what_still_holds(change, names, restarted):
    run = Run(stream("a", every(1, 100)), stream("b", every(1, 100)), tick=1)
    run.pipeline.configure(Settings(**{"tick": 1, "learn_samples": 10**9} | change))
    run.feed(stream("a", every(1, 120, 100)), stream("b", every(1, 120, 100)))
    assert set(run.sensors) == names
    assert (run.snapshot.groups[0].samples < 100) == restarted


def test_a_device_that_moves_keeps_its_place_by_a_rename():
    run = Run(stream("old", every(1, 100)), tick=1)
    run.pipeline.configure(Settings(tick=1, rename={"new": "old"}))
    run.feed(stream("new", every(1, 103, 100), [7, 8, 9]))
    assert run.column("old")[-2:].tolist() == [7, 8]
    assert run.snapshot.samples == 100


@pytest.mark.parametrize("tick", [None, 10])
@pytest.mark.parametrize(("reports", "payload"), [(12, None), (40, None), (14, "on")])
def test_names_that_vanish_give_way_to_a_live_plant_though_no_member_reports(reports, payload, tick):
    values = payload and [payload] * reports
    junk = [stream(f"junk/{k}", every(10, 10 * reports), values) for k in range(20)]
    run = Run(*junk, max_sensors=20, tick=tick)
    run.feed(*(stream(name, every(10, 1500, 500)) for name in "abc"))
    assert sorted(run.sensors) == ["a", "b", "c"]
    assert np.isfinite(run.column("a")[-50:]).all()
    assert not run.pipeline.incidents


def test_time_retires_names_while_nothing_at_all_is_heard():
    run = Run(*(stream(f"junk/{k}", every(10, 120)) for k in range(5)))
    assert len(run.sensors) == 5
    assert not run.until(DAY).sensors


def test_a_watched_sensor_gives_way_only_after_a_day_and_only_if_its_place_is_needed():
    def plant(names, start, end):
        return [stream(name, every(600, end, start)) for name in names]

    run = Run(*plant("ab", 0, 2 * DAY), *plant("c", 0, 2 * DAY + HOUR), max_sensors=3, learn_samples=100)
    assert sorted(run.feed(*plant("n", 2.1 * DAY, 3 * DAY)).sensors) == ["a", "b", "c"]
    assert sorted(run.feed(*plant("n", 3 * DAY, 3.5 * DAY)).sensors) in (["a", "c", "n"], ["b", "c", "n"])


@pytest.mark.parametrize("learn_samples", [100, 10**9], ids=["watching", "learning"])
def test_a_device_that_passes_by_raises_no_silence_and_leaves(learn_samples):
    visits = [stream(f"ble/{k}", every(60, (4 + k) * HOUR + 1800, (4 + k) * HOUR)) for k in range(5)]
    run = Run(stream("a", every(60, 12 * HOUR)), *visits, learn_samples=learn_samples)
    assert len(run.sensors) == 6
    run.feed(stream("a", every(120, 3.6 * DAY, 12 * HOUR)))
    assert ([event for event in run.events if event.type == "silence"], list(run.sensors)) == ([], ["a"])


@pytest.mark.parametrize(("learn_samples", "gap"), [(100, 60), (10**9, 600)], ids=["watched", "lasting"])
def test_a_newcomer_that_has_stayed_is_missed(learn_samples, gap):
    late = stream("late", every(gap, 900 * gap, 200 * gap))
    run = Run(stream("a", every(gap, 950 * gap)), late, learn_samples=learn_samples)
    assert [e.sensors[0].name for e in run.events if e.type == "silence"] == ["late"]
