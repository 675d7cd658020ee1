"""The experiment of the FOLk-DGM paper: a sparse graph in which one edge moves."""

from typing import NamedTuple

import numpy as np

from edgewatch.graph.folk import FolkDGM, regression_weights
from tests.support import gaussian

GOAL = 0.1  # the ℓ∞ error, over all weights of all vertices, at which a change counts as learned
BLOCK = 25  # samples between estimates, for every method
SAMPLES = 2000  # after the change


class Change(NamedTuple):
    before: np.ndarray  # true weights
    after: np.ndarray
    history: np.ndarray  # 100 p samples from before the change, as in the paper
    samples: np.ndarray


def change(seed, size):
    rng = np.random.default_rng([seed, size])
    before = gaussian.sparse_precision(rng, size)
    after = gaussian.move_edge(rng, before)
    draws = gaussian.draw(rng, before, 100 * size), gaussian.draw(rng, after, SAMPLES)
    return Change(regression_weights(before), regression_weights(after), *draws)


def follow(baseline, samples, bound, rate, select=True):
    """The weights after each block. From a baseline of zeros, this is multiplicative weights from scratch."""
    folk = FolkDGM(baseline, bound, rate)
    for start in range(0, len(samples), BLOCK):
        folk.update(samples[start : start + BLOCK])
        yield folk.weights if select else baseline + folk.learner.difference


def errors(estimates, truth):
    return np.array([np.abs(weights - truth).max() for weights in estimates])


def samples_needed(curves):
    """The samples from which the mean error over trials stays within the goal; infinite if it never does."""
    above = np.flatnonzero(np.mean(curves, axis=0) > GOAL)
    blocks = above.max(initial=-1) + 2
    return int(blocks * BLOCK) if blocks <= len(curves[0]) else np.inf
