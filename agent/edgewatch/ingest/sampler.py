"""Builds samples: in each, a sensor is fresh, held or missing, and a counter is its rate."""

# ruff: noqa: RUF009 (`column` returns a field)

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from edgewatch.ingest.columns import Columns, Floats, Mask, Series, column, series
from edgewatch.ingest.registry import rolls_over
from edgewatch.ingest.rhythm import HOLD, Rhythm

RATE_PERIOD = 3600.0  # seconds; a rate is per hour, so that kilowatt-hours give kilowatts


@dataclass
class Sampler(Columns):
    """One group's latest readings. A sensor that reports twice in a tick is its later reading."""

    rhythm: Rhythm
    group: str = ""
    names: list[str] = field(default_factory=list)
    # The open tick. The per-message path writes one element at a time.
    values: Series = field(default_factory=series)  # NaN where nothing came
    times: Series = field(default_factory=series)
    counters: bool = False  # there are any

    reading: Floats = column(math.nan)  # the latest
    previous: Floats = column(math.nan)  # the one before
    read_at: Floats = column(math.nan)
    value: Floats = column(math.nan)  # the latest as the model sees it, or NaN if it no longer holds
    counter: Mask = column(False)
    rising: Mask = column(False)  # a counter's latest reading is a sound base for the next rate

    def change(self, keep: list[int], names: Sequence[str]) -> None:
        """Keep the sensors at `keep`, in that order, and add `names` at the end."""
        self.resize(keep, len(names))
        self.rhythm.resize(keep, len(names))
        self.names = [self.names[k] for k in keep] + list(names)
        self.values, self.times = (
            series([row[k] for k in keep] + [math.nan] * len(names)) for row in (self.values, self.times)
        )

    def move_to(self, other: Sampler, names: Collection[str]) -> None:
        """Hand sensors, and what is known of their rhythms, to the end of `other`."""
        moving = [k for k, name in enumerate(self.names) if name in names]
        self.rhythm.learn()  # the two have filled their blocks to different rows
        other.rhythm.learn()
        other.change(list(range(len(other.names))), [self.names[k] for k in moving])
        other.copy_columns(self, moving)
        other.rhythm.copy_columns(self.rhythm, moving)
        self.drop(names)

    def drop(self, names: Collection[str]) -> None:
        self.change([k for k, name in enumerate(self.names) if name not in names], [])

    def take(self) -> tuple[Floats, Floats]:
        """Empty the open tick, and return its values and their times."""
        taken = np.array(self.values), np.array(self.times)
        self.values[:] = self.times[:] = series([math.nan]) * len(self.names)
        return taken

    def heard(self) -> Floats:
        """When each sensor was last heard, the open tick included."""
        return np.asarray(np.fmax(self.rhythm.heard, self.times))

    def sample(self, time: float, values: Floats, times: Floats | float) -> tuple[Floats, Mask | None]:
        """The sample at `time` and which of its values are held, given the readings since the last one.

        `times` is when each sensor was heard, even if its value was refused, or one time for all the values.
        """
        rhythm = self.rhythm
        fresh = np.isfinite(values)
        complete = np.count_nonzero(fresh) == len(fresh)
        steps = values - self.reading
        if isinstance(times, np.ndarray):
            heard = np.fmax(rhythm.heard, times)
        else:
            heard = np.where(fresh, times, rhythm.heard)
        signs = steps
        if np.count_nonzero(values + steps < 0):  # some value has fallen by more than half
            signs = np.where(rolls_over(self.previous, self.reading, values), math.nan, steps)
        rhythm.observe(heard, signs)
        current = self._rates(values, steps, heard, fresh) if self.counters else values
        if complete:
            rhythm.all_heard = time - rhythm.tick
            self.previous, self.reading, self.read_at, self.value = (
                self.reading,
                values,
                heard.copy(),
                current,
            )
            return current, None
        self.previous = np.where(fresh, self.reading, self.previous)
        self.reading = np.where(fresh, values, self.reading)
        self.read_at = np.where(fresh, heard, self.read_at)
        return self.hold(time, current, fresh)

    def hold(
        self, time: float, values: Floats | float = math.nan, fresh: Mask | bool = False
    ) -> tuple[Floats, Mask]:
        """The sample in which every sensor that is not `fresh` keeps its value, while that holds."""
        limit = self.rhythm.hold
        if self.counters:  # a quiet counter has stopped, so its old rate never holds for long
            limit = np.where(self.counter, np.minimum(limit, HOLD * self.rhythm.typical), limit)
        held = (time - self.read_at < limit) & np.isfinite(self.value) & np.logical_not(fresh)
        self.value = np.where(held, self.value, values)
        return self.value, held

    def _rates(self, values: Floats, steps: Floats, heard: Floats, fresh: Mask) -> Floats:
        """A fall is a reset or a glitch, so neither it nor the step after it gives a rate."""
        elapsed = heard - self.read_at
        sound = self.rising & (steps >= 0) & (elapsed > 0)
        self.rising = np.where(fresh, ~(steps < 0), self.rising)
        rates = steps * RATE_PERIOD / np.where(sound, elapsed, math.nan)
        return np.where(self.counter, rates, values)

    def excuse(self, seconds: float) -> None:
        """Count `seconds` as nobody's silence. They are negative if the clock went back."""
        self.rhythm.heard = self.rhythm.heard + seconds
        self.rhythm.all_heard += seconds
        if seconds < 0:
            self.read_at = self.read_at + seconds
        if abs(seconds) > self.rhythm.tick:
            self.rising[:] = False
