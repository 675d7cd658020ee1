"""FOLk-DGM (Zahin, Li and Dasarathy): learn how a Gaussian graphical model changed, from a stream."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgewatch.errors import InputError
from edgewatch.graph.checks import as_floats, as_square
from edgewatch.graph.selection import select
from edgewatch.graph.solution import Floats, Indices, pairs

# In nats per standard error of the summed gradient. Lower lags behind a change; higher is noisier.
RATE = 2.0
# The same where selection follows, which makes up for the lag. A lower rate takes fewer steps.
RATE_WITH_SELECTION = 1.0
# A step times the loss's largest possible curvature. Beyond 2, descent can oscillate.
STABLE_STEP = 2.0
# Steps that one block may take, which bounds the time of a call.
MAX_STEPS = 256
# In nats: e^40 outweighs every other weight to float64 precision, and is far from overflow.
MAX_LOG_WEIGHT = 40.0


@dataclass
class DifferenceLearner:
    """Algorithm 1 for m vertices at once: multiplicative weights on the change in their regressions.

    Row k of `weights` (m×p) predicts variable `vertices[k]` from the others before the change, and `bound`
    (Δ) limits the ℓ1 norm of each row's change. Variables should have mean zero and similar variances.
    """

    weights: NDArray[np.float64]
    vertices: NDArray[np.intp]
    bound: float
    rate: float = RATE
    samples: float = field(default=0.0, init=False)
    difference: NDArray[np.float64] = field(init=False)
    """New weights minus old (m×p): the mean of the iterates, in which later ones count for more."""
    iterate: NDArray[np.float64] = field(init=False)
    """The latest difference vectors, which follow faster and are noisier."""
    log_weights: NDArray[np.float64] = field(init=False)
    """Of the features x. Those of -x are their negatives, and the slack's is constant."""
    noise: NDArray[np.float64] = field(init=False)
    """For each vertex, the summed variance of one entry of the gradient."""

    def __post_init__(self) -> None:
        self.weights = np.array(self.weights, dtype=np.float64)
        self.vertices = np.array(self.vertices, dtype=np.intp)
        if self.weights.ndim != 2 or self.vertices.shape != self.weights.shape[:1]:
            raise InputError(f"weights: the shape is {self.weights.shape}; pass one row for each vertex")
        if not (0 < self.bound < math.inf and 0 < self.rate < math.inf):
            raise InputError(f"bound is {self.bound} and rate {self.rate}; give finite numbers above 0")
        self.weights[np.arange(len(self.vertices)), self.vertices] = 0
        self.difference, self.iterate, self.log_weights = (np.zeros_like(self.weights) for _ in range(3))
        self.noise = np.zeros(len(self.vertices))

    def update(self, second_moment: NDArray[np.floating], count: float) -> None:
        """Learn from a block of `count` samples, given the mean of their x xᵀ (p×p).

        The loss is linear in x xᵀ, so a step on the mean stands for many samples. A big block is split
        into as many steps as keep the descent stable.
        """
        moment = np.asarray(second_moment, dtype=np.float64)
        if moment.shape != (self.weights.shape[1],) * 2 or not math.isfinite(moment.sum() + count):
            raise InputError("second_moment: pass a finite p×p matrix, for the p columns of the weights")
        power = moment.diagonal()
        largest = float(power.max())
        if count <= 0 or largest <= 0 or not len(self.vertices):
            return
        typical, longest = float(power.sum()) / len(power), STABLE_STEP / (self.bound * largest)
        own = np.arange(len(self.vertices)), self.vertices
        left, fewest = float(count), max(1.0, count / MAX_STEPS)
        while left > 0:
            errors = self.weights + self.iterate
            errors[own] = -1
            gradient = errors @ moment
            noise = np.abs(np.einsum("ij,ij->i", gradient, errors)) * typical
            gradient[own] = 0
            stable = longest / self.rate * math.sqrt((self.noise + fewest * noise).min())
            taken = min(left, max(fewest, stable))
            left -= taken
            self.noise += taken * noise
            step = self.rate * taken / np.sqrt(self.noise + 1e-300)
            self._descend(gradient * np.minimum(step, longest)[:, None], taken)

    def _descend(self, losses: NDArray[np.float64], samples: float) -> None:
        """Lines 7 and 5: multiply the weights, and scale them to sum to Δ."""
        self.log_weights -= losses
        np.minimum(np.maximum(self.log_weights, -MAX_LOG_WEIGHT), MAX_LOG_WEIGHT, out=self.log_weights)
        plus = np.exp(self.log_weights)
        minus = 1 / plus
        # A vertex's own pair of weights never moves and cancels, so it serves as the slack.
        self.iterate = (plus - minus) * (self.bound / (plus + minus).sum(axis=1, keepdims=True))
        before, self.samples = self.samples, self.samples + samples
        self.difference += (1 - (before / self.samples) ** 2) * (self.iterate - self.difference)


