"""Which sensor is to blame, since when, what kind of trouble it has, and which edges changed."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from edgewatch.detect.arrays import Mask
from edgewatch.detect.channels import PAIR, SPAN, SYMPTOM
from edgewatch.detect.detector import Detector
from edgewatch.detect.edges import CONFIRMED, KEPT, Moved, changed_edges
from edgewatch.detect.pairs import Window
from edgewatch.detect.symptoms import (
    FROZEN,
    JITTERY,
    LEVEL_MISFIT,
    LIVELINESS,
    OFFSET,
    PROFILE_SPANS,
    REWIRED,
    SLUGGISH,
    STEP_MISFIT,
)
from edgewatch.events import Trouble

SUSPECT = 0.6  # the score that a sensor needs before it can take the blame for a neighbour's alarm
SCORE_WORTH = 2.0  # nats of misfit that one unit of score is worth, when suspects are ranked
NEIGHBOURHOOD = 32  # sensors, at most, among which changed edges are sought
LEAST_WINDOW = 16  # samples, below which no edge is judged
BYSTANDER = 7.0, 10.0  # nats of CUSUM and of likelihood, for an edge that touches no blamed sensor
GRADUAL = 32  # samples from onset to alarm, beyond which an offset is called a drift


def culprit(detector: Detector, alarmed: int) -> int:
    """The sensor that best explains an alarm.

    A broken sensor disturbs its neighbours' residuals too. But setting one sensor aside lowers the misfit
    of the whole sample by that sensor's own squared residual, so the largest one explains the most.
    """
    channel = int(detector.evidence.ratio[:, alarmed].argmax())
    if SYMPTOM[channel] in (FROZEN, JITTERY):  # no neighbour can cause these
        return alarmed
    near = detector.baseline.model.related(np.arange(len(detector.score)) == alarmed)
    near[detector.pairs.partner[alarmed]] |= channel == PAIR
    profile = detector.symptoms.profile[_span(64 if channel == PAIR else SPAN[channel, 0])]
    blame = np.log(profile[STEP_MISFIT] + profile[LEVEL_MISFIT] + 1e-9) + SCORE_WORTH * detector.score
    return int(np.where(near & ~detector.aside & (detector.score > SUSPECT), blame, -np.inf).argmax())


def onset(detector: Detector, alarmed: int) -> float:
    """Samples since the evidence behind an alarm began to gather."""
    channel = int(detector.evidence.ratio[:, alarmed].argmax())
    return (
        detector.pairs.onset(alarmed)
        if channel == PAIR
        else float(detector.evidence.rising[channel, alarmed])
    )


def trouble(detector: Detector, sensor: int, took: float, lasted: float, unlinked: bool) -> Trouble:
    """What ails a sensor, whose alarm `took` so many of the samples that its trouble has `lasted`.

    `unlinked` says that it has lost an edge.
    """
    ratio = detector.evidence.ratio[:, sensor]
    profile = detector.symptoms.profile[_span(lasted / 2), :, sensor]
    strongest = SYMPTOM[ratio.argmax()]
    if ratio[SYMPTOM == FROZEN][0] > 0.5:
        return "stuck"
    one_sided = profile[OFFSET] ** 2 > 0.6 * profile[LEVEL_MISFIT] > 2
    if profile[LIVELINESS] > 2.5 and (not one_sided or ratio[SYMPTOM == JITTERY].max() > 0.4):
        return "noisy"
    if one_sided and not unlinked and strongest not in (SLUGGISH, REWIRED):
        return "drifting" if took > GRADUAL else "offset"
    return "decoupled"


def partner(detector: Detector, sensor: int) -> int | None:
    """The other sensor that says most about this one, if any says much."""
    model, p = detector.baseline.model, len(detector.score)
    others = model.predictors[:, sensor].ravel() % p
    weight = abs(model.weights[:, sensor]).ravel() * (others != sensor)
    return int(others[weight.argmax()]) if weight.max() > 0.2 else None


def edges(detector: Detector, window: Window, members: Mask, known: Iterable[tuple[int, int]]) -> list[Moved]:
    """The edges that differ in `window`: those of `members`, and any other that is nearly an alarm itself.

    `known` edges have been reported, and are given up less readily than they were found.
    """
    if window.count < LEAST_WINDOW:
        return []
    model, pairs = detector.baseline.model, detector.pairs
    stirred = (pairs.strength**2 / 2 > BYSTANDER[0]) & (detector.evidence.ratio[PAIR] > 0.5)
    stirred &= detector.judged & ~detector.aside
    core = members | stirred
    core[pairs.partner[core]] = True
    core[[sensor for edge in known for sensor in edge]] = True
    near = np.flatnonzero(model.related(core) & (window.present >= window.count / 4))
    rank = 4 * members + 2 * core + np.minimum(detector.score, 1)
    chosen = np.sort(near[np.argsort(-rank[near], kind="stable")[:NEIGHBOURHOOD]])
    if len(chosen) < 2:
        return []
    own, other = members[chosen], stirred[chosen]
    bar = np.where(own[:, None] | own, CONFIRMED, np.where(other[:, None] & other, BYSTANDER[1], np.inf))
    for a, b in known:
        bar[np.ix_(chosen == a, chosen == b)] = KEPT
    square, present = np.ix_(chosen, chosen), window.present[chosen]
    counts = np.outer(present, present) / window.count
    np.fill_diagonal(counts, present)
    moment = window.products[square] / counts
    moved = changed_edges(
        model.correlation[square], moment, float(np.sort(present)[len(chosen) // 2] ** 2) / window.count, bar
    )
    return [edge._replace(a=int(chosen[edge.a]), b=int(chosen[edge.b])) for edge in moved]


def _span(samples: float) -> int:
    """The longest of PROFILE_SPANS that is at most so many samples."""
    return max(int(np.searchsorted(PROFILE_SPANS, samples, "right")) - 1, 0)
