"""Limits follow the healthy history, by the formula in docs/method.md."""

import numpy as np
import pytest

from edgewatch.detect.calibration import limits
from edgewatch.detect.tuning import TUNING


def deviation(excess, span=4.0, floor=0.0, chances=1, threshold=1.0):
    """The limit in thresholds, of a history in blocks of 100 samples."""
    second, highest = np.sort([0, *(abs(excess[k : k + 100]).max() for k in range(0, len(excess), 100))])[-2:]
    history = np.array([len(excess), 0, (excess**2).sum(), (excess**4).sum(), highest, second])
    return float(limits(history, threshold, np.array(span), np.array(floor), chances, TUNING)) / threshold


@pytest.mark.parametrize("seed", range(4))
def test_a_limit_is_wider_for_a_short_history_a_heavy_tail_or_more_chances(seed):
    rng = np.random.default_rng(seed)
    gaussian, heavy = rng.normal(0, 2, 20_000), rng.laplace(0, 2**0.5, 20_000)
    assert deviation(gaussian) == pytest.approx(2, rel=0.06)
    assert deviation(heavy) == pytest.approx(2 * 2**0.75, rel=0.12)
    assert deviation(np.tile([2.0, -2.0], 50)) == pytest.approx(2 * (1 + TUNING.youth * 36 / 100) ** 0.5)
    assert deviation(gaussian, chances=1000) == pytest.approx(deviation(gaussian) * 1000**0.1)


def test_one_burst_does_not_widen_a_limit_as_a_habit_of_them_does():
    once, twice = (np.random.default_rng(0).normal(size=20_000) for _ in range(2))
    once[500] = twice[500] = twice[9000] = 40
    assert deviation(once, threshold=6) < 2 < 10 < deviation(twice, threshold=6)


def test_a_symptom_that_has_never_moved_keeps_its_floor():
    assert deviation(np.zeros(10**6), floor=0.4) == pytest.approx(0.4, rel=1e-3)


def test_there_is_no_limit_without_a_history():
    assert deviation(np.ones(20)) == np.inf
