"""The running averages of all symptoms, each as a share of the limit that its healthy history sets."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgewatch.detect.arrays import TINY, Floats, Mask, P, PerSensor, bounded, every, per_sensor, strips
from edgewatch.detect.baseline.batch import Batch
from edgewatch.detect.baseline.local_sums import FILLING, LEARNED
from edgewatch.detect.calibration import COUNT, FOURTHS, HIGHEST, SECOND, SQUARES, TOTAL, kurtosis_of, limits
from edgewatch.detect.checks.catalogue import CHECKS
from edgewatch.detect.checks.level import Level
from edgewatch.detect.tuning import BATCH, THRESHOLDS, TUNING, Tuning

# A channel is one check's symptom, averaged over one span. A short one sees a blatant fault sooner.
CHANNELS = [(check, span) for check in CHECKS for span in THRESHOLDS[check.name]]
CHECK = np.array([CHECKS.index(check) for check, _ in CHANNELS])
SPAN, NOISE, SIGNED = np.array([(span, c.noise, c.signed) for c, span in CHANNELS], np.float32).T[..., None]
ALWAYS = 2  # in place of a view, for a symptom that counts in every sample
VIEW = np.array([ALWAYS if check.view is None else check.view for check, _ in CHANNELS])
QUICK = (SPAN <= BATCH) & (VIEW != ALWAYS)[:, None]
SLOW = (SPAN >= BATCH) & (VIEW != ALWAYS)[:, None]
OWN = np.array([check.own for check, _ in CHANNELS])
HABITUATES = np.array([check.habituates for check, _ in CHANNELS])[:, None]
C = len(CHANNELS)
SLOWEST = int((SPAN * SIGNED).argmax())
SLOW_LEVELS = [k for k, (check, span) in enumerate(CHANNELS) if check is Level and span > BATCH]
BRIEFEST = np.flatnonzero(SPAN[SPAN > 1].min() == SPAN)  # the shortest averages
FIRST = np.unique(CHECK, return_index=True)[1]  # the quickest channel of each check

ORDINARY = 0.2  # share of its limit below which an average has not begun to rise
CEILING = 1.3  # limits that an average may reach in an incident; more would only delay its clearing


@dataclass
class Evidence(PerSensor):
    """Arrays end in channel × sensor. Like the baseline, the history takes a block only after a wait."""

    tuning: Tuning = TUNING
    excess: Floats = per_sensor(0.0, C, P, dtype=np.float32)  # of the average over the usual symptom
    usual: Floats = per_sensor(0.0, C, P, dtype=np.float32)
    limit: Floats = per_sensor(np.inf, C, P, dtype=np.float32)
    ratio: Floats = per_sensor(0.0, C, P, dtype=np.float32)  # 1 is an alarm
    rising: Floats = per_sensor(
        0.0, C, P, dtype=np.float32
    )  # samples since the average was ordinary, when the batch began
    # An incident's samples never train, so a harmless event that recurs would alert each time.
    relapses: Floats = per_sensor(0.0, C, P, dtype=np.float32)  # recent incidents that passed by themselves
    history: Floats = per_sensor(0.0, 3, 6, C, P, dtype=np.float32)  # by stage
    rows: Floats = per_sensor(0.0, BATCH, 2, C, P, dtype=np.float32)  # the batch's symptoms and excesses
    counted: Mask = per_sensor(True, BATCH, 3, P)  # by view
    latest: Floats = per_sensor(0.0, C, P, dtype=np.float32)  # the excess of the latest symptoms
    # Of the blamed sensors. Their `excess` is bounded, so it cannot tell how large a fault is.
    unbounded: Floats = per_sensor(0.0, C, P, dtype=np.float32)
    peaks: Floats = per_sensor(
        0.0, 2, C, P, dtype=np.float32
    )  # of that, above the usual symptom and below it
    _terms: Floats | None = field(default=None, repr=False)

    def add(self, symptoms: Floats, fresh: Mask, row: int, weight: Floats | None) -> Floats:
        """Take one sample's symptoms, with a `weight` for each sensor, and return their highest ratios."""
        if self._terms is None:
            reach = np.where(SPAN > 1, self.tuning.one_sample * np.sqrt(SPAN / 4) * self.limit, np.inf)
            self._terms = np.array(np.broadcast_arrays(reach, 1 / SPAN, 1 - 2 * SIGNED))
        reach, rate, mirror = self._terms
        self.latest = symptoms.take(CHECK, 0) - self.usual
        deviation = bounded(self.latest, reach)
        self.counted[row, :ALWAYS] = fresh
        if not every(fresh):
            rate = rate * self.counts(row)
        if weight is not None:
            rate = rate * np.where(SPAN > 1, weight, 1)
        self.excess += (deviation - self.excess) * rate
        self.rows[row] = deviation, self.excess
        self.ratio = np.maximum(self.excess, self.excess * mirror) / self.limit
        return np.asarray(np.maximum.reduce(self.ratio))

    def counts(self, row: int) -> Mask:
        """Which channels a row of the batch counts in."""
        return np.asarray(self.counted[row].take(VIEW, 0))

    def wander(self) -> Floats:
        """The healthy standard deviation of the slowest average of the value's residual, in scales."""
        history = self.history[LEARNED, :, SLOWEST]
        return np.asarray(np.sqrt(history[SQUARES] / np.maximum(history[COUNT], 1)))

    def risk(self) -> Floats:
        """What each sensor adds to the chances of a false alert on a large site."""
        kurtosis = kurtosis_of(self.history[LEARNED][:, BRIEFEST]).max(0)
        steady = (kurtosis < self.tuning.steady_kurtosis) & (self.wander() < self.tuning.steady_wander)
        return np.where(steady, self.tuning.steady_risk, 1)

    def absorb(self, usable: Mask) -> None:
        """Add the `usable` rows of the full batch to the block that is filling."""
        for strip in strips(len(self.usual[0])):
            (deviation, signed), limit = self.rows[..., strip].swapaxes(0, 1), self.limit[:, strip]
            counted = (self.counted[..., strip].take(VIEW, 1) & usable[:, None, strip]).astype(np.float32)
            excess = np.minimum(abs(signed), limit) * counted
            count, squares = counted.sum(0), excess * excess
            total = (bounded(deviation, limit * np.sqrt(SPAN)) * counted).sum(0) + count * self.usual[
                :, strip
            ]
            filling = self.history[FILLING, ..., strip]
            filling[:HIGHEST] += count, total, squares.sum(0), (squares * squares).sum(0)
            peaks = (excess * ((signed > 0) | (SIGNED > 0))).max(0)
            np.maximum(filling[HIGHEST], peaks, out=filling[HIGHEST])
        self.rising = (self.rising + BATCH) * (self.ratio > ORDINARY)
        self.excess += TINY

    def onset(self, channel: int, sensor: int, batch: Batch) -> float:
        """Samples since an average began to rise."""
        excess = self.rows[:, 1, channel, sensor] * np.sign(self.excess[channel, sensor])
        ordinary = batch.ages[excess < ORDINARY * self.limit[channel, sensor]]
        return float(
            ordinary.min() if len(ordinary) else max(self.rising[channel, sensor] + batch.row(), BATCH)
        )

    def restrain(self, sensors: Mask, remaining: Floats) -> Floats:
        """Keep the averages of blamed sensors from storing up evidence that would outlast the fault.

        The slow ones sink with the `remaining` share of it. Returns the largest symptoms that are needed.
        """
        most = (
            CEILING
            * np.where(QUICK, 1, np.clip(1.5 * remaining[sensors], ORDINARY, 1))
            * self.limit[:, sensors]
        )
        self.excess[:, sensors] = bounded(self.excess[:, sensors], most)
        return np.asarray(self.usual[:, sensors] + most)

    def start_peaks(self, sensors: Mask) -> None:
        excesses = self.rows[:, 1, :, sensors]  # sensors × rows × channels
        self.unbounded[:, sensors] = self.excess[:, sensors]
        self.peaks[..., sensors] = np.maximum((excesses.max(1).T, -excesses.min(1).T * SIGNED), 0)

    def follow_peaks(self, row: int) -> None:
        self.unbounded += (self.latest - self.unbounded) / SPAN * self.counts(row)
        np.maximum(self.peaks, (self.unbounded, -self.unbounded * SIGNED), out=self.peaks)

    def habituate(self, sensors: Mask) -> None:
        """Count an incident that has passed by itself, in the channels whose peaks were near an alarm.

        One so large that no relapse would hide it is not counted: that would only cost sensitivity.
        """
        ratios = self.peaks.max(0) / self.limit * HABITUATES
        self.relapses += sensors * (ratios > self.tuning.calm) * (ratios.max(0) < self.tuning.slight)

    def reset(self, sensors: Mask) -> None:
        self.excess[:, sensors] = self.ratio[:, sensors] = self.rising[:, sensors] = 0

    def discard(self, sensors: Mask, stage: int) -> None:
        """Keep the samples of these sensors out of the history, from this `stage` on."""
        self.history[stage:, ..., sensors] = 0

    def commit(self, sensors: Mask, memory: Floats) -> None:
        """Add these sensors' waiting block to the history, which has a `memory` in samples for each."""
        learned, waiting, filling = history = self.history.compress(sensors, -1)
        keep = np.exp(-waiting[COUNT] / memory[sensors])
        # A fault that was missed must not hide the next one.
        most = np.maximum(self.tuning.one_block, BATCH * waiting[COUNT] / np.maximum(learned[COUNT], 1))
        most *= learned[FOURTHS] + 3 * learned[COUNT] * (NOISE**2 / (2 * SPAN - 1)) ** 2
        cut = (most + TINY) / (np.maximum(waiting[FOURTHS], most) + TINY)
        waiting[[SQUARES, FOURTHS]] *= np.where(learned[COUNT] > self.tuning.block, (np.sqrt(cut), cut), 1)
        learned[:HIGHEST] = learned[:HIGHEST] * keep + waiting[:HIGHEST]
        peaks = np.array((*learned[HIGHEST:] * np.sqrt(keep), waiting[HIGHEST]))
        learned[[SECOND, HIGHEST]] = np.sort(peaks, 0)[1:]
        self.relapses[:, sensors] *= keep
        waiting[:], filling[:] = filling, 0
        # Without a history, a channel starts from the waiting block's mean: its excess so far means nothing.
        new = learned[COUNT] == 0
        sums = np.where(new, waiting, learned)
        self.usual[:, sensors] = sums[TOTAL] / np.maximum(sums[COUNT], 1) * (1 - SIGNED)
        self.excess[:, sensors] *= ~new
        waiting[SQUARES:] *= ~new
        self.history[..., sensors] = history

    def calibrate(self, chances: Floats, unfamiliar: Floats, unexplained: Floats) -> None:
        """Set the limits. The `unfamiliar` share of a residual, by view, may be too slow to average out."""
        slow = np.vstack((unfamiliar, np.zeros_like(unfamiliar[0])))[VIEW] ** 2
        floor = NOISE * np.maximum(1 / np.sqrt(2 * SPAN - 1), slow)
        margins = np.minimum(self.tuning.relapse ** (self.relapses**1.5), self.tuning.most_relapse)
        # A sensor that strays far from the others for hours on end will some day stray further.
        margins *= 1 + self.tuning.straying * (unexplained * self.wander()) ** 2 * SLOW
        thresholds = np.array(self.tuning.thresholds)[:, None]
        self.limit[:] = margins * limits(self.history[LEARNED], thresholds, SPAN, floor, chances, self.tuning)
        # Beyond the knee a symptom grows so slowly that nothing could reach a wider limit.
        wide = self.limit[SLOW_LEVELS]
        self.limit[SLOW_LEVELS] = np.where(wide < np.inf, np.minimum(wide, self.tuning.widest), wide)
        self._terms = None
