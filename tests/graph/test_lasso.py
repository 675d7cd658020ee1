import numpy as np
import pytest
from sklearn.covariance import graphical_lasso as reference_lasso

from edgewatch.errors import InputError
from edgewatch.graph.conditions import check_conditions
from edgewatch.graph.correlation import correlation_matrix
from edgewatch.graph.lasso import closed_form_lasso, graphical_lasso, optimality_violation
from edgewatch.graph.path import lasso_with_edges
from edgewatch.graph.tree import maximum_spanning_tree, tree_lasso
from tests.support import gaussian
from tests.support.gaussian import as_set, edge_set

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def reference(matrix, penalty):
    return reference_lasso(matrix, penalty, tol=1e-11, enet_tol=1e-12, max_iter=200)[1]


def breach(matrix, precision, penalty):
    """Conditions (9), pair by pair."""
    assert np.linalg.eigvalsh(precision)[0] > 0
    gaps, worst = np.linalg.inv(precision) - matrix, 0
    for (i, j), gap in np.ndenumerate(gaps):
        if i == j:
            worst = max(worst, abs(gap))
        elif precision[i, j]:
            worst = max(worst, abs(gap - penalty * np.sign(precision[i, j])))
        else:
            worst = max(worst, abs(gap) - penalty)
    return worst


def cyclic(seed, size=16):
    rng = np.random.default_rng(seed)
    return gaussian.sample_correlation(rng, gaussian.sparse_precision(rng, size), 10 * size)


