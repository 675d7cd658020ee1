"""Faults are found, named and described."""

import re

import numpy as np
import pytest

from edgewatch import graphical_lasso
from edgewatch.detect.incidents.blame import second_opinion
from tests.detect.rig import LEARN, TICK, inertial, monitor_for, plant, play, story

ONSET = LEARN + 300


def broken(kind, seed, count=400):
    rows, rng = plant(ONSET + count, seed), np.random.default_rng(seed + 100)
    tail = rows[ONSET:, 1]
    tail[:] = {
        "decoupled": 20 + inertial(rng.normal(size=count), 0.9) + 0.2 * rng.normal(size=count),
        "offset": tail + 1.5,
        "drifting": tail + np.linspace(0, 2, count),
        "stuck": rows[ONSET - 1, 1],
        "noisy": tail + rng.normal(size=count),
    }[kind]
    return rows


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("kind", "within"), [("decoupled", 30), ("offset", 10), ("drifting", 200), ("stuck", 30), ("noisy", 40)]
)
def test_each_kind_of_trouble_is_one_incident_that_names_it(kind, within, seed):
    events = play(broken(kind, seed))
    (row, first), (_, last) = events[0], events[-1]
    assert story(events) == [("raised", "s1")]
    assert ONSET <= row <= ONSET + within
    assert ONSET - 16 <= first.onset / TICK <= row
    assert last.sensors[0].kind == kind
    assert len(events) <= 6
    assert last.summary.startswith("s1 ")


def test_a_decoupled_sensor_has_lost_its_edges():
    _, last = play(broken("decoupled", 0))[-1]
    lost = [edge for edge in last.edges if edge.change == "lost"]
    assert lost
    for edge in lost:
        assert "s1" in (edge.a, edge.b)
        assert {edge.a, edge.b} <= {"s0", "s1", "s2", "s3"}
        assert edge.before > 0.2 > 2 * abs(edge.after)
    assert "stopped following" in last.summary


