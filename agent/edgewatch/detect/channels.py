"""Channels: each is one symptom averaged over one span. Short spans see a blatant fault, long ones a faint one."""

from __future__ import annotations

import numpy as np

from edgewatch.detect.model import LEVEL, STEP
from edgewatch.detect.symptoms import ASTRAY, ERRATIC, FROZEN, HIGH, JITTERY, LOW, REWIRED, SLUGGISH

# Symptom: (the view that must be fresh, its standard deviation on independent Gaussian samples,
# {span in samples: margin}). A margin multiplies the limit. It covers what a short history understates:
# skewed and bursty symptoms need more than symmetric ones.
TABLE: dict[int, tuple[int, float, dict[int, float]]] = {
    HIGH: (LEVEL, 1.0, {4: 1.35, 16: 1.25, 64: 1.15, 256: 1.1}),
    LOW: (LEVEL, 1.0, {4: 1.35, 16: 1.25, 64: 1.15, 256: 1.1}),
    ERRATIC: (STEP, 0.8, {4: 1.55, 16: 1.6, 64: 1.8, 256: 2.0}),
    ASTRAY: (LEVEL, 0.8, {4: 1.8, 16: 1.7, 64: 1.6, 256: 1.5}),
    JITTERY: (STEP, 1.2, {16: 1.5, 64: 1.4}),
    SLUGGISH: (LEVEL, 1.0, {16: 1.4, 64: 1.2, 256: 1.05}),
    FROZEN: (LEVEL, 1.0, {4: 2.1, 256: 2.1}),
    REWIRED: (LEVEL, 1.0, {1: 1.0}),
}

_ROWS = [(s, view, sd, span, m) for s, (view, sd, spans) in TABLE.items() for span, m in spans.items()]
SYMPTOM, VIEW = np.array([row[:2] for row in _ROWS]).T
_DEVIATION, SPAN, MARGIN = np.array([row[2:] for row in _ROWS], np.float32).T[..., None]  # columns
RATE = 1 / SPAN
WHITE = _DEVIATION / np.sqrt(2 * SPAN - 1)  # the average's standard deviation on independent samples
SHORTEST = np.searchsorted(SYMPTOM, SYMPTOM)  # the channel of the same symptom with the shortest span
LONGEST = np.searchsorted(SYMPTOM, SYMPTOM, "right") - 1
QUICK = (SPAN <= 16) & (SYMPTOM != REWIRED)[:, None]


def channel(symptom: int, span: int) -> int:
    return int(np.flatnonzero((symptom == SYMPTOM) & (SPAN[:, 0] == span))[0])


PAIR = channel(REWIRED, 1)
