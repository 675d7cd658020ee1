"""FOLk-DGM for a stream with no known change points: it forgets, and so follows every change."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def track(log_weights: Floats, reference: Floats, x: Floats, y: Floats, step: float, keep: float) -> Floats:
    """One step of Algorithm 1 at m vertices, on a block of n samples. Returns the new log weights (m×k).

    `y` (n×m) holds the vertices, `x` (n×m×k) the k neighbours of each, and `reference` (m×k) their weights
    before any change. All have variances near 1. The old log weights count for `keep`, so that a difference
    which has gone is forgotten.
    """
    x, weights = x.transpose(1, 2, 0), (reference + difference(log_weights)).astype(x.dtype)
    errors = (weights[:, None] @ x)[:, 0] - y.T
    # A lively block would make the step overshoot.
    power = np.maximum(np.einsum("mkn,mkn->km", x, x).max(0, initial=0) / len(y), 1)
    return np.asarray(keep * log_weights - step / power[:, None] * (x @ errors[..., None])[..., 0])


def difference(log_weights: Floats) -> Floats:
    """New weights minus the reference's: those of (x, -x, slack) on the simplex, for a bound Δ of 1."""
    largest = abs(log_weights).max(1, keepdims=True, initial=0)
    plus, minus = np.exp(log_weights - largest), np.exp(-log_weights - largest)
    return np.asarray((plus - minus) / ((plus + minus).sum(1, keepdims=True) + 2 * np.exp(-largest)))
