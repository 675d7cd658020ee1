"""Seeded property tests of the detector's arithmetic, against direct calculations."""

import numpy as np
import pytest

from edgewatch import RunningCovariance
from edgewatch.detect.baseline.features import CLOCK, LAG, LEVEL, PREVIOUS, STEP, VALUE, column
from edgewatch.detect.baseline.fit import whole as whole_fit
from edgewatch.detect.baseline.local_sums import square
from edgewatch.detect.baseline.moments import SPANS
from edgewatch.detect.baseline.section import Section
from edgewatch.detect.baseline.section_sums import SectionSums
from edgewatch.detect.baseline.selection import choose, ridges
from edgewatch.detect.checks.pairs import Pairs
from edgewatch.detect.incidents.edges import changed_edges
from edgewatch.detect.tuning import PREDICTORS, TUNING
from tests.detect.rig import monitor_for, plant, play

pytestmark = pytest.mark.parametrize("seed", range(8))


def mixed(rng, count, size):
    return rng.normal(size=(count, size)) @ rng.normal(size=(size, size))


def test_the_running_covariance_is_the_batch_one(seed):
    rng = np.random.default_rng(seed)
    rows, running = 1e6 + mixed(rng, 200, 5), RunningCovariance.empty(5)
    for row in rows[:50]:
        running.update(row)
    running.merge(150, rows[50:].mean(0), np.cov(rows[50:].T, bias=True), np.ones(5, bool))
    assert running.mean == pytest.approx(rows.mean(0))
    assert running.covariance == pytest.approx(np.cov(rows.T, bias=True), abs=1e-7)


def test_missing_values_leave_the_running_covariance_unbiased(seed):
    rng = np.random.default_rng(seed)
    rows, running = (
        5 + rng.normal(size=(3000, 1)) + 0.5 * rng.normal(size=(3000, 3)),
        RunningCovariance.empty(3),
    )
    holed = np.where(rng.random(rows.shape) < 0.3, np.nan, rows)
    for row in holed:
        running.update(row)
    assert running.mean == pytest.approx(np.nanmean(holed, 0))
    assert running.covariance.diagonal() == pytest.approx(np.nanvar(holed, 0))
    assert running.covariance == pytest.approx(np.cov(rows.T), abs=0.12)


def train(sums, rng, previous, usable=True):
    """One block with these previous values, and noise for the other features. Returns all the features."""
    features = rng.normal(size=(len(previous), 3, previous.shape[1] + 1))
    features[:, PREVIOUS, :-1] = previous
    usable = np.broadcast_to(usable, previous.shape[1])
    sums.add(features.reshape(len(features), -1), usable, usable)
    sums.commit(1e9)
    return np.concatenate((features, features[:, [PREVIOUS]] + features[:, [STEP]]), 1)


def test_the_predictors_are_those_of_forward_selection(seed):
    rng, sums, p = np.random.default_rng(seed), SectionSums.empty(10), 10
    rows = train(sums, rng, 5 * mixed(rng, 600, p)).reshape(600, -1)
    site, nothing = Section(sums, 1), np.full((1, PREDICTORS), column(VALUE, CLOCK, p))
    ridged = np.corrcoef(rows.T) + np.diag(ridges(site, TUNING)[LEVEL])
    target, others = column(VALUE, 0, p), column(np.arange(4)[:, None], np.arange(1, p), p).ravel()

    def left(columns):
        return 1 - ridged[target, columns] @ np.linalg.solve(
            ridged[np.ix_(columns, columns)], ridged[columns, target]
        )

    chosen = choose(site, LEVEL, np.array([0]), np.ones((1, p)), nothing, TUNING)[0].tolist()
    chosen = [each for each in chosen if each != nothing[0, 0]]
    assert chosen
    for count in range(1, len(chosen) + 1):
        best = min(left([*chosen[: count - 1], each]) for each in others if each not in chosen[: count - 1])
        assert left(chosen[:count]) == pytest.approx(best, abs=1e-4)


def test_other_predictors_and_back_leave_the_overall_regression_as_it_was(seed):
    rows = plant(1500, seed, clusters=1)
    play(rows, monitor := monitor_for(rows, 2000))
    baseline = monitor._detector.baseline
    sums = baseline.regressions.sums
    before = whole_fit(sums, np.arange(4), TUNING)[1]
    predictors, count = sums.columns()[..., 1:-1], sums.learned[..., 0].copy()
    others = predictors.copy()
    others[LEVEL, 0, 0] = column(LAG, 3, 4)
    for each in others, predictors:
        sums.restructure(baseline.site.sections[0], each, 0)
    after = whole_fit(sums, np.arange(4), TUNING)[1]
    assert sums.learned[..., 0] == pytest.approx(count)
    assert after[..., -1] == pytest.approx(before[..., -1], rel=0.15)
    assert np.linalg.eigvalsh(square(sums.learned).astype(float)).min() > -0.01


