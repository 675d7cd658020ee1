"""Theorem 3's sufficient conditions for the closed form to be the optimum."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgewatch.graph.checks import as_correlation, as_penalty
from edgewatch.graph.formula import Support, log_determinant
from edgewatch.graph.solution import Floats


@dataclass(frozen=True)
class Conditions:
    """C1 to C3. They are conservative: the closed form is often exact although they fail."""

    acyclic: bool
    """C1: the thresholded graph has no cycle."""
    positive_definite: bool
    """C2: so is the identity plus the residue."""
    separated: bool
    """C3: (σ_1 - λ)² ≤ λ - σ_(k+1), where σ_(k+1) is the largest correlation that thresholding drops."""

    @property
    def hold(self) -> bool:
        """Whether all three do."""
        return self.acyclic and self.positive_definite and self.separated


def check_conditions(correlation: ArrayLike, penalty: float) -> Conditions:
    """Report C1 to C3 in O(d²). Only where C1 has failed does C2 take a Cholesky factorisation."""
    matrix, penalty = as_correlation(correlation), as_penalty(penalty)
    support = Support.above(matrix, penalty)
    residue = support.residue(matrix, penalty)
    dropped = np.abs(matrix)
    dropped[dropped > penalty] = 0
    np.fill_diagonal(dropped, 0)
    separated = bool(np.abs(residue).max(initial=0) ** 2 <= penalty - dropped.max())
    return Conditions(support.acyclic, _definite(support, residue), separated)


def _definite(support: Support, residue: Floats) -> bool:
    if not support.acyclic:
        matrix = np.eye(support.size)
        matrix[support.a, support.b] = matrix[support.b, support.a] = residue
        return log_determinant(matrix) > -np.inf
    pivots = np.ones(support.size)  # eliminating a leaf changes only its parent's pivot
    for child, parent, edge in support.leaves_first:
        pivots[parent] -= residue[edge] ** 2 / pivots[child]
        if pivots[parent] <= 0:
            return False
    return True