@dataclass
class FolkDGM:
    """Algorithm 2: follow a graph through any number of changes, at times that the caller knows.

    `baseline` is the p×p `regression_weights` before the first change, and `bound` (Δ) limits the ℓ1 norm
    of any row's change. Variables should have mean zero and similar variances. Memory is O(p²).
    """

    baseline: NDArray[np.float64]
    bound: float
    rate: float = RATE_WITH_SELECTION
    learner: DifferenceLearner = field(init=False, repr=False)
    products: NDArray[np.float64] = field(init=False, repr=False)
    """The sum of x xᵀ since the latest change point."""

    def __post_init__(self) -> None:
        self._restart(as_square(self.baseline, "baseline"))

    def update(self, samples: ArrayLike) -> None:
        """Learn from one sample, or from several as rows, taken after the latest change point."""
        rows = np.atleast_2d(as_floats(samples, "samples"))
        if rows.shape[1:] != self.baseline.shape[1:] or not np.isfinite(rows).all():
            raise InputError(f"samples: pass rows of {len(self.baseline)} finite numbers, with no gaps")
        products = rows.T @ rows
        self.learner.update(products / max(len(rows), 1), len(rows))
        self.products += products

    def change_point(self) -> None:
        """The graph has changed again: what has been learned becomes the baseline."""
        self._restart(self.weights)

    @property
    def difference(self) -> Floats:
        """New weights minus the baseline's. A vertex that shows no change has a row of zeros."""
        samples = max(self.learner.samples, 1)
        return select(self.baseline, self.learner.difference, self.products, samples, self.bound)

    @property
    def weights(self) -> Floats:
        """The regression weights since the latest change point."""
        return self.baseline + self.difference

    def edges(self, kappa: float) -> Indices:
        """The graph now, a row (a, b) an edge. `kappa` (κ) is its weakest partial correlation."""
        return np.column_stack(pairs(_linked(self.weights, kappa)))

    def changed_edges(self, kappa: float) -> tuple[Indices, Indices]:
        """The edges gained and the edges lost since the latest change point."""
        before, after = _linked(self.baseline, kappa), _linked(self.weights, kappa)
        return np.column_stack(pairs(after & ~before)), np.column_stack(pairs(before & ~after))

    def _restart(self, weights: Floats) -> None:
        self.learner = DifferenceLearner(weights, np.arange(len(weights)), self.bound, self.rate)
        self.baseline = self.learner.weights.copy()
        self.products = np.zeros_like(weights)


def regression_weights(precision: ArrayLike) -> Floats:
    """Equation (1): row i holds -K_ij / K_ii, which predicts variable i from the others."""
    matrix = as_square(precision, "precision")
    if (matrix.diagonal() <= 0).any():
        raise InputError("precision: the diagonal must be above 0; pass an inverse covariance matrix")
    return np.asarray(np.eye(len(matrix)) - matrix / matrix.diagonal()[:, None])


def _linked(weights: Floats, kappa: float) -> NDArray[np.bool_]:
    """Line 7 of Algorithm 2: an edge has a weight of at least 2κ/3 in one direction."""
    if not 0 < kappa <= 1:
        raise InputError(f"kappa is {kappa}; give the weakest partial correlation, above 0 and at most 1")
    strong = np.abs(weights) >= 2 * kappa / 3
    return np.asarray(strong | strong.T)
