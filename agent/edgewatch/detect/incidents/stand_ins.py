"""When a blamed sensor gets a stand-in, and what becomes of it. `detect/sensors.py` says what one is."""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import NEW, Indices, Mask
from edgewatch.detect.checks.check import Finding, surprise
from edgewatch.detect.detector import Detector
from edgewatch.detect.incidents.incident import Incident
from edgewatch.detect.tuning import BATCH

DEEPEST = 3  # stand-ins of one sensor, which bounds the memory


def lacking(detector: Detector, members: list[int]) -> list[int]:
    """Those of these columns that have none."""
    return [k for k in members if k not in detector.sensors.original]


def outdated(detector: Detector, alarm: Finding, incidents: list[Incident]) -> Mask:
    """The stand-ins that an alarm shows to be out of date, so that it is no new fault.

    Either an older baseline fits again, or the fault that they have learned has slowly changed.
    """
    sensors, batch = detector.sensors, detector.baseline.batch
    alarmed = np.arange(len(sensors.original)) == alarm.sensor
    recovering = np.isin(sensors.incident, [each.number for each in incidents if each.stage == "recovering"])
    found: Mask = np.zeros_like(alarmed)
    stirred = detector.baseline.regressions.related(alarmed) & (detector.score >= detector.tuning.calm / 2)
    misfit = surprise(batch.z()[batch.ages <= max(alarm.onset, 2)]).sum((0, 1))
    for column in np.flatnonzero(stirred & (sensors.original != NEW) & ~sensors.blamed).tolist():
        older = sensors.lineage(column)[1:]
        repaired = misfit[older].min() < misfit[column] or recovering[older].any()
        changed = alarmed[column] and (is_gradual(alarm) or len(older) >= DEEPEST)
        found[column] = repaired or changed
    return found


def is_gradual(alarm: Finding) -> bool:
    return alarm.onset >= BATCH and not alarm.kind


def promoted(detector: Detector, members: list[int]) -> Indices:
    """The `source` of a regrouping in which the stand-ins of these columns take their places."""
    original = detector.sensors.original
    source, leaving = np.arange(len(original), dtype=np.intp), np.isin(original, members)
    source[original[leaving]] = np.flatnonzero(leaving)
    original[leaving] = original[original[leaving]]
    return source[~leaving]
