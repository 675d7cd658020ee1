"""The sparsity path: Theorem 1 says that edges come and go one at a time, so bisection finds any number."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from edgewatch.errors import InputError
from edgewatch.graph.checks import as_correlation
from edgewatch.graph.lasso import optimum
from edgewatch.graph.solution import TOLERANCE, Floats, Solution, pairs

# In units of λ. Breakpoints closer than this are a tie, since the solver cannot tell them apart.
RESOLUTION = 10 * TOLERANCE


def lasso_with_edges(correlation: ArrayLike, edges: int) -> Solution:
    """The optimum at a λ that gives exactly this many edges.

    Where ties or a singular matrix leave no such λ, the error names the nearest counts that can be had.
    """
    matrix = as_correlation(correlation)
    most = len(matrix) * (len(matrix) - 1) // 2
    if not isinstance(edges, Integral) or not 0 <= edges <= most:
        raise InputError(f"{edges} edges were asked for; give a whole number from 0 to {most}")
    strengths = np.sort(np.abs(matrix[pairs(matrix != 0)]))[::-1]
    sparse = optimum(matrix, float(strengths[0]) if len(strengths) else 1.0)
    if edges == 0:
        return sparse

    dense = None
    guesses = _descending_penalties(strengths, edges)
    while dense is None or sparse.penalty - dense.penalty > RESOLUTION:
        penalty = (sparse.penalty + dense.penalty) / 2 if dense else next(guesses, None)
        if penalty is None or not (solution := optimum(matrix, penalty)).exact:
            raise InputError(
                f"no lambda was found for {edges} edges: {sparse.penalty:.3g} gives {len(sparse.edges)}, "
                "and a smaller one gives no more or is lost in rounding; ask for that many or fewer"
            )
        if len(solution.edges) == edges:
            return solution
        sparse, dense = (solution, dense) if len(solution.edges) < edges else (sparse, solution)
    raise InputError(
        f"no lambda gives exactly {edges} edges: several are tied at {dense.penalty:.6g}, as with copies "
        f"of a column; ask for {len(sparse.edges)} or {len(dense.edges)}"
    )


def _descending_penalties(strengths: Floats, edges: int) -> Iterator[float]:
    """First the λ at which thresholding keeps that many edges, then twice as many, and so on towards 0."""
    levels = np.append(strengths, 0)
    rank = min(edges, len(strengths))
    penalty = float(levels[0])
    while rank > 0:
        gap = levels[rank - 1] - levels[rank]
        threshold = float(levels[rank - 1] - max(gap / 2, RESOLUTION))
        penalty = threshold if penalty / 4 < threshold < penalty else penalty / 4
        if penalty < RESOLUTION:
            return
        yield penalty
        rank = min(2 * rank, len(strengths))
