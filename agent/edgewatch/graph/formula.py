"""The closed form of Fattahi and Sojoudi on a given set of edges, and the checks of its optimality."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edgewatch.errors import InputError
from edgewatch.graph.solution import Floats, Indices, pairs


@dataclass(frozen=True, eq=False)
class Support:
    """A graph on `size` vertices, with an edge from each a[k] to b[k]."""

    size: int
    a: Indices
    b: Indices

    @classmethod
    def above(cls, correlation: Floats, penalty: float) -> "Support":
        """The pairs that thresholding keeps: the support of the paper's residue."""
        return cls(len(correlation), *pairs(np.abs(correlation) > penalty))

    def totals(self, at_a: Floats, at_b: Floats) -> Floats:
        """For each vertex, the sum of the values at its ends of the edges."""
        return np.add(np.bincount(self.a, at_a, self.size), np.bincount(self.b, at_b, self.size), dtype=float)

    @cached_property
    def leaves_first(self) -> list[tuple[int, int, int]]:
        """(child, parent, edge), removing one leaf at a time until only cycles are left. O(d) steps."""
        ends = np.concatenate([self.a, self.b])
        edges = np.arange(len(ends)) % max(len(self.a), 1)
        degree = np.bincount(ends, minlength=self.size).tolist()
        # The sum of a vertex's edge numbers is the number of its last edge, once it is a leaf.
        last = np.bincount(ends, edges, self.size).astype(np.intp).tolist()
        both_ends = (self.a + self.b).tolist()
        order = []
        for child in range(self.size):
            while degree[child] == 1:
                edge = last[child]
                parent = both_ends[edge] - child
                order.append((child, parent, edge))
                degree[child] = 0
                degree[parent] -= 1
                last[parent] -= edge
                child = parent
        return order

    @property
    def acyclic(self) -> bool:
        """Whether the graph is a forest."""
        return len(self.a) < self.size and len(self.leaves_first) == len(self.a)

    def components(self) -> list[Indices]:
        """The vertices of each connected component that has an edge."""
        label = np.arange(self.size)
        while ((a := label[self.a]) != (b := label[self.b])).any():
            np.minimum.at(label, np.maximum(a, b), np.minimum(a, b))
            while (label[label] != label).any():
                label = label[label]
        order = np.argsort(label, kind="stable")
        return [part for part in np.split(order, np.flatnonzero(np.diff(label[order])) + 1) if len(part) > 1]

    def residue(self, correlation: Floats, penalty: float) -> Floats:
        """The correlation on each edge, moved towards zero by λ (Definition 4)."""
        values = correlation[self.a, self.b]
        return np.asarray(values - np.copysign(penalty, values))


def formula(support: Support, residue: Floats) -> Floats:
    """Equation (18), which is equation (6) with the squares that it lacks in print."""
    if np.abs(residue).max(initial=0) >= 1:
        raise InputError("correlation: two variables are copies of each other; raise lambda, or drop one")
    entries = residue / (residue * residue - 1)
    gains = -entries * residue
    precision = np.diag(1 + support.totals(gains, gains))
    precision[support.a, support.b] = precision[support.b, support.a] = entries
    return precision


def forest_violation(correlation: Floats, penalty: float, forest: Support, residue: Floats) -> float:
    """How far the formula on a forest is from the optimality conditions (9), in O(d²).

    Its inverse is the product of the residues along each path (17). That meets (9a) and (9b) by
    construction, which leaves (9c).
    """
    inverse = np.eye(forest.size)
    along = residue.tolist()
    for child, parent, edge in reversed(forest.leaves_first):
        inverse[:, child] = np.multiply(inverse[parent], along[edge], out=inverse[child])
        inverse[child, child] = 1
    inverse -= correlation
    return max(0.0, float(max(inverse.max(), -inverse.min())) - penalty)


def definite_inverse(matrix: Floats) -> Floats | None:
    """The inverse of a symmetric matrix, or None unless it is positive definite."""
    try:
        np.linalg.cholesky(matrix)
        return symmetric(np.linalg.inv(matrix))
    except np.linalg.LinAlgError:
        return None


def symmetric(matrix: NDArray[np.floating]) -> Floats:
    """Without the asymmetry that rounding leaves."""
    return np.asarray((matrix + matrix.T) / 2, dtype=np.float64)


def log_determinant(matrix: Floats) -> float:
    """Of a symmetric matrix; minus infinity unless it is positive definite."""
    try:
        return 2 * float(np.log(np.linalg.cholesky(matrix).diagonal()).sum())
    except np.linalg.LinAlgError:
        return -math.inf


def subgradient(gradient: Floats, precision: Floats, penalty: float) -> Floats:
    """The signed breach of (9) in each entry, given the correlation minus the inverse of `precision`."""
    pull = np.where(precision == 0, -gradient.clip(-penalty, penalty), np.copysign(penalty, precision))
    np.fill_diagonal(pull, 0)
    return np.asarray(gradient + pull)


def violation(correlation: Floats, precision: Floats, penalty: float) -> float:
    """How far any symmetric matrix is from the optimality conditions (9). It takes an O(d³) inverse."""
    if (inverse := definite_inverse(precision)) is None:
        return math.inf
    return float(np.abs(subgradient(correlation - inverse, precision, penalty)).max())
