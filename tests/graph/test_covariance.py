import numpy as np
import pytest

from edgewatch.graph.covariance import CHUNK, RunningCovariance

SIZE = CHUNK + 3


@pytest.mark.parametrize("keep", [1.0, 0.6])
def test_merged_blocks_give_the_batch_answer_with_older_ones_weighing_less(keep):
    rng = np.random.default_rng(0)
    blocks = [rng.normal(5 * rng.normal(size=SIZE), 1, (rows, SIZE)) for rows in (7, 30, 2, 11)]
    running, weights = RunningCovariance.empty(SIZE), np.zeros(0)
    for block in blocks:
        running.merge(len(block), block.mean(0), np.cov(block.T, bias=True), np.ones(SIZE, bool), keep)
        weights = np.append(keep * weights, np.ones(len(block)))
    rows = np.vstack(blocks)
    np.testing.assert_allclose(running.mean, np.average(rows, 0, weights))
    np.testing.assert_allclose(running.covariance, np.cov(rows.T, aweights=weights, bias=True), atol=1e-10)


def test_a_missing_value_leaves_its_variable_alone():
    rows = np.random.default_rng(1).normal(size=(40, 3))
    rows[25:, 2] = np.nan
    running = RunningCovariance.empty(3)
    for row in rows:
        running.update(row)
    np.testing.assert_allclose(running.covariance[:2, :2], np.cov(rows[:, :2].T, bias=True))
    np.testing.assert_allclose(running.covariance[2], np.cov(rows[:25].T, bias=True)[2])
