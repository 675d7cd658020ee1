import pickle

import numpy as np
import pytest

from edgewatch.errors import InputError
from edgewatch.graph.folk import DifferenceLearner, FolkDGM, regression_weights
from tests.support import gaussian
from tests.support.gaussian import STRENGTH, as_set, edge_set


def change(seed, samples):
    rng = np.random.default_rng(seed)
    before = gaussian.sparse_precision(rng, 20)
    after = gaussian.move_edge(rng, before)
    return regression_weights(before), regression_weights(after), gaussian.draw(rng, after, samples)


def learn(weights, rows, block, vertices=range(20), bound=0.6):
    learner = DifferenceLearner(weights[vertices], np.array(vertices), bound)
    for part in np.split(rows, len(rows) // block):
        learner.update(part.T @ part / block, block)
    return learner.difference


def test_regression_weights_are_the_least_squares_fit():
    rows = np.random.default_rng(0).standard_normal((50, 4)).cumsum(axis=1)
    weights = regression_weights(np.linalg.inv(rows.T @ rows))
    assert np.allclose(weights[0], [0, *np.linalg.lstsq(rows[:, 1:], rows[:, 0], rcond=None)[0]])


@pytest.mark.parametrize("seed", range(3))
def test_big_blocks_are_as_accurate_as_single_samples(seed):
    before, after, rows = change(seed, 2000)
    single, *blocks = (np.abs(before + learn(before, rows, n) - after).max() for n in (1, 50, 500, 2000))
    assert single < 0.1
    assert max(blocks) < 1.2 * single


def test_some_vertices_can_be_learned_alone_and_in_any_common_unit():
    before, after, rows = change(0, 2000)
    vertices = np.flatnonzero((before != after).any(axis=1))
    difference = learn(before, rows, 500, vertices)
    assert np.abs(difference - (after - before)[vertices]).max() < 0.1
    assert np.allclose(learn(before, 1e6 * rows, 500, vertices), difference)


def test_the_difference_stays_within_its_bound():
    before, _, rows = change(0, 2000)
    folk = FolkDGM(before, bound=0.1)
    folk.update(rows)
    for difference in folk.difference, folk.learner.difference:
        assert 0.09 < np.abs(difference).sum(axis=1).max() <= 0.1 + 1e-12
        assert not difference.diagonal().any()


@pytest.mark.parametrize("bound", [0.3, 3.0])
def test_successive_changes_are_each_localised(bound):
    rng = np.random.default_rng(0)
    before = gaussian.sparse_precision(rng, 20)
    folk = FolkDGM(regression_weights(before), bound)
    for _ in range(12):
        after = gaussian.move_edge(rng, before)
        folk.change_point()
        for block in np.split(gaussian.draw(rng, after, 1500), 15):
            folk.update(block)
        gained, lost = map(as_set, folk.changed_edges(STRENGTH))
        assert (gained, lost) == (edge_set(after) - edge_set(before), edge_set(before) - edge_set(after))
        assert as_set(folk.edges(STRENGTH)) == edge_set(after)
        before = after
    assert np.abs(folk.weights - regression_weights(before)).max() < 0.12


def test_selection_leaves_unchanged_vertices_alone():
    before, after, rows = change(1, 1000)
    folk = FolkDGM(before, 0.6)
    folk.update(rows)
    assert folk.learner.difference.any(axis=1).all()
    assert ((folk.difference != 0) == (before != after)).all()


def test_an_edge_needs_two_thirds_of_kappa_in_either_direction():
    folk = FolkDGM(np.array([[0, 0.19, 0], [0.19, 0, 0], [-0.21, 0, 0]]), 1.0)
    assert folk.edges(0.3).tolist() == [[0, 2]]


def test_memory_is_bounded_and_the_state_can_be_saved():
    before, _, rows = change(0, 5000)
    folk = FolkDGM(before, 0.6)
    folk.update(rows[0])
    saved = pickle.dumps(folk)
    copy = pickle.loads(saved)
    for learner in folk, copy:
        learner.update(rows[1:])
    assert len(pickle.dumps(folk)) == len(saved)
    assert (copy.weights == folk.weights).all()


def test_constants_and_copies_stay_finite():
    x = np.random.default_rng(0).standard_normal((500, 2))
    folk = FolkDGM(np.zeros((4, 4)), 1.0)
    folk.update(np.zeros(4))
    folk.update(np.zeros((0, 4)))
    assert not folk.weights.any()
    folk.update(np.c_[x, x[:, 0], np.zeros(500)])
    assert folk.edges(0.3).tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda folk: folk.update([1, 2]), "rows of 3"),
        (lambda folk: folk.update([1, np.nan, 2]), "no gaps"),
        (lambda folk: folk.learner.update(np.full((3, 3), np.nan), 1), "finite"),
        (lambda folk: folk.edges(0), "kappa"),
        (lambda folk: FolkDGM(np.zeros((2, 3)), 1), "square"),
        (lambda folk: FolkDGM(np.zeros((3, 3)), 0), "bound"),
        (lambda folk: regression_weights(np.zeros((3, 3))), "diagonal"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(call, cause):
    folk = FolkDGM(np.zeros((3, 3)), 1.0)
    saved = pickle.dumps(folk)
    with pytest.raises(InputError, match=cause):
        call(folk)
    assert pickle.dumps(folk) == saved
