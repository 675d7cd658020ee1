"""The correlation matrix of a table of samples, as the lasso needs it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgewatch.errors import InputError
from edgewatch.graph.checks import as_floats
from edgewatch.graph.solution import TOLERANCE, Floats

# Rows that a pair must share (or most of a short table). On fewer, chance alone gives correlations near 1.
MIN_SHARED_ROWS = 10


def correlation_matrix(samples: ArrayLike) -> Floats:
    """Pearson correlations of the columns of an n×d table, in which NaN or infinity is a missing value.

    Each pair uses the rows that it shares. A constant, and a pair with too few shared rows, count as
    uncorrelated. If gaps make the pairs contradict each other, negative eigenvalues are raised to zero.
    """
    table = as_floats(samples, "samples")
    if table.ndim != 2 or len(table) < 2 or not table.shape[1]:
        raise InputError(
            f"samples: the shape is {table.shape}; pass at least two rows, with a column a variable"
        )
    present = np.isfinite(table)
    centred = _centred(table, present)
    if present.all():
        return _normalised(centred.T @ centred)

    mask = present.astype(np.float64)
    shared = mask.T @ mask
    means = centred.T @ mask / np.maximum(shared, 1)  # of column i, over the rows that it shares with j
    squares = (centred * centred).T @ mask
    variation = squares - shared * means**2
    usable = (variation > TOLERANCE * squares) & (shared >= min(MIN_SHARED_ROWS, len(table) // 2 + 1))
    scale = np.where(usable, variation, np.inf) ** -0.5
    matrix = ((centred.T @ centred - shared * (means * means.T)) * (scale * scale.T)).clip(-1, 1)
    np.fill_diagonal(matrix, 1)

    linked = np.flatnonzero(np.count_nonzero(matrix, axis=0) > 1)  # the others keep their exact zeros
    block = linked[:, None], linked
    values, vectors = np.linalg.eigh(matrix[block])
    if values.min(initial=0) < -TOLERANCE:
        factor = vectors * np.sqrt(values.clip(0))
        matrix[block] = _normalised(factor @ factor.T)
    return matrix


def _centred(table: Floats, present: NDArray[np.bool_]) -> Floats:
    """Deviations from each column's mean, scaled so that no square overflows; 0 in gaps and constants."""
    values = np.where(present, table, 0)
    np.ldexp(values, -np.frexp(np.abs(values).max(axis=0))[1], out=values)
    values -= values[present.argmax(axis=0), np.arange(table.shape[1])]  # makes a constant exactly zero
    values *= present
    values -= values.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    values *= present
    return values


def _normalised(products: Floats) -> Floats:
    scale = np.where(products.diagonal() > 0, products.diagonal(), np.inf) ** -0.5
    matrix: Floats = (products * np.outer(scale, scale)).clip(-1, 1)
    np.fill_diagonal(matrix, 1)
    return matrix
