"""Sensors that the settings leave out, and whose learning is kept in case that is a mistake."""

from __future__ import annotations

from dataclasses import dataclass

from edgewatch.ingest.registry import Sensor
from edgewatch.ingest.rhythm import DAY

KEPT = 30 * DAY  # of the agent's running time, so that no wrong clock can cut it short


@dataclass(eq=False)
class Dormant:
    """It keeps its place in its group's monitor, which finds it missing from every sample."""

    name: str  # as users know it; in the monitor it gives that name up if a member needs it
    sensor: Sensor
    reason: str
    until: float
