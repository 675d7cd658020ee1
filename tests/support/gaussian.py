"""Gaussian graphical models with a known answer, for the tests and benchmarks of the papers."""

import numpy as np

STRENGTH = 0.3  # of each edge in a `sparse_precision`, as a partial correlation


def draw(rng, precision, samples):
    factor = np.linalg.cholesky(np.linalg.inv(precision))
    return rng.standard_normal((samples, len(precision))) @ factor.T


def sample_correlation(rng, precision, samples):
    return np.corrcoef(draw(rng, precision, samples), rowvar=False)


def random_tree(rng, size):
    """Each vertex joins a random earlier one; the labels are then shuffled."""
    label = rng.permutation(size)
    return [(int(label[rng.integers(child)]), int(label[child])) for child in range(1, size)]


def tree_correlation(rng, size, low, high):
    """The true correlations of a random tree whose edges have sizes from `low` to `high`, and the edges."""
    edges, matrix = random_tree(rng, size), np.eye(size)
    for parent, child in edges:
        matrix[child] = matrix[:, child] = matrix[parent] * rng.uniform(low, high) * rng.choice([-1, 1])
        matrix[child, child] = 1
    return matrix, as_set(edges)


def sparse_precision(rng, size, degree=3, strength=STRENGTH):
    """A union of random matchings, so that no vertex has more than `degree` edges."""
    while True:
        precision = np.eye(size)
        for _ in range(degree):
            a, b = rng.permutation(size).reshape(2, -1)
            precision[a, b] = precision[b, a] = strength * rng.choice([-1, 1], len(a))
        if np.linalg.eigvalsh(precision)[0] > 0.05:
            return precision


def move_edge(rng, precision):
    """A copy in which one edge is lost, and one of the same size gained between two other vertices."""
    edges = np.argwhere(np.triu(precision, 1))
    while True:
        a, b = rng.choice(edges)
        c, d = rng.choice(len(precision), 2, replace=False)
        after = precision.copy()
        after[c, d] = after[d, c] = precision[a, b]
        after[a, b] = after[b, a] = 0
        if precision[c, d] == 0 and not {a, b} & {c, d} and np.linalg.eigvalsh(after)[0] > 0.02:
            return after


def as_set(edges):
    return {(int(min(edge)), int(max(edge))) for edge in edges}


def edge_set(precision):
    return as_set(np.argwhere(np.triu(precision, 1)))


def separated_tree(rng, size, gap):
    """Example 2: tree entries of size 0.85 to 0.95, and all the others below 0.85 - `gap`."""
    matrix = np.triu(rng.uniform(gap - 0.85, 0.85 - gap, (size, size)), 1)
    edges = as_set(random_tree(rng, size))
    for a, b in sorted(edges):
        matrix[a, b] = rng.uniform(0.85, 0.95) * rng.choice([-1, 1])
    return matrix + matrix.T + np.eye(size), edges


CIRCUIT = [(0, 4), (1, 4), (2, 4), (3, 2), (4, 5), (5, 6), (5, 7), (5, 8), (8, 9)]


def capacitance():
    """Example 3, equation (8): unit parts along a tree of 10 nodes, and 0.1 to ground at the 5th and 6th."""
    matrix = np.zeros((10, 10))
    for a, b in CIRCUIT:
        matrix[a, b] = matrix[b, a] = -1
    ground = np.isin(np.arange(10), [4, 5]) * 0.1
    return matrix + np.diag(ground - matrix.sum(axis=1))
