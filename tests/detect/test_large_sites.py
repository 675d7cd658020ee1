"""A site with more sensors than one section holds."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest

from edgewatch.detect.arrays import NEW
from edgewatch.detect.baseline.features import VALUE, column
from edgewatch.detect.baseline.pairing import Pairing
from edgewatch.detect.layout.placement import SPARE, grouped, machines
from edgewatch.detect.layout.sketch import Sketch
from edgewatch.detect.tuning import BATCH, LARGEST
from edgewatch.state.monitor import MONITOR
from tests.detect.rig import inertial, monitor_for, plant, play, story

MACHINES, SIZE, LEARN, ROWS = 30, 5, 1000, 6000
ORDER = np.random.default_rng(0).permutation(MACHINES * SIZE)
MACHINE = ORDER // SIZE  # of each sensor


@pytest.fixture(params=range(3))
def seed(request):
    return request.param


def site():
    return plant(ROWS, clusters=MACHINES, size=SIZE)[:, ORDER]


@cache
def _learned():
    play((rows := site())[:LEARN], monitor := monitor_for(rows, LEARN))
    return monitor


def learned():
    return reopened(_learned())


def reopened(monitor):
    return MONITOR.load(deepcopy(MONITOR.dump(monitor)), {})


def homes(monitor):
    return monitor._detector.baseline.site.home


def edges(monitor):
    return {(int(edge.a[1:]), int(edge.b[1:])) for edge in monitor.graph().edges}


def strangers(monitor):
    """Two machines in different sections."""
    other = int(np.argmax(homes(monitor) != homes(monitor)[0]))
    return np.flatnonzero(MACHINE[0] == MACHINE), np.flatnonzero(MACHINE[other] == MACHINE)


def test_shuffled_machines_are_found_and_each_gets_a_tree():
    monitor = learned()
    assert monitor.watched.all()
    assert np.bincount(homes(monitor)).max() <= LARGEST
    assert all(MACHINE[a] == MACHINE[b] for a, b in edges(monitor))
    assert len(edges(monitor)) == MACHINES * (SIZE - 1)
    assert not monitor.graph().exact


@pytest.mark.parametrize("unit", [1e-10, 1e12])
def test_machines_are_found_in_any_unit_and_through_holes(unit):
    rows = site()[:700] * unit
    rows[np.random.default_rng(0).random(rows.shape) < 0.05] = np.nan
    play(rows, monitor := monitor_for(rows))
    assert len(set(zip(MACHINE, homes(monitor), strict=True))) == MACHINES


def test_a_close_relation_survives_a_start_that_sections_of_different_ages_see():
    rng, own = np.random.default_rng(0), np.array([0, 300, 560, 599])
    rows, sun = plant(600, clusters=150), np.sin(np.pi * (np.arange(600) - 70) / 144).clip(0)[:, None] ** 2
    rows[:, own] = (0.1 + sun) * (1 + 0.1 * inertial(rng.normal(size=(600, 1)), 0.5))
    rows[:, own] += 0.001 * rng.normal(size=(600, 4))
    play(rows, monitor := monitor_for(rows))
    site = monitor._detector.baseline.site
    (section,) = (site.sections[k] for k in set(site.home[own]))
    assert section.correlation(column(VALUE, site.pairing.rank[own], section.size)).min() > 0.9995


def test_faults_in_two_machines_are_two_incidents_with_their_culprits():
    rows, monitor = site()[LEARN:2200], learned()
    (first, *_), (second, *_) = strangers(monitor)
    rows[500:900, first] += 2
    rows[400:, second] += np.minimum(np.arange(800) / 200, 1.5)
    told = story(play(rows, monitor, start=LEARN))
    assert sorted(told) == sorted(
        [("raised", f"s{first}"), ("raised", f"s{second}"), ("cleared", f"s{first}")]
    )


def test_an_upset_of_the_whole_site_is_one_incident():
    rows, monitor = site()[LEARN:1500], learned()
    rows[300:, np.unique(MACHINE, return_index=True)[1]] += 3
    assert [state for state, _ in story(play(rows, monitor, start=LEARN))] == ["raised"]


def test_a_relation_that_appears_between_two_machines_is_learned_without_an_alert():
    rows, monitor = site(), learned()
    one, other = strangers(monitor)
    rows[1500:, other] += rows[1500:, one].mean(1, keepdims=True) - rows[1500:, other].mean(1, keepdims=True)
    events = play(rows[LEARN:5000], monitor, start=LEARN)
    assert [event for t, event in events if t > 1500 + 4 * BATCH and event.state == "raised"] == []
    assert len(set(homes(monitor)[[*one, *other]])) == 1
    assert any({a, b} & set(one) and {a, b} & set(other) for a, b in edges(monitor))
    assert monitor.watched.all()


def test_a_sensor_that_begins_to_follow_another_machine_gains_an_edge_which_is_learned_once_accepted():
    rows, monitor = site(), learned()
    (one, *_), (other, *_) = strangers(monitor)
    rows[1200:, other] += rows[1200:, one] - 20
    events = play(rows[LEARN:2000], monitor, start=LEARN)
    assert story(events) == [("raised", f"s{other}")]
    assert {f"s{one}", f"s{other}"} in [{e.a, e.b} for e in events[-1][1].edges if e.change == "gained"]
    monitor.accept(2000 * monitor.tick)
    assert play(rows[2000:], monitor, start=2000) == []
    assert (min(one, other), max(one, other)) in edges(monitor)


def test_a_newcomer_finds_its_machine_and_is_judged_by_it():
    rows, monitor = site(), learned()
    sizes = np.bincount(homes(monitor))
    own = np.flatnonzero(MACHINE[homes(monitor) == sizes.argmax()][0] == MACHINE)
    late = rows[:, own].mean(1) + 0.2 * np.random.default_rng(1).normal(size=ROWS)
    late[5500:] += 1.5
    monitor.add([f"s{len(ORDER)}"])
    assert homes(monitor)[-1] != homes(monitor)[own[0]]
    assert story(play(np.column_stack((rows, late))[LEARN:5700], monitor, start=LEARN)) == [
        ("raised", "s150")
    ]
    assert homes(monitor)[-1] == homes(monitor)[own[0]]


def test_a_newcomer_shortens_the_blocks_of_its_own_section_only():
    rows, monitor = site()[LEARN : LEARN + 250], learned()
    monitor.add(["late"])
    play(np.column_stack((rows, plant(250, 1)[:, 0])), monitor, start=LEARN)
    blocks = monitor._detector.baseline.site.blocks
    assert ((blocks < 100) == (homes(monitor) == homes(monitor)[-1])).all()


def test_a_machine_that_is_too_large_is_cut_once_and_loses_few_edges():
    shocks = np.random.default_rng(0).normal(size=(3000, 260))
    for k in range(1, 260):
        shocks[:, k] = 0.7 * shocks[:, k - 1] + 0.7 * shocks[:, k]
    rows = inertial(shocks, 0.8)[:, np.random.default_rng(1).permutation(260)]
    play(rows[:2000], monitor := monitor_for(rows, 1500))
    before = homes(monitor)
    assert play(rows[2000:], monitor, start=2000) == []
    assert (homes(monitor) == before).all() and np.bincount(before).max() <= LARGEST + SPARE
    assert len(edges(monitor)) >= 254


@pytest.mark.parametrize("stop", [100, 170, 185, 700])
def test_a_saved_site_goes_on_as_if_it_had_not_stopped(stop):
    play((rows := site())[:stop], monitor := monitor_for(rows, 600))
    twin = reopened(monitor)
    for each in monitor, twin:
        play(rows[stop:900], each, start=stop)
    assert twin.scores().tobytes() == monitor.scores().tobytes()
    assert twin.graph() == monitor.graph()


def test_sensors_may_come_and_go_and_fail_at_any_moment(seed):
    rng, rows = np.random.default_rng(seed), site()
    monitor = monitor_for(rows, 400)
    for t, row in enumerate(rows[:1200]):
        deed, names = rng.integers(150), [f"s{k}" for k in rng.choice(len(ORDER), rng.integers(1, 40), False)]
        if deed == 0:
            monitor.remove(60 * t, names)
        elif deed == 1:
            monitor.add([name for name in names if name not in monitor.names])
        elif deed == 2:
            rows[t + 1 :, int(names[0][1:])] += rng.choice([3, np.nan])
        elif deed == 3:
            monitor.accept(60 * t)
        monitor.update(60 * t, row[[int(name[1:]) for name in monitor.names]])
    own, parents = monitor._detector.baseline.regressions.links()
    assert len(own) and (homes(monitor)[own] == homes(monitor)[parents]).all()
    assert reopened(monitor).graph() == monitor.graph()


def test_the_sketch_keeps_each_covariance_and_a_close_relation_closely(seed):
    rng, sketch = np.random.default_rng(seed), Sketch()
    sketch.regroup(np.full(3, NEW))
    features = 1000 + inertial(rng.normal(size=(2048, 16)), 0.9).reshape(-1, 4, 4)
    features[:, :, 2] = features[:, :, 0] - 2 * features[:, :, 1] + 0.01 * rng.normal(size=(2048, 4))
    features[:, 2, 3] = 1
    for batch in features.reshape(-1, BATCH, 4, 4):
        sketch.add(batch, np.ones(3, bool))
    moments, rows = sketch.moments(np.arange(3)), features[:, :3].reshape(2048, -1)
    assert moments.mean == pytest.approx(rows.mean(0))
    scale = np.outer(*[np.maximum(rows.std(0), 1)] * 2)
    assert moments.covariance / scale == pytest.approx(np.cov(rows.T) / scale, abs=0.35)
    assert (1, -2, -1) @ moments.covariance[:3, :3] @ (1, -2, -1) == pytest.approx(1e-4, rel=0.4)


def test_packed_products_are_the_dense_ones_within_sections(seed):
    rng = np.random.default_rng(seed)
    home, rows = rng.integers(4, size=20), rng.normal(size=(9, 20))
    pairing = Pairing(grouped(home))
    dense = rows.T @ rows * (home[:, None] == home) * ~np.eye(20, dtype=bool)
    assert pairing.square(pairing.products(rows, rows), np.arange(20)) == pytest.approx(dense)
    assert pairing.places(*pairing.ends).tolist() == list(range(len(pairing)))


def test_machines_respect_the_limit_and_leave_fixed_parts_apart(seed):
    rng = np.random.default_rng(seed)
    ends = np.array((np.arange(1, 500), rng.integers(np.arange(1, 500))))
    fixed = np.isin(np.arange(500), ends[:, rng.integers(499)])
    numbers = machines(ends, rng.random(499), np.arange(500), fixed)
    sizes = np.bincount(numbers)[numbers]
    assert sizes.max() <= LARGEST + SPARE and np.median(sizes) > LARGEST / 2
    assert len(set(numbers[fixed])) == 2
