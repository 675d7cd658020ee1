"""Newton steps on the edges of a sparse estimate: the quick way from the closed form to the optimum."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgewatch.graph.solution import TOLERANCE, Floats, Indices, Solution

# A good start needs about five. One that needs more is better left to the dual.
MAX_STEPS = 15
# Steps that may be halved after overshooting, before the same holds.
MAX_RETREATS = 2
# In units of correlation: an estimate this far off has overshot.
LOST = 1.0
# The Hessian has a row for each variable and each edge. Beyond this many a variable, the dual is quicker.
MAX_UNKNOWNS_A_VARIABLE = 5
# And beyond this many in all, the Hessian takes more than 100 MB.
MAX_UNKNOWNS = 5000
# Conjugate gradient steps in one Newton step. A direction that is cut short still leads downhill.
MAX_INNER_STEPS = 500
# In rows: below this, splitting a matrix to invert it costs more in calls than it saves.
SMALLEST_BLOCK = 48

Operator = Callable[[NDArray[Any]], NDArray[Any]]


def refine(correlation: Floats, penalty: float, guess: Floats) -> Solution | None:
    """The optimum, if the graph stays sparse and a few steps from `guess` reach it."""
    precision, previous, retreats = guess, np.eye(len(guess)), 0
    for steps in range(MAX_STEPS):
        stepped = _step(correlation, penalty, precision)
        if isinstance(stepped, float):
            return Solution(precision, penalty, stepped, steps)
        if stepped is not None:
            previous, precision = precision, stepped
        elif (retreats := retreats + 1) <= MAX_RETREATS:
            precision = (precision + previous) / 2
        else:
            break
    return None


def _step(correlation: Floats, penalty: float, precision: Floats) -> Floats | float | None:
    """The next estimate; or the violation, if this one is optimal; or None, if it has overshot."""
    try:
        covariance = _inverse(precision)
    except np.linalg.LinAlgError:
        return None
    size, gradient = len(precision), correlation - covariance
    # Every pair that is left out here meets (9c).
    a, b = np.divmod(np.flatnonzero((precision != 0) | (np.abs(gradient) > penalty)), size)
    a, b = a[a <= b], b[a <= b]
    entries, slope = precision[a, b], gradient[a, b]
    signs = np.where(entries == 0, -np.sign(slope), np.sign(entries)) * (a != b)
    slope += penalty * signs
    breach = float(np.abs(slope).max())
    if breach <= TOLERANCE:
        return breach
    if breach > LOST or len(a) > min(MAX_UNKNOWNS_A_VARIABLE * size, MAX_UNKNOWNS):
        return None
    entries -= breach * _direction(covariance, a, b, slope / breach, min(0.01, max(breach, 1e-5)))
    stepped = np.zeros_like(precision)
    stepped[a, b] = stepped[b, a] = np.where(entries * signs < 0, 0, entries)
    return stepped


def _inverse(matrix: Floats) -> Floats:
    """By Schur complements, in under half of NumPy's time. Raises LinAlgError unless positive definite."""
    if len(matrix) <= SMALLEST_BLOCK:
        np.linalg.cholesky(matrix)
        return np.asarray(np.linalg.inv(matrix), dtype=np.float64)
    half, inverse = len(matrix) // 2, np.empty_like(matrix)
    first = _inverse(matrix[:half, :half])
    slopes = matrix[half:, :half] @ first
    inverse[half:, half:] = second = _inverse(matrix[half:, half:] - slopes @ matrix[:half, half:])
    inverse[half:, :half] = cross = -second @ slopes
    inverse[:half, half:] = cross.T
    inverse[:half, :half] = first - slopes.T @ cross
    return inverse


def _direction(covariance: Floats, a: Indices, b: Indices, slope: Floats, accuracy: float) -> Floats:
    """Solve W D W = slope on the entries (a, b). The next step corrects what float32 loses."""
    # Far-apart variables would otherwise bring in denormal numbers, which are many times slower.
    compact = np.where(np.abs(covariance) > TOLERANCE, covariance, 0).astype(np.float32)
    to_a, to_b = compact.take(a, axis=1), compact.take(b, axis=1)
    hessian = to_a[a]
    hessian *= to_b[b]
    crossed = to_b[a]
    crossed *= to_a[b]
    hessian += crossed
    diagonal = hessian.diagonal().copy()
    step = conjugate_gradients(hessian.dot, lambda x: x / diagonal, slope.astype(np.float32), accuracy)
    return np.asarray(step * (1.0 + (a == b)))


def conjugate_gradients(
    apply: Operator, precondition: Operator, target: NDArray[Any], accuracy: float
) -> Floats:
    """Solve apply(x) = target until the residual has shrunk by the factor `accuracy`."""
    solution, residual = np.zeros_like(target), target.copy()
    search = precondition(residual)
    size = float(np.vdot(residual, search))
    goal = accuracy**2 * size
    for _ in range(MAX_INNER_STEPS):
        if size <= max(goal, 0):
            break
        curved = apply(search)
        if not 0 < (curvature := float(np.vdot(search, curved))) < math.inf:
            break
        solution += size / curvature * search
        residual -= size / curvature * curved
        conditioned = precondition(residual)
        before, size = size, float(np.vdot(residual, conditioned))
        search = conditioned + size / before * search
    return solution