@pytest.mark.parametrize("seed", range(15))
def test_random_trees_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, _ = gaussian.tree_correlation(rng, rng.integers(3, 25), 0.4, 0.8)
    matrix = gaussian.sample_correlation(rng, np.linalg.inv(truth), 1000)
    for penalty in rng.uniform(0.3, 0.8, 2):
        solution, formula = graphical_lasso(matrix, penalty), closed_form_lasso(matrix, penalty)
        expected = reference(matrix, penalty)
        assert solution.exact
        assert np.abs(solution.precision - expected).max() < 1e-6
        assert formula.exact == (np.abs(formula.precision - expected).max() < 1e-6)
        assert formula.exact == (solution.iterations == 0)
        assert formula.violation == pytest.approx(breach(matrix, formula.precision, penalty), abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("penalty", [0.02, 0.2])
def test_cyclic_graphs_agree_with_scikit_learn(seed, penalty):
    matrix = cyclic(seed)
    solution = graphical_lasso(matrix, penalty)
    assert not check_conditions(matrix, penalty).acyclic
    assert solution.exact
    assert np.abs(solution.precision - reference(matrix, penalty)).max() < 1e-6


def awkward(kind):
    rng = np.random.default_rng(0)
    plain = rng.standard_normal((100, 12))
    return correlation_matrix(
        {
            "wide": rng.standard_normal((5, 25)),
            "two rows": plain[:2],
            "copies": np.c_[plain, plain[:, :3], -2 * plain[:, :2]],
            "sums": np.c_[plain, plain[:, :6] + plain[:, 6:]],
            "constants": np.c_[plain, np.full((100, 2), 0.1)],
            "one factor": plain[:, :1] + 0.01 * rng.standard_normal((100, 20)),
            "random walks": rng.standard_normal((200, 60)).cumsum(axis=0),
            "gaps": np.where(rng.random((100, 12)) < 0.6, np.nan, plain.cumsum(axis=1)),
        }[kind]
    )


@pytest.mark.parametrize("penalty", [0.7, 0.1, 0.002])
@pytest.mark.parametrize(
    "kind", ["wide", "two rows", "copies", "sums", "constants", "one factor", "random walks", "gaps"]
)
def test_awkward_data_gets_the_optimum(kind, penalty):
    matrix = awkward(kind)
    solution = graphical_lasso(matrix, penalty)
    assert solution.exact
    assert (solution.precision == solution.precision.T).all()
    assert breach(matrix, solution.precision, penalty) < 2e-9


def test_a_singular_matrix_with_a_tiny_penalty_is_still_exact():
    solution = graphical_lasso(awkward("wide"), 5e-5)
    assert solution.exact
    assert breach(awkward("wide"), solution.precision, 5e-5) < 2e-9


def test_a_large_sparse_graph_takes_few_steps():
    matrix = cyclic(0, 150)
    solution = graphical_lasso(matrix, 0.2)
    assert 0 < solution.iterations < 8
    assert breach(matrix, solution.precision, 0.2) < 2e-9


def test_only_a_component_that_fails_the_check_is_iterated():
    rng = np.random.default_rng(0)
    tree, loops = gaussian.tree_correlation(rng, 10, 0.25, 0.3)[0], cyclic(1)
    matrix = np.block([[tree, np.zeros((10, 16))], [np.zeros((16, 10)), loops]])
    order = rng.permutation(26)
    solution = graphical_lasso(matrix[np.ix_(order, order)], 0.2)
    precision = solution.precision[np.ix_(order.argsort(), order.argsort())]
    assert np.allclose(precision, reference(matrix, 0.2), atol=1e-6)
    assert solution.iterations == graphical_lasso(loops, 0.2).iterations > 0


def test_the_approximation_on_a_cycle_improves_with_its_length():
    violations = []
    for size in 3, 4, 6, 8:
        ring = np.roll(np.eye(size), 1, axis=1) * 0.4
        solution = closed_form_lasso(np.eye(size) + ring + ring.T, 0.2)
        assert not solution.exact
        violations.append(solution.violation)
    assert violations == sorted(violations, reverse=True)
    assert violations[-1] < 1e-4


def test_an_indefinite_approximation_has_an_infinite_violation():
    assert closed_form_lasso(np.ones((6, 6)), 0.2).violation == np.inf


def test_the_formula_refuses_copies_without_a_penalty():
    with pytest.raises(InputError, match="copies"):
        closed_form_lasso(np.ones((2, 2)), 0)


@pytest.mark.parametrize("size", range(3, 12))
def test_a_singular_closed_form_is_no_obstacle(size):
    penalty = 1 - 1 / (size - 2) if size > 3 else 0.5  # the formula on a complete graph is singular here
    solution = graphical_lasso(np.ones((size, size)), penalty)
    assert breach(np.ones((size, size)), solution.precision, penalty) < 2e-9


def test_any_estimate_can_be_checked():
    matrix = cyclic(0)
    for precision in np.eye(16), reference(matrix, 0.1), np.linalg.inv(matrix):
        assert optimality_violation(matrix, precision, 0.2) == pytest.approx(breach(matrix, precision, 0.2))


def test_no_penalty_gives_the_inverse_if_there_is_one():
    solution = graphical_lasso(cyclic(0), 0)
    assert solution.exact
    assert np.allclose(solution.precision @ cyclic(0), np.eye(16))
    with pytest.raises(InputError, match="no inverse"):
        graphical_lasso(awkward("wide"), 0)


@pytest.mark.parametrize(
    ("matrix", "penalty", "cause"),
    [
        ([[1, 0.5]], 0.1, "square"),
        (np.zeros((0, 0)), 0.1, "square"),
        ([["a"]], 0.1, "numbers"),
        ([[1, np.nan], [np.nan, 1]], 0.1, "NaN"),
        ([[1, 0.5], [0.4, 1]], 0.1, "symmetric"),
        ([[4, 1], [1, 4]], 0.1, "diagonal"),
        ([[0.5, 0.1], [0.1, 0.5]], 0.1, "diagonal"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], 0.1, "semidefinite"),
        (np.ones((2, 2)), 1e-300, "no inverse"),
        (np.eye(2), -1, "lambda"),
        (np.eye(2), np.nan, "lambda"),
    ],
)
def test_bad_input_names_its_cause(matrix, penalty, cause):
    with pytest.raises(InputError, match=cause):
        graphical_lasso(matrix, penalty)


def test_conditions_match_their_definitions_and_imply_the_optimum():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(300):
        matrix, _ = gaussian.tree_correlation(rng, 8, *np.sort(rng.uniform(0.1, 0.99, 2)))
        if rng.random() < 0.3:
            matrix[np.abs(matrix) < 0.6] = 0
        penalty = rng.uniform(0, 0.9)
        off = matrix - np.eye(8)
        residue = np.sign(off) * np.maximum(np.abs(off) - penalty, 0)
        linked = (residue != 0).astype(float)
        forest = np.linalg.matrix_rank(np.diag(linked.sum(axis=0)) - linked) == linked.sum() / 2
        definite = np.linalg.eigvalsh(np.eye(8) + residue)[0] > 0
        separated = np.abs(residue).max() ** 2 <= penalty - np.abs(off[residue == 0]).max()
        found = check_conditions(matrix, penalty)
        assert (found.acyclic, found.positive_definite, found.separated) == (forest, definite, separated)
        assert not found.hold or closed_form_lasso(matrix, penalty).exact
        seen |= {("C1", forest), ("C2", definite), ("C3", separated), ("all", found.hold)}
    assert len(seen) == 8


