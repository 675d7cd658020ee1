"""Every sensor's sparse regression on a few others, chosen greedily from a correlation matrix."""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask

PREDICTORS = 8  # at most, for one sensor: a fault then disturbs few neighbours, and a sample costs O(p)
SIGNIFICANCE = 5.0  # χ² that a predictor must earn, on top of the 2 ln(candidates) that chance gives
OVERLAP = 0.85  # share of a sensor's history that its predictors must have seen too
MISMATCH = (
    0.3  # ridge on a predictor whose history is all from other times, and so may disagree with the rest
)
CHUNK = 64  # sensors regressed at once, to stay in the processor's cache


def regress(
    correlation: Floats, ridge: Floats, seen: Floats, anchors: Mask | None = None
) -> tuple[Indices, Floats, Floats]:
    """Regress each of the first p variables on the others. Variable k belongs to sensor k mod p.

    `ridge` is added to the diagonal, `seen` holds the p×p samples behind each pair of sensors, and
    `anchors` marks predictors that need not beat the best that chance offers. Returns the p×PREDICTORS
    chosen variables, their weights (zero in unused places), and the variance left unexplained.
    """
    p, size = len(seen), len(correlation)
    samples = np.maximum(seen.diagonal(), 1)
    chosen, weights, left = np.zeros((p, PREDICTORS), np.intp), np.zeros((p, PREDICTORS)), np.ones(p)
    for start in range(0, p, CHUNK):
        rows = np.arange(start, min(start + CHUNK, p))
        bar = np.full((len(rows), size), SIGNIFICANCE + 2 * np.log(size), np.float32)
        if anchors is not None:
            bar[:, :p][anchors[rows]] = SIGNIFICANCE
        bar /= samples[rows, None]
        bar[np.tile(seen[rows] < OVERLAP * samples[rows, None], size // p)] = np.inf
        apart = 1 - seen[rows] / np.maximum(samples[rows, None], samples)
        ridges = (ridge + np.tile(MISMATCH * apart, size // p)).astype(correlation.dtype)
        chosen[rows], weights[rows], left[rows] = _select(correlation, ridges, rows, bar)
    return chosen, weights, left


def _select(
    correlation: Floats, ridge: Floats, targets: Indices, bar: Floats
) -> tuple[Indices, Floats, Floats]:
    """Forward selection for all targets at once: a pivoted Cholesky factorisation each."""
    count, size = bar.shape
    each = np.arange(count)
    cross = correlation[targets]  # of the target and each candidate, given those chosen
    novel = 1 + ridge  # a candidate's variance, given those chosen
    least = ridge[each, targets]
    left = 1 + least
    bar[each, targets] = np.inf
    factor = np.zeros((count, PREDICTORS, size), cross.dtype)
    chosen, loads = np.zeros((count, PREDICTORS), np.intp), np.zeros((count, PREDICTORS), cross.dtype)
    for k in range(PREDICTORS):
        gain = cross * cross / novel
        # Pairs seen over different spans can disagree; then a gain exceeds what is left, and is not real.
        gain *= (gain > bar * (left[:, None] - gain)) & (gain < (left - least / 2)[:, None])
        best = chosen[:, k] = gain.argmax(1)
        used = gain[each, best] > 0
        if not used.any():
            break
        scale = used / np.sqrt(novel[each, best])
        column = correlation[best] - (factor[each, :k, best][:, None] @ factor[:, :k])[:, 0]
        column[each, best] += ridge[each, best]
        column *= scale[:, None]
        factor[:, k], loads[:, k] = column, cross[each, best] * scale
        cross -= column * loads[:, k, None]
        novel = np.maximum(novel - column * column, ridge)
        left -= loads[:, k] ** 2
        bar[each, best] = np.inf
    upper = np.triu(np.take_along_axis(factor, chosen[:, None], 2)).astype(float)
    upper += np.eye(PREDICTORS) * (loads == 0)[:, None]
    return chosen, np.linalg.solve(upper, loads[..., None])[..., 0], left