def test_an_absent_sensor_keeps_its_relation_while_the_others_move_away(seed):
    rng, sums = np.random.default_rng(seed), SectionSums.empty(3)
    for block in range(11):
        away = block >= 6
        x, y = rng.normal(size=(2, 127)) * (1 + away) + 5 * away
        third = (2 * x + 0.1 * rng.normal(size=127)) * (not away)
        train(sums, rng, np.column_stack([x, y, third]), [True, True, not away])
    whole = sums.moments.whole(3)
    mean, covariance = whole.mean[:3], whole.covariance[:3, :3]
    assert mean[0] > 2
    assert mean[2] == pytest.approx(2 * mean[0], abs=0.2)
    assert covariance[2, 0] / covariance[0, 0] == pytest.approx(2, abs=0.05)
    assert covariance[2, 2] - covariance[2, 0] ** 2 / covariance[0, 0] == pytest.approx(0.01, abs=0.008)


def test_late_sensors_get_the_moments_that_they_would_have_had_all_along(seed):
    rng, sums = np.random.default_rng(seed), SectionSums.empty(6)
    joins = np.array([0, 0, *np.sort(rng.choice(np.arange(10, 24), 4, replace=False))])
    mixing = np.column_stack([np.eye(2), rng.normal(size=(2, 4))])
    for block in range(32):
        rows = rng.normal(block / 4, 1, (127, 2)) @ mixing + 0.05 * rng.normal(size=(127, 6))
        train(sums, rng, rows * (joins <= block), joins <= block)
        assert len(sums.moments.spans) <= SPANS
    whole = sums.moments.whole(6)
    mean, covariance = whole.mean[:6], whole.covariance[:6, :6]
    assert mean == pytest.approx(mean[:2] @ mixing, abs=0.05)
    assert covariance == pytest.approx(mixing.T @ covariance[:2, :2] @ mixing, rel=0.03, abs=0.15)
    assert np.linalg.eigvalsh(covariance)[0] > 0


def cusums(rng, rho, scale=1.0):
    """After the correlations `rho`, one column a pair of sensors. The last 200 rows do not train.

    Those for a rise are above the diagonal.
    """
    rows = rng.normal(size=(len(rho), 2 * rho.shape[1]))
    rows[:, 1::2] = rho * rows[:, ::2] + np.sqrt(1 - rho**2) * rows[:, 1::2]
    rows[-200:] *= scale
    play(rows[:-200], monitor := monitor_for(rows, 10**6))
    monitor._detector.sensors.tainted[:] = True
    play(rows[-200:], monitor, start=len(rows) - 200)
    pairs = monitor._detector.check(Pairs)
    rise, fall = (pairs.pairing.square(each, np.arange(rows.shape[1])) for each in pairs.cusum)
    return np.triu(rise) + np.tril(fall)


def test_a_pair_gathers_evidence_only_for_the_way_that_it_moved(seed):
    rng = np.random.default_rng(seed)
    rho = np.full((1200, 2), before := rng.uniform(-0.1, 0.9))
    rho[-200:, 1] = before - 0.7 * (1 - before**2)
    cusum = cusums(rng, rho, scale=1.15)
    assert max(cusum[0, 1], cusum[1, 0], cusum[2, 3]) < min(12, cusum[3, 2]) and cusum[3, 2] > 8


def test_a_correlation_that_has_always_wandered_gathers_less_evidence_than_a_steady_one(seed):
    rng, rho = np.random.default_rng(seed), np.zeros((2400, 6))
    rho[:, 0] = np.tile([0.5, -0.5], 6).repeat(200)
    rho[-200:, :2] = 0.5
    cusum = cusums(rng, rho)
    assert 1.5 * cusum[0, 1] < cusum[2, 3]


def test_one_changed_entry_is_one_changed_edge(seed):
    rng = np.random.default_rng(seed)
    before = np.eye(8) - 0.35 * (np.eye(8, k=1) + np.eye(8, k=-1))
    a = int(rng.integers(7))
    after = before.copy()
    after[a, a + 1] = after[a + 1, a] = 0.35
    scale = np.outer(*[np.linalg.inv(before).diagonal() ** -0.5] * 2)
    old, new = np.linalg.inv(before) * scale, np.linalg.inv(after) * scale
    bar = np.full((8, 8), TUNING.edge)
    (edge,) = changed_edges(old, new, 2000, bar, bar < 0, TUNING)
    assert (edge.a, edge.b, edge.change) == (a, a + 1, "reversed")
    assert (edge.before, edge.after) == pytest.approx((0.35, -0.35), abs=0.06)
    assert changed_edges(old, old, 2000, bar, bar < 0, TUNING) == []
