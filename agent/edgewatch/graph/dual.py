"""The exact graphical lasso of one component, by projected Newton steps on its dual.

The dual maximises log det(Σ + U) over |U_ij| ≤ λ with a zero diagonal, and the precision is the inverse of
Σ + U. Unlike the primal, it stays well behaved when Σ is singular or nearly so.
"""

import math

import numpy as np
from numpy.typing import NDArray

from edgewatch.errors import InputError
from edgewatch.graph.formula import definite_inverse, log_determinant, subgradient, symmetric, violation
from edgewatch.graph.newton import conjugate_gradients
from edgewatch.graph.solution import TOLERANCE, Floats, Solution

# Most problems take about 10 Newton steps; singular ones with a tiny λ take hundreds.
MAX_STEPS = 1000
# An entry within this share of λ from its limit counts as being there, or steps would stall against it.
MARGIN = 1e-3
# Armijo's rule: the share of the promised gain that a step must deliver.
SUFFICIENT_GAIN = 1e-4
# In nats a variable: the rounding of a log determinant, below which a gain cannot be seen.
UNSEEN_GAIN = 1e-12
# Once the dual's error, as a share of λ and as a partial correlation, is below this, the primal is checked.
NEARLY_THERE = 1e-6
# Checks after which rounding, not the number of steps, is what keeps the answer from being exact.
MAX_CHECKS = 20
# A partial correlation below this is the rounding of a tie.
NO_EDGE = 1e-12


def solve(correlation: Floats, penalty: float, guess: Floats) -> Solution:
    """The optimum for λ > 0, from a guess at the precision. If rounding prevents it, `exact` is false."""
    limit = penalty * (1 - np.eye(len(correlation)))
    shift, value = _start(correlation, limit, guess)
    steps = checks = 0
    while steps < MAX_STEPS and checks < MAX_CHECKS:
        steps += 1
        covariance = correlation + shift
        precision = symmetric(np.linalg.inv(covariance))
        curvature = np.outer(precision.diagonal(), precision.diagonal())
        error = float(np.abs((shift + precision / curvature).clip(-limit, limit) - shift).max())
        held = (np.abs(shift) >= limit - min(error, MARGIN * penalty)) & (precision * shift >= 0)
        partial = np.abs(precision) / np.sqrt(curvature)
        sparse = np.where(held & (partial > NO_EDGE), precision, 0)
        if max(error / penalty, partial[~held].max(initial=0)) < NEARLY_THERE:
            checks += 1
            if (solution := _polished(correlation, penalty, sparse, steps)).exact:
                return solution
        direction = _newton_direction(precision, covariance, precision, ~held, min(0.1, math.sqrt(error)))
        direction += held * (np.sign(shift) * limit - shift)
        for halvings in range(40):
            trial = (shift + direction / 2**halvings).clip(-limit, limit)
            reached = log_determinant(correlation + trial)
            promised = np.vdot(precision, trial - shift)
            if reached - value >= SUFFICIENT_GAIN * promised - UNSEEN_GAIN * len(limit):
                break
        else:
            break
        shift, value = trial, reached
    return _polished(correlation, penalty, sparse, steps)


def _polished(correlation: Floats, penalty: float, precision: Floats, steps: int) -> Solution:
    """One Newton step in the primal, on its edges, undoes the rounding of an ill-conditioned inverse."""
    breach = violation(correlation, precision, penalty)
    if breach > TOLERANCE and (covariance := definite_inverse(precision)) is not None:
        slope = subgradient(correlation - covariance, precision, penalty)
        precision = precision - _newton_direction(covariance, precision, slope, precision != 0, 1e-4)
        breach = violation(correlation, precision, penalty)
    return Solution(precision, penalty, breach, steps)


def _start(correlation: Floats, limit: Floats, guess: Floats) -> tuple[Floats, float]:
    """The better of the guess and a shrinking towards the identity, which suits any semidefinite Σ."""
    off_diagonal = correlation - np.eye(len(correlation))
    shifts = [-off_diagonal * (limit / np.abs(off_diagonal).max())]
    if (inverse := definite_inverse(guess)) is not None:
        shifts.append((inverse - correlation).clip(-limit, limit))
    shift, value = max(((u, log_determinant(correlation + u)) for u in shifts), key=lambda pair: pair[1])
    if not math.isfinite(value):
        raise InputError(
            "correlation: the matrix is not positive semidefinite; raise lambda, "
            "or make a valid one with correlation_matrix(samples)"
        )
    return shift, value


def _newton_direction(
    matrix: Floats, inverse: Floats, slope: Floats, free: NDArray[np.bool_], accuracy: float
) -> Floats:
    """Solve M D M = slope for D on the free entries by conjugate gradients.

    The preconditioner does the same with the inverse of M, which would be exact if every entry were free.
    """
    return symmetric(
        conjugate_gradients(
            lambda x: (matrix @ x @ matrix) * free,
            lambda x: (inverse @ x @ inverse) * free,
            slope * free,
            accuracy,
        )
    )
