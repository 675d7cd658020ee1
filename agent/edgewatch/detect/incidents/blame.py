"""Which sensor is to blame. A broken sensor disturbs the residuals of those that rest on it too."""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask
from edgewatch.detect.baseline.batch import RESIDUAL, SCALE
from edgewatch.detect.baseline.features import LEVEL
from edgewatch.detect.checks.check import Finding, surprise
from edgewatch.detect.detector import Detector
from edgewatch.detect.evidence import OWN

MOST = 10  # suspects that get a second opinion
FAINT = 0.3  # a score that healthy sensors often have


def accuse(detector: Detector, alarm: Finding) -> tuple[list[int], bool]:
    """The sensors to blame for an alarm, likeliest first, and whether the first two cannot be told apart."""
    sensors = np.array([alarm.sensor]) if alarm.kind else suspects(detector, alarm.sensor, alarm.partner)
    blames = blame(detector, sensors)
    ranking = np.argsort(-blames, kind="stable")[:2]
    culprit, *rival = sensors[ranking].tolist()
    copies = probes(detector, culprit)
    tied = bool(rival and not copies[rival[0]]) and are_tied(
        detector, sensors[ranking], float(np.ptp(blames[ranking]))
    )
    accused = [culprit, *rival[:tied], *np.flatnonzero(copies).tolist()]
    if detector.score[culprit] < detector.tuning.calm:  # then only its victim can show when it is repaired
        accused.append(alarm.sensor)
    free = detector.sensors.judged & ~detector.sensors.blamed
    return [sensor for sensor in dict.fromkeys(accused) if free[sensor]], tied


def suspects(detector: Detector, alarmed: int, partner: int | None) -> Indices:
    """The sensors that could be behind an alarm. One with wide limits can be, without a score of its own."""
    alone = np.arange(len(detector.score)) == alarmed
    near = detector.baseline.regressions.related(alone)
    near[alarmed if partner is None else partner] = True
    found = np.flatnonzero(near & detector.sensors.judged & ~detector.sensors.blamed)
    rank = detector.score + FAINT * detector.baseline.regressions.predictors(alone)
    return found[np.argsort(-rank[found], kind="stable")[:MOST]]


def blame(detector: Detector, sensors: Indices) -> Floats:
    """How well each of these sensors alone explains what is seen. Only differences mean anything.

    It counts the scores that would be left without the sensor, the evidence that no neighbour can cause, and
    how much likelier the latest samples would be.
    """
    if len(sensors) == 1:
        return np.zeros(1)
    tuning, notes = detector.tuning, detector.baseline.batch.notes.swapaxes(0, 1)
    blames = tuning.own_evidence * np.log(detector.evidence.ratio[OWN][:, sensors].clip(0) + FAINT).sum(0)
    blames += tuning.likelihood * surprise(_fit(detector, sensors, notes[..., sensors])[0]).sum(0)
    for k, sensor in enumerate(sensors.tolist()):
        shares, gain = second_opinion(detector, sensor)
        left = ((detector.score * shares)[sensors] ** 2).sum()
        blames[k] += tuning.likelihood * gain - np.log(left + FAINT**2)
    return np.asarray(blames)


def second_opinion(detector: Detector, suspect: int) -> tuple[Floats, float]:
    """Judge the latest samples without a suspect.

    Returns the share of each sensor's residuals that is left, and how much likelier the others' samples are.
    """
    baseline, without = detector.baseline, probes(detector, suspect)
    shares, others = 1.0 - without, np.flatnonzero(baseline.regressions.dependants(without) & ~without)
    if not len(others):
        return shares, 0.0
    (before, narrow), (after, wide) = (
        _fit(
            detector,
            others,
            baseline.regressions.fit_of(others, detector.sensors, each).compare(baseline.batch.whole()),
        )
        for each in (None, without)
    )
    shares[others] = np.sqrt(np.minimum((1 + after**2).sum(0) / (1 + before**2).sum(0), 1))
    return shares, float(np.maximum(surprise(before) - surprise(after) - 2 * (wide - narrow), 0).sum())


def _fit(detector: Detector, sensors: Indices, notes: Floats) -> tuple[Floats, Floats]:
    """The root mean square of some sensors' residuals in scales, and their mean log scale, by view."""
    batch = detector.baseline.batch
    weights = (1 - 1 / detector.tuning.lag) ** batch.ages[:, None, None] * batch.fresh[:, :, sensors]
    weights /= np.maximum(weights.sum(0), 1)
    squares = (notes[RESIDUAL] / notes[SCALE]) ** 2
    return np.sqrt((weights * squares).sum(0)), (weights * np.log(notes[SCALE])).sum(0)


def are_tied(detector: Detector, pair: Indices, margin: float) -> bool:
    """Whether two suspects cannot be told apart, given the `margin` in their blame.

    It takes a much wider one if the value of each is known almost only from the other.
    """
    baseline, tie = detector.baseline, detector.tuning.tie
    lost = (
        baseline.regressions.fit_of(pair[[k]], detector.sensors, probes(detector, pair[1 - k])).lost
        for k in (0, 1)
    )
    return margin < tie or (margin < 4 * tie and all(share[LEVEL, 0] > 0.8 for share in lost))


def probes(detector: Detector, sensor: int) -> Mask:
    """A sensor and its copies."""
    same = detector.baseline.site.copies(detector.baseline.signals.resolution, sensor)
    same[sensor] = True
    return same