@pytest.mark.parametrize(("leaves", "definite"), [(3, True), (5, False)])
def test_c2_fails_on_a_large_star(leaves, definite):
    matrix = np.eye(leaves + 1)
    matrix[0, 1:] = matrix[1:, 0] = 0.7
    assert check_conditions(matrix, 0.2).positive_definite == definite


@pytest.mark.parametrize("spread", [0.02, 0.1, 0.2])
def test_corollary_1_gives_the_gap_that_c3_needs(spread):
    needed = 1 - 2 * spread - np.sqrt(1 - 4 * spread)
    for gap in 0.99 * needed, 1.01 * needed:
        matrix = np.array([[1, 0.5 + spread, 0.5 - gap], [0.5 + spread, 1, 0.5], [0.5 - gap, 0.5, 1]])
        assert check_conditions(matrix, 0.5 - gap / 2).separated == (gap > needed)


def test_example_1_reaches_every_number_of_edges():
    rng = np.random.default_rng(0)
    matrix = correlation_matrix(rng.standard_normal((20, 10)) @ rng.standard_normal((10, 10)))
    for edges in range(46):
        solution = lasso_with_edges(matrix, edges)
        assert len(solution.edges) == edges
        assert breach(matrix, solution.precision, solution.penalty) < 2e-9


def test_example_2_has_the_closed_form():
    matrix, edges = gaussian.separated_tree(np.random.default_rng(0), 100, gap=0.011)
    solution = graphical_lasso(matrix, 0.85 - 1e-4)
    assert check_conditions(matrix, 0.85 - 1e-4).hold
    assert (solution.exact, solution.iterations, as_set(solution.edges)) == (True, 0, edges)


def test_example_3_recovers_the_circuit():
    matrix = gaussian.sample_correlation(np.random.default_rng(0), gaussian.capacitance(), 2000)
    for solution in tree_lasso(matrix), lasso_with_edges(matrix, 9):
        assert solution.exact
        assert as_set(solution.edges) == as_set(gaussian.CIRCUIT)
        assert np.abs(solution.precision - reference(matrix, solution.penalty)).max() < 1e-6


@pytest.mark.parametrize(
    ("matrix", "edges", "cause"),
    [
        (np.full((3, 3), 0.5) + np.eye(3) / 2, 2, "tied .* 0 or 3"),
        (awkward("copies"), 1, "tied .* 0 or 7"),
        (np.eye(3), 1, "gives 0"),
        (correlation_matrix(np.random.default_rng(0).standard_normal((3, 8))), 28, "or fewer"),
        (np.eye(3), 4, "0 to 3"),
        (np.eye(3), -1, "0 to 3"),
        (np.eye(3), 1.5, "whole number"),
    ],
)
def test_an_impossible_number_of_edges_names_the_possible_ones(matrix, edges, cause):
    with pytest.raises(InputError, match=cause):
        lasso_with_edges(matrix, edges)


@pytest.mark.parametrize("seed", range(10))
def test_the_spanning_tree_is_the_strongest(seed):
    from scipy.sparse.csgraph import minimum_spanning_tree

    strength = np.random.default_rng(seed).random((seed + 1, seed + 1))
    strength += strength.T
    expected = np.column_stack(minimum_spanning_tree(3 - strength).nonzero())
    assert as_set(zip(*maximum_spanning_tree(strength), strict=True)) == as_set(expected)


def test_the_tree_is_called_exact_only_when_it_is_the_optimum():
    rng, verdicts = np.random.default_rng(0), set()
    for high in np.linspace(0.45, 0.9, 12):
        truth, edges = gaussian.tree_correlation(rng, 12, 0.4, high)
        matrix = gaussian.sample_correlation(rng, np.linalg.inv(truth), 3000)
        solution = tree_lasso(matrix)
        assert edge_set(solution.precision) == edges
        assert solution.exact == (
            np.abs(solution.precision - reference(matrix, solution.penalty)).max() < 1e-6
        )
        verdicts.add(solution.exact)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("matrix", "edges"),
    [(np.ones((4, 4)), 3), (np.zeros((3, 3)), 0), ([[1]], 0), ([[1, -1, 0], [-1, 1, 0], [0, 0, 0]], 1)],
)
def test_the_tree_copes_with_copies_and_constants(matrix, edges):
    solution = tree_lasso(matrix)
    assert len(solution.edges) == edges
    assert np.linalg.eigvalsh(solution.precision)[0] > 0
