"""The running averages of all symptoms, each as a share of the limit that its healthy history sets."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, Mask, P, PerSensor, bounded, every, per_sensor
from edgewatch.detect.baseline.batch import Batch
from edgewatch.detect.baseline.local_sums import FILLING, LEARNED
from edgewatch.detect.calibration import COUNT, FOURTHS, SQUARES, TOTAL, deviations
from edgewatch.detect.checks.catalogue import CHECKS
from edgewatch.detect.tuning import BATCH, THRESHOLDS, TUNING, Tuning

# A channel is one check's symptom, averaged over one span. A short one sees a blatant fault sooner.
CHANNELS = [(check, span) for check in CHECKS for span in THRESHOLDS[check.name]]
CHECK = np.array([CHECKS.index(check) for check, _ in CHANNELS])
SPAN, NOISE, SIGNED = np.array([(span, c.noise, c.signed) for c, span in CHANNELS], float).T[..., None]
ALWAYS = 2  # in place of a view, for a symptom that counts in every sample
VIEW = np.array([ALWAYS if check.view is None else check.view for check, _ in CHANNELS])
QUICK = (SPAN <= BATCH) & (VIEW != ALWAYS)[:, None]
HABITUATES = np.array([check.habituates for check, _ in CHANNELS])[:, None]
C = len(CHANNELS)

ORDINARY = 0.2  # share of its limit below which an average has not begun to rise
CEILING = 1.3  # limits that an average may reach in an incident; more would only delay its clearing


@dataclass
class Evidence(PerSensor):
    """Arrays end in channel × sensor. Like the baseline, the history takes a block only after a wait."""

    tuning: Tuning = TUNING
    excess: Floats = per_sensor(0.0, C, P)  # of the average over the usual symptom
    usual: Floats = per_sensor(0.0, C, P)
    limit: Floats = per_sensor(np.inf, C, P)
    ratio: Floats = per_sensor(0.0, C, P)  # 1 is an alarm
    rising: Floats = per_sensor(0.0, C, P)  # samples since the average was ordinary, when the batch began
    # An incident's samples never train, so a harmless event that recurs would alert each time.
    relapses: Floats = per_sensor(0.0)  # recent incidents that passed by themselves
    history: Floats = per_sensor(0.0, 3, 4, C, P)  # by stage
    rows: Floats = per_sensor(0.0, BATCH, 2, C, P, dtype=np.float32)  # the batch's symptoms and excesses
    counted: Mask = per_sensor(True, BATCH, 3, P)  # by view
    _terms: Floats | None = field(default=None, repr=False)

    def add(self, symptoms: Floats, fresh: Mask, row: int) -> Floats:
        """Take one sample's symptoms, and return each sensor's highest ratio."""
        if self._terms is None:
            reach = np.where(SPAN > 1, self.tuning.one_sample * np.sqrt(SPAN / 4) * self.limit, np.inf)
            self._terms = np.array(np.broadcast_arrays(reach, 1 / SPAN, 1 - 2 * SIGNED))
        reach, rate, mirror = self._terms
        deviation = bounded(symptoms.take(CHECK, 0) - self.usual, reach)
        self.counted[row, :ALWAYS] = fresh
        if not every(fresh):
            rate = rate * self.counted[row].take(VIEW, 0)
        self.excess += (deviation - self.excess) * rate
        self.rows[row] = deviation, self.excess
        self.ratio = np.maximum(self.excess, self.excess * mirror) / self.limit
        return np.asarray(np.maximum.reduce(self.ratio))

    def absorb(self, usable: Mask) -> None:
        """Add the `usable` rows of the full batch to the block that is filling."""
        deviation, excess = self.rows[:, 0], np.minimum(abs(self.rows[:, 1]), self.limit)
        counted = self.counted.take(VIEW, 1) & usable[:, None]
        count, squares = counted.sum(0), excess * excess * counted
        total = (bounded(deviation, self.limit * np.sqrt(SPAN)) * counted).sum(0) + count * self.usual
        self.history[FILLING] += count, total, squares.sum(0), (squares * squares).sum(0)
        self.rising = (self.rising + BATCH) * (self.ratio > ORDINARY)
        self.excess += TINY

    def onset(self, channel: int, sensor: int, batch: Batch) -> float:
        """Samples since an average began to rise."""
        excess = self.rows[:, 1, channel, sensor] * np.sign(self.excess[channel, sensor])
        ordinary = batch.ages[excess < ORDINARY * self.limit[channel, sensor]]
        return float(
            ordinary.min() if len(ordinary) else max(self.rising[channel, sensor] + batch.row(), BATCH)
        )

    def restrain(self, sensors: Mask, batch: Batch) -> bool:
        """Keep an incident's averages from storing up evidence that would outlast the fault.

        While a quick average shows it, the slow ones sink to a low score, to judge what follows. Says if so.
        """
        limit, blatant = self.limit[:, sensors], bool(((self.ratio[:, sensors] > 1) & QUICK).any())
        sunk = np.maximum(
            abs(self.rows[batch.row(1), 1][:, sensors]) * (1 - 1 / self.tuning.sinking),
            self.tuning.subdued * limit,
        )
        most = np.where(blatant & ~QUICK, sunk, CEILING * limit)
        self.excess[:, sensors] = bounded(self.excess[:, sensors], most)
        self.rows[batch.row(), 1] = self.excess
        return blatant

    def reset(self, sensors: Mask) -> None:
        self.excess[:, sensors] = self.ratio[:, sensors] = self.rising[:, sensors] = 0

    def discard(self, sensors: Mask, stage: int) -> None:
        """Keep the samples of these sensors out of the history, from this `stage` on."""
        self.history[stage:, ..., sensors] = 0

    def commit(self, memory: Floats) -> None:
        """Add the waiting block to the history, which has a `memory` in samples for each sensor."""
        learned, waiting, filling = self.history
        keep = np.exp(-waiting[COUNT] / memory)
        # A fault that was missed must not hide the next one.
        most = np.maximum(self.tuning.one_block, BATCH * waiting[COUNT] / np.maximum(learned[COUNT], 1))
        most *= learned[FOURTHS] + 3 * learned[COUNT] * (NOISE**2 / (2 * SPAN - 1)) ** 2
        cut = np.minimum((most + TINY) / (waiting[FOURTHS] + TINY), 1)
        waiting[[SQUARES, FOURTHS]] *= np.where(learned[COUNT] > self.tuning.block, (np.sqrt(cut), cut), 1)
        learned[:] = learned * keep + waiting
        self.relapses *= keep[0]
        waiting[:], filling[:] = filling, 0
        # Without a history, a channel starts from the waiting block's mean: its excess so far means nothing.
        new = learned[COUNT] == 0
        sums = np.where(new, waiting, learned)
        self.usual = sums[TOTAL] / np.maximum(sums[COUNT], 1) * (1 - SIGNED)
        self.excess *= ~new
        waiting[[SQUARES, FOURTHS]] *= ~new

    def calibrate(self, chances: float, unfamiliar: Floats) -> None:
        """Set the limits. The `unfamiliar` share of a residual, by view, may be too slow to average out."""
        slow = np.vstack((unfamiliar, np.zeros_like(self.relapses)))[VIEW] ** 2
        floor = NOISE * np.maximum(1 / np.sqrt(2 * SPAN - 1), slow)
        margins = np.minimum(
            self.tuning.relapse ** (self.relapses**1.5 * HABITUATES), self.tuning.most_relapse
        )
        thresholds = np.array(self.tuning.thresholds)[:, None] * margins
        self.limit = thresholds * deviations(self.history[LEARNED], SPAN, floor, chances, self.tuning)
        self._terms = None
