"""What people have dismissed as harmless. An incident that stays within it is followed, but not published."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgewatch.detect.arrays import Floats
from edgewatch.detect.incidents.context import Context
from edgewatch.detect.tuning import BATCH


class Pattern(NamedTuple):
    """What one sensor did in an incident."""

    peaks: Floats  # 2×C: how far each channel's average went above its usual value, and below
    samples: float  # for which it lasted


@dataclass
class Harmless:
    patterns: dict[str, Pattern] = field(
        default_factory=dict
    )  # by sensor; the most of all that were dismissed

    def seen(self, members: list[int], samples: float, context: Context) -> dict[str, Pattern]:
        """The patterns of an incident's members so far."""
        return {
            context.name(k): Pattern(context.detector.evidence.peaks[..., k].copy(), samples) for k in members
        }

    def learn(self, patterns: Mapping[str, Pattern]) -> None:
        for name, new in patterns.items():
            old = self.patterns.get(name, new)
            self.patterns[name] = Pattern(np.maximum(old.peaks, new.peaks), max(old.samples, new.samples))

    def covers(self, members: list[int], samples: float, context: Context) -> bool:
        """Whether an incident is no larger, no longer and of no other kind than what was dismissed."""
        tuning, evidence = context.detector.tuning, context.detector.evidence
        peaks, limits = evidence.peaks, evidence.limit
        known = {k: self.patterns.get(context.name(k)) for k in members}
        longest = max((pattern.samples for pattern in known.values() if pattern), default=0)
        if not longest or samples > tuning.harmless_length * longest + BATCH:
            return False
        for k, pattern in known.items():
            allowed = tuning.harmless_size * pattern.peaks + limits[:, k] / 3 if pattern else 0
            if (peaks[..., k] > np.maximum(allowed, limits[:, k])).any():
                return False
        # The first alarm may have been another sensor's, and then it is that one which must be known.
        return known[max(members, key=lambda k: (peaks[..., k] / limits[:, k]).max())] is not None
