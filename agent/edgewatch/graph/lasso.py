"""The graphical lasso at a given λ: the closed form wherever it holds, and the solver elsewhere."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from edgewatch.errors import InputError
from edgewatch.graph.checks import as_correlation, as_penalty, as_square
from edgewatch.graph.dual import solve
from edgewatch.graph.formula import Support, forest_violation, formula, symmetric, violation
from edgewatch.graph.newton import refine
from edgewatch.graph.solution import TOLERANCE, Floats, Solution

# Edges a variable in the solver's first guess: the closed form is close only while cycles are few.
GUESSED_EDGES = 2


def graphical_lasso(correlation: ArrayLike, penalty: float) -> Solution:
    """Minimise -log det K + trace(Σ K) + λ Σ|K_ij| over precisions K, with the diagonal unpenalised.

    It takes O(d²) when the closed form holds, and iterates only on the components where it does not.
    """
    matrix, penalty = as_correlation(correlation), as_penalty(penalty)
    return optimum(matrix, penalty) if penalty > TOLERANCE else _unpenalised(matrix, penalty)


def closed_form_lasso(correlation: ArrayLike, penalty: float) -> Solution:
    """The paper's formula on the thresholded matrix, with no iteration, and its measured `violation`.

    On a graph with cycles it is an approximation (Remark 1), whose check takes an inverse of each component.
    """
    matrix, penalty = as_correlation(correlation), as_penalty(penalty)
    support = Support.above(matrix, penalty)
    if support.acyclic:
        return _closed_form(matrix, penalty, support)
    return _by_component(matrix, penalty, support, _closed_form)


def optimality_violation(correlation: ArrayLike, precision: ArrayLike, penalty: float) -> float:
    """The largest breach of the optimality conditions (9) by any estimate, such as another solver's."""
    matrix, estimate = as_correlation(correlation), as_square(precision, "precision")
    if estimate.shape != matrix.shape:
        raise InputError(f"precision: the shape is {estimate.shape}; pass one of shape {matrix.shape}")
    return violation(matrix, estimate, as_penalty(penalty))


def optimum(matrix: Floats, penalty: float) -> Solution:
    """`graphical_lasso` for a matrix that is checked already, and λ > 0."""
    support = Support.above(matrix, penalty)
    if support.acyclic and (solution := _closed_form(matrix, penalty, support)).exact:
        return solution
    return _by_component(matrix, penalty, support, _refined)


def _closed_form(matrix: Floats, penalty: float, support: Support) -> Solution:
    residue = support.residue(matrix, penalty)
    precision = formula(support, residue)
    if support.acyclic:
        return Solution(precision, penalty, forest_violation(matrix, penalty, support, residue))
    return Solution(precision, penalty, violation(matrix, precision, penalty))


def _refined(matrix: Floats, penalty: float, support: Support) -> Solution:
    if support.acyclic and (solution := _closed_form(matrix, penalty, support)).exact:
        return solution
    # Thresholding keeps many weak pairs that are only linked through others, and they spoil the guess.
    weakest = np.sort(np.abs(matrix[support.a, support.b]))[: -GUESSED_EDGES * len(matrix)]
    higher = float(weakest.max(initial=penalty))
    strong = Support.above(matrix, higher)
    guess = formula(strong, strong.residue(matrix, higher))
    return refine(matrix, penalty, guess) or solve(matrix, penalty, guess)


def _by_component(
    matrix: Floats, penalty: float, support: Support, method: Callable[[Floats, float, Support], Solution]
) -> Solution:
    """The components of the thresholded matrix are independent problems, and (9c) holds between them."""
    precision, worst, iterations = np.eye(len(matrix)), 0.0, 0
    for vertices in support.components():
        block = vertices[:, None], vertices
        part = matrix[block]
        solution = method(part, penalty, Support.above(part, penalty))
        precision[block] = solution.precision
        worst, iterations = max(worst, solution.violation), iterations + solution.iterations
    return Solution(precision, penalty, worst, iterations)


def _unpenalised(matrix: Floats, penalty: float) -> Solution:
    """Problem (1), whose optimum is the inverse. A λ within the tolerance changes nothing."""
    if np.linalg.eigvalsh(matrix)[0] < TOLERANCE:
        raise InputError(
            f"lambda is {penalty:g}, but the correlation matrix has no inverse (too few rows, or a column "
            "that follows from others); give a larger lambda, such as 0.01"
        )
    precision = symmetric(np.linalg.inv(matrix))
    return Solution(precision, penalty, violation(matrix, precision, penalty))
