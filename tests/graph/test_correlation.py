import numpy as np
import pytest

from edgewatch.errors import InputError
from edgewatch.graph.correlation import correlation_matrix


@pytest.fixture
def table():
    return np.random.default_rng(0).standard_normal((200, 5)).cumsum(axis=1)


def test_units_and_offsets_do_not_matter(table):
    changed = table * [1e-200, 1e300, 1, 1, 1] + [0, 0, 1e9, 0, 0]
    assert np.allclose(correlation_matrix(changed), np.corrcoef(table.T), atol=1e-7)


def test_each_pair_uses_the_rows_that_it_shares(table):
    table[np.random.default_rng(1).random(table.shape) < 0.05] = np.nan
    table[0, 0] = np.inf
    for (a, b), found in np.ndenumerate(correlation_matrix(table)):
        shared = table[np.isfinite(table[:, [a, b]]).all(axis=1)]
        assert found == pytest.approx(np.corrcoef(shared[:, a], shared[:, b])[0, 1])


@pytest.mark.parametrize(
    "column",
    [np.full(200, 0.1), np.full(200, np.nan), np.r_[1, 2, 4, [np.nan] * 197], np.r_[np.nan, [0.1] * 199]],
)
def test_a_column_without_information_changes_nothing_else(table, column):
    matrix = correlation_matrix(np.c_[column, table])
    assert matrix[0].tolist() == [1, 0, 0, 0, 0, 0]
    assert np.allclose(matrix[1:, 1:], np.corrcoef(table.T))


def test_contradicting_pairs_still_give_a_valid_matrix():
    x, gap = np.arange(20.0), np.full(20, np.nan)
    matrix = correlation_matrix(np.r_[np.c_[x, x, gap], np.c_[gap, x, x], np.c_[x, gap, -x]])
    assert np.linalg.eigvalsh(matrix)[0] > -1e-12
    assert np.allclose(matrix, [[1, 0.5, -0.5], [0.5, 1, 0.5], [-0.5, 0.5, 1]])


@pytest.mark.parametrize("samples", [[1, 2, 3], [[1, 2]], np.zeros((3, 0))])
def test_too_small_a_table_is_refused(samples):
    with pytest.raises(InputError, match="at least two rows"):
        correlation_matrix(samples)
