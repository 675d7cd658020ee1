"""Line 10 of FOLk-DGM's Algorithm 1: choose among a few difference vectors by empirical risk."""

import math

import numpy as np

from edgewatch.graph.solution import Floats

# Each candidate keeps the entries that reach this share of the row's largest: from none to all.
SHARES = np.array([2, 1, 1 / 2, 1 / 4, 1 / 10, 0])[:, None, None]


def select(weights: Floats, difference: Floats, products: Floats, samples: float, bound: float) -> Floats:
    """For each vertex, the sparse version of its `difference` that best explains the samples.

    `products` is their sum of x xᵀ, in which any risk is a quadratic form, so no sample is needed.
    """
    size = np.abs(difference)
    kept = size >= SHARES * size.max(axis=1, keepdims=True)
    candidates = difference * kept
    errors = weights - np.eye(len(weights))
    gradient = errors @ products
    slope = np.einsum("cij,ij->ci", candidates, gradient)
    curvature = np.einsum("cij,cij->ci", candidates @ products, candidates)
    # Multiplicative weights fall short of the change, so each candidate gets its best length within Δ.
    longest = bound / (np.einsum("cij,ij->ci", kept, size) + 1e-100)
    length = np.minimum(np.maximum(-slope / (curvature + 1e-300), 0), longest)
    unchanged = np.einsum("ij,ij->i", errors, gradient)
    risk = 1 + length * (2 * slope + length * curvature) / (np.abs(unchanged) + 1e-300)
    # The samples trained the candidates too. An entry must gain more than the best of p² does by chance.
    price = (2 * math.log(weights.size) + 2) / samples
    best = (
        (np.log(np.maximum(risk, 1e-12)) + price * kept.sum(axis=2)).argmin(axis=0),
        np.arange(len(weights)),
    )
    return np.asarray(candidates[best] * length[best][:, None])