def test_an_offset_says_which_way_and_how_far():
    summary = play(broken("offset", 0))[0][1].summary
    size, value, expected = re.search(r"read (.+) higher .* lately (.+) where (.+) is", summary).groups()
    assert float(size) == pytest.approx(1.5, abs=0.35)
    assert float(value) - float(expected) == pytest.approx(float(size), abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_faint_rewiring_gives_exactly_its_edges(seed):
    """The setting of the FOLk-DGM paper, but nobody says when the change comes."""
    rng, before = np.random.default_rng(seed), np.eye(12) - 0.3 * (np.eye(12, k=1) + np.eye(12, k=-1))
    after = before.copy()
    after[2, 3] = after[3, 2] = 0
    after[6, 10] = after[10, 6] = -0.3
    rows = np.vstack(
        [
            rng.multivariate_normal(np.zeros(12), np.linalg.inv(k), n)
            for k, n in ((before, 2200), (after, 900))
        ]
    )
    events = play(rows, learn=2000)
    assert 2200 < events[0][0] < 2500
    latest = {event.id: event for _, event in events}.values()
    edges = {(edge.a, edge.b): edge for event in latest for edge in event.edges}
    assert {pair: edge.change for pair, edge in edges.items()} == {
        ("s2", "s3"): "lost",
        ("s6", "s10"): "gained",
    }
    assert edges["s2", "s3"].before == pytest.approx(0.3, abs=0.08)
    assert edges["s6", "s10"].after == pytest.approx(0.3, abs=0.12)


def test_a_slow_drift_does_not_creep_into_an_old_model_of_fast_sensors():
    rows = plant(16_000, clusters=1)
    rows[12_000:, 1] += np.linspace(0, 1.5, 4000)
    assert story(play(rows, tick=1))[0] == ("raised", "s1")


def test_a_switch_is_never_blamed():
    rng = np.random.default_rng(0)
    on = (inertial(rng.normal(size=ONSET + 200), 0.9) > 0) * 1.0
    rows = np.column_stack([on, 30 * on + rng.normal(size=len(on)), plant(len(on), clusters=1)])
    rows[ONSET:, 0] = 1 - on[ONSET:]
    assert story(play(rows)) == [("raised", "s1")]


def test_a_setpoint_is_never_blamed():
    rows = broken("offset", 0)
    monitor = monitor_for(rows)
    monitor.set_contexts({"s1": True})
    assert all(suspect.name != "s1" for _, event in play(rows, monitor) for suspect in event.sensors)
    assert np.isnan(monitor.scores()[1])


def test_the_graph_is_a_forest_with_no_edge_between_unrelated_sensors():
    rows = np.column_stack([plant(LEARN), inertial(np.random.default_rng(1).normal(size=(LEARN, 20)), 0.99)])
    monitor = monitor_for(rows)
    play(rows, monitor)
    graph = monitor.graph()
    assert len(graph.edges) == 9
    assert all(int(edge.a[1:]) // 4 == int(edge.b[1:]) // 4 < 3 for edge in graph.edges)
    assert all(edge.tree and 0.3 < edge.partial_correlation < 0.8 for edge in graph.edges)
    assert monitor.expected()[:12] == pytest.approx(rows[-1, :12], abs=0.8)


def test_the_graph_of_a_chain_is_the_lassos_optimum():
    precision = np.eye(6) - 0.25 * (np.eye(6, k=1) + np.eye(6, k=-1))
    rows = np.random.default_rng(0).multivariate_normal(np.zeros(6), np.linalg.inv(precision), LEARN)
    play(rows, monitor := monitor_for(rows))
    graph, innovations = monitor.graph(), monitor._detector.baseline.site.sections[0].innovations
    optimum = graphical_lasso(innovations.correlation.astype(float), graph.penalty)
    assert graph.exact
    assert [(edge.a, edge.b) for edge in graph.edges] == [(f"s{k}", f"s{k + 1}") for k in range(5)]
    assert [edge.partial_correlation for edge in graph.edges] == pytest.approx(optimum.partial_correlations)


def test_the_others_agree_again_only_without_the_culprit():
    rows = plant(ONSET + 8, clusters=1)
    rows[ONSET:, 1] += 2
    play(rows, monitor := monitor_for(rows, 10**6))
    first, culprit, *others = (second_opinion(monitor._detector, sensor)[1] for sensor in range(4))
    assert culprit > 2 * max(first, *others)


def test_two_sensors_that_nothing_tells_apart_are_both_named():
    rows = plant(ONSET + 400, clusters=1, size=2)
    rows[ONSET:, 1] += np.linspace(0, 2, 400)
    _, event = play(rows)[0]
    assert {suspect.name for suspect in event.sensors} == {"s0", "s1"}
    assert f"It could as well be {event.sensors[1].name}" in event.summary


def test_a_fouled_sensor_is_found_although_it_stays_close_to_what_the_others_say():
    rng = np.random.default_rng(0)
    slow = inertial(rng.normal(size=(4600, 4)), 0.999)
    rows = slow + inertial(rng.normal(size=(4600, 1)), 0.9) * 0.25 + 0.02 * rng.normal(size=(4600, 4))
    rows[:, 1:] = rows[:, :1] * 0.8 + 0.3 * rows[:, 1:]
    rows[4000:, 1] = rows[3999, 1] + (rows[4000:, 1] - rows[3999, 1]) / 4
    assert story(play(rows, learn=3900)) == [("raised", "s1")]


@pytest.mark.parametrize("fault", ["jump", "frozen"])
def test_a_blatant_fault_is_found_quickly_in_a_sensor_that_nothing_explains(fault):
    rng = np.random.default_rng(0)
    rows = 7 + inertial(rng.normal(size=(ONSET + 150, 3)), 0.99).round(2)
    if fault == "jump":
        rows[ONSET : ONSET + 14, 0] += 4  # standard deviations
    else:
        rows[ONSET:, 0] = rows[ONSET - 1, 0]
    row, event = play(rows)[0]
    assert (event.sensors[0].name, event.sensors[0].kind == "stuck") == ("s0", fault == "frozen")
    assert ONSET <= row <= ONSET + (3 if fault == "jump" else 120)


@pytest.mark.parametrize("seed", range(4))
def test_a_stuck_sensor_takes_the_blame_from_its_twin(seed):
    rows = plant(1300, seed, clusters=1)
    twin = rows[:, 0] + 0.02 * np.random.default_rng(seed).normal(size=1300)
    rows = np.column_stack([rows, twin])
    rows[1200:, 4 * (seed % 2)] = rows[1199, 4 * (seed % 2)]
    assert story(play(rows)) == [("raised", f"s{4 * (seed % 2)}")]
