"""Table 1 of the FOLk-DGM paper: the CPU time to follow a change until the weights are right."""

import time
import warnings

import numpy as np
from scipy.optimize import linprog
from skglm.covariance import GraphicalLasso
from sklearn.covariance import graphical_lasso

from edgewatch.graph.folk import RATE_WITH_SELECTION, regression_weights
from tests.benchmarks.papers import changes
from tests.support.gaussian import STRENGTH

TRIALS = range(15)
TUNING_TRIALS = range(100, 108)
CLIME_TRIALS = 2  # of each kind, since one takes seconds
SCALES = (0.06, 0.125, 0.25, 0.5, 1)  # the peers' λ, as multiples of √(log p / n)
TOLERANCE = 1e-2  # for the peers' iterations: loose, since the goal is only 0.1
TARGET = 20


def scikit_learn(moment, penalty):
    return graphical_lasso(moment, penalty, tol=TOLERANCE)[1]


def skglm(moment, penalty):
    model = GraphicalLasso(penalty, tol=TOLERANCE, inner_tol=TOLERANCE)
    return model.fit(moment, mode="precomputed").precision_


def clime(moment, penalty):
    """For each column, the least ‖β‖₁ with ‖Σ β - e‖∞ ≤ λ; then the smaller of each mirrored pair."""
    size, limits = len(moment), np.block([[moment, -moment], [-moment, moment]])
    columns = []
    for unit in np.eye(size):
        result = linprog(np.ones(2 * size), limits, np.r_[penalty + unit, penalty - unit])
        if not result.success:
            raise FloatingPointError("no feasible column")
        columns.append(result.x[:size] - result.x[size:])
    raw = np.array(columns)
    return np.where(np.abs(raw) <= np.abs(raw.T), raw, raw.T)


def refit(solver, samples, scale):
    count, size = samples.shape
    try:
        return regression_weights(solver(samples.T @ samples / count, scale * np.sqrt(np.log(size) / count)))
    except (FloatingPointError, ValueError):  # too few samples yet
        return np.zeros((size, size))


def refits(solver, samples, scale):
    """On FOLk-DGM's schedule, but skipping the hopeless fits with fewer than 2 p samples."""
    size = samples.shape[1]
    for count in range(changes.BLOCK, len(samples) + 1, changes.BLOCK):
        yield refit(solver, samples[:count], scale) if count >= 2 * size else np.zeros((size, size))


def best_scale(solver, trials):
    """The λ with the least error at 600 samples, about where the peers reach the goal."""
    return min(
        SCALES, key=lambda s: sum(np.abs(refit(solver, t.samples[:600], s) - t.after).max() for t in trials)
    )


def until_right(estimates, truth):
    """CPU seconds and samples until the error is first within the goal, or the samples run out."""
    start, samples = time.process_time(), 0
    for weights in estimates:
        samples += changes.BLOCK
        if np.abs(weights - truth).max() <= changes.GOAL:
            return time.process_time() - start, samples, True
    return time.process_time() - start, samples, False


def report(name, runs):
    seconds, samples, reached = np.mean(runs, axis=0)
    each = seconds / samples * changes.BLOCK
    print(f"  {name:13}{seconds * 1e3:8.1f} ms {samples:5.0f} samples {each * 1e3:7.2f} ms a block", end="")
    print(f"  {reached:4.0%} of trials reached it", end="")
    return seconds, reached


def table_1():
    warnings.simplefilter("ignore")
    met = True
    for size in 20, 40, 60:
        print(f"Table 1, p = {size}: mean CPU time and samples to an error of {changes.GOAL}")
        tuning, trials = ([changes.change(seed, size) for seed in seeds] for seeds in (TUNING_TRIALS, TRIALS))
        runs = [
            until_right(changes.follow(t.before, t.samples, 2 * STRENGTH, RATE_WITH_SELECTION), t.after)
            for t in trials
        ]
        ours, reached = report("FOLk-DGM", runs)
        print()
        for solver, limit in (scikit_learn, None), (skglm, None), (clime, CLIME_TRIALS):
            scale = best_scale(solver, tuning[:limit])
            runs = [until_right(refits(solver, t.samples, scale), t.after) for t in trials[:limit]]
            seconds, _ = report(solver.__name__, runs)
            met &= reached == 1 and seconds >= TARGET * ours
            print(f"  {seconds / ours:.0f} times (target {TARGET}; λ scale {scale})", flush=True)
    return met
