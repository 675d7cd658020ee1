"""Chooses each regression's predictors, greedily, from the section's correlations."""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask
from edgewatch.detect.baseline.features import (
    CLOCK,
    KINDS,
    LAG,
    MOTION,
    NOTHING,
    PREVIOUS,
    TARGET,
    column,
)
from edgewatch.detect.baseline.section import Section
from edgewatch.detect.tuning import PREDICTORS, Tuning


def ridges(section: Section, tuning: Tuning) -> Floats:
    """What is added to the variance of each standardised feature, by view."""
    ridge = tuning.ridge + tuning.slow_ridge / section.independent.ravel()
    return np.array((ridge, np.full_like(ridge, 5 * tuning.ridge)))


def choose(
    section: Section, view: int, sensors: Indices, trust: Floats, present: Indices, tuning: Tuning
) -> Indices:
    """The columns of the predictors of some sensors, one row each.

    `trust[k, j]`, from 0 to 1, is how far `sensors[k]` may rely on sensor j. `present` has those so far.
    """
    p, each = section.size, np.arange(len(sensors))
    preference: Floats = np.zeros((len(sensors), KINDS, p + 1), np.float32)
    preference[..., :-1] = trust[:, None]
    preference[..., CLOCK] = section.daily[sensors, None]
    preference[each, :, sensors] = 0
    preference[each, LAG, sensors] = view == MOTION
    preference = (preference * (section.spread > 0)).reshape(len(sensors), -1)
    preference[each[:, None], present] *= tuning.incumbent

    shared = np.minimum(section.samples[sensors, None], np.append(section.samples, np.inf))
    chance = (5 + 2 * np.log(preference.shape[1])) / shared
    bar = np.tile(np.maximum(chance, tuning.gain), KINDS).astype(np.float32)
    first = column(PREVIOUS, sensors, p) if view == MOTION else None
    ridge = ridges(section, tuning)[view].astype(np.float32)
    chosen, used = _forward(section, column(TARGET[view], sensors, p), first, ridge, preference / bar)
    return np.where(used, chosen, column(NOTHING, CLOCK, p))


def _forward(
    section: Section, targets: Indices, first: Indices | None, ridge: Floats, worth: Floats
) -> tuple[Indices, Mask]:
    """Forward selection for all targets at once: a pivoted Cholesky factorisation each.

    A predictor is taken if `worth` times the share of the remaining variance that it explains exceeds 1.
    """
    each = np.arange(len(targets))
    cross = section.correlations(targets)  # of the target and each candidate, given those chosen
    novel = np.tile(1 + ridge, (len(targets), 1))  # a candidate's variance, given those chosen
    left = 1 + ridge[targets]
    factor = np.zeros((len(targets), PREDICTORS, len(ridge)), np.float32)
    chosen, used = np.zeros(factor.shape[:2], np.intp), np.zeros(factor.shape[:2], bool)
    for k in range(PREDICTORS):
        gain = cross * cross / novel
        # Pairs seen over different spans can disagree; then a gain exceeds what is left, and is not real.
        gain *= worth * (gain < left[:, None])
        forced = first is not None and not k
        best = chosen[:, k] = first if first is not None and forced else gain.argmax(1)
        used[:, k] = forced | (gain[each, best] > left)
        if not used[:, k].any():
            break
        scale = used[:, k] / np.sqrt(novel[each, best])
        latest = section.correlations(best) - (factor[each, :k, best][:, None] @ factor[:, :k])[:, 0]
        latest[each, best] += ridge[best]
        latest *= scale[:, None]
        factor[:, k], load = latest, cross[each, best] * scale
        cross -= latest * load[:, None]
        novel = np.maximum(novel - latest * latest, ridge)
        left = left - load * load
        worth[each, best] = 0
    return chosen, used
