"""The layout of a sample's features: one row for each kind, and one column for each sensor.

A last column, that of the "sensor" CLOCK, holds the time of day and the constant.
"""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import NEW, Indices, Mask

PREVIOUS, STEP, LAG, VALUE = range(4)  # LAG is an exponential average of the previous values
KINDS = 4
SUMMED = 3  # the kinds in a section's moments; VALUE is PREVIOUS + STEP

CLOCK = -1
SINE, COSINE, ONE, NOTHING = range(4)  # the kinds in its column

# A sensor has two regressions, or views. One gives its value from the others, and one its step from its own
# past too. The first sees a lasting offset, and the second sees noise and slow responses.
LEVEL, MOTION = 0, 1
TARGET = np.array([VALUE, STEP])  # by view


def column(kind: Indices | int, sensor: Indices | int, sensors: int) -> Indices:
    """Where a feature lies when the rows are joined."""
    return np.asarray(kind * (sensors + 1) + np.mod(sensor, sensors + 1), np.intp)


def feature(columns: Indices, sensors: int) -> tuple[Indices, Indices]:
    """The kind and the sensor of each column."""
    kind, sensor = np.divmod(columns, sensors + 1)
    return kind, np.where(sensor == sensors, CLOCK, sensor)


def summed_columns(sensors: Mask, clock: bool = False) -> Mask:
    """The columns of these sensors in a section's moments."""
    return np.tile(np.append(sensors, clock), SUMMED)


def summed_source(source: Indices, before: int) -> Indices:
    """The `source` of each column of a section's moments, given that of each sensor and their old number."""
    extended = np.append(source, before)
    return np.where(extended == NEW, NEW, column(np.arange(SUMMED)[:, None], extended, before)).ravel()
