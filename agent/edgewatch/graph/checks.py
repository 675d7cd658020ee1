"""Turns what callers pass into arrays that the mathematics can trust."""

import math

import numpy as np
from numpy.typing import ArrayLike

from edgewatch.errors import InputError
from edgewatch.graph.solution import Floats

# In units of correlation: lets through a matrix that was computed in float32.
ROUNDING = 1e-5


def as_floats(values: ArrayLike, what: str) -> Floats:
    """`values` as float64, not copied if it is so already."""
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what}: not an array of numbers ({error})") from None


def as_square(values: ArrayLike, what: str) -> Floats:
    """A finite square matrix."""
    matrix = as_floats(values, what)
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
        raise InputError(f"{what}: the shape is {matrix.shape}; pass a square matrix")
    if not np.isfinite(matrix).all():
        raise InputError(f"{what}: some entries are NaN or infinite; pass finite numbers")
    return matrix


def as_correlation(values: ArrayLike) -> Floats:
    """An exactly symmetric copy with a unit diagonal. An all-zero row stands for a constant."""
    advice = "correlation_matrix(samples) makes a valid one"
    try:
        given = as_square(values, "correlation")
    except InputError as error:
        raise InputError(f"{error}: {advice}") from None
    matrix = given + given.T
    matrix *= 0.5
    if (given - matrix).max() > ROUNDING:
        raise InputError(f"correlation: the matrix is not symmetric; {advice}")
    largest = max(matrix.max(), -matrix.min())
    if largest > 1 + ROUNDING or matrix[matrix.diagonal() < 1 - ROUNDING].any():
        raise InputError(f"correlation: the diagonal must be 1 and the rest between -1 and 1; {advice}")
    if largest > 1:
        matrix.clip(-1, 1, out=matrix)
    np.fill_diagonal(matrix, 1)
    return matrix


def as_penalty(penalty: float) -> float:
    """A usable λ."""
    if not 0 <= penalty < math.inf:
        raise InputError(f"lambda is {penalty}; give a finite number that is 0 or more, such as 0.3")
    return float(penalty)
