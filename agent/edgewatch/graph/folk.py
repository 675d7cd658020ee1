"""FOLk-DGM (Zahin, Li and Dasarathy): learn how a Gaussian graphical model changed, from a stream."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

# Per standard error of the summed gradient. Tuned by tests/benchmarks/papers/folk_figures.py.
RATE = 3.0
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
        self.weights[np.arange(len(self.vertices)), self.vertices] = 0
        self.difference, self.iterate, self.log_weights = (np.zeros_like(self.weights) for _ in range(3))
        self.noise = np.zeros(len(self.vertices))

    def update(self, second_moment: NDArray[np.floating], count: float) -> None:
        """Learn from a block of `count` samples, given the mean of their x xᵀ (p×p).

        The loss is linear in x xᵀ, so a step on the mean stands for many samples. A big block is split
        into as many steps as keep the descent stable.
        """
        moment = np.asarray(second_moment, dtype=np.float64)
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
        self.log_weights.clip(-MAX_LOG_WEIGHT, MAX_LOG_WEIGHT, out=self.log_weights)
        plus = np.exp(self.log_weights)
        minus = 1 / plus
        # A vertex's own pair of weights never moves and cancels, so it serves as the slack.
        self.iterate = (plus - minus) * (self.bound / (plus + minus).sum(axis=1, keepdims=True))
        before, self.samples = self.samples, self.samples + samples
        self.difference += (1 - (before / self.samples) ** 2) * (self.iterate - self.difference)
