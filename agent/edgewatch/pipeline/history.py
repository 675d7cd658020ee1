"""Takes a model that was learned from recordings over to live readings.

An export may hold averages, have another pace than the sensors, or have ended weeks ago. So:

- readings that come faster than the tick are averaged over it, which is quieter than any export;
- if they come more slowly, the tick follows them;
- each sensor is on trial for its first samples. It is not blamed, and its limits then widen by as much as its
  live residuals were larger than the recorded ones.
"""

from __future__ import annotations

import math

import numpy as np

from edgewatch.ingest.columns import Floats
from edgewatch.ingest.registry import Registry, Sensor, Trial
from edgewatch.ingest.rhythm import DAY
from edgewatch.ingest.silence import Silences
from edgewatch.ingest.tick import choose_tick
from edgewatch.pipeline.group import Group, History
from edgewatch.pipeline.roster import Roster

TRIAL = 32  # live samples of a sensor; their mean absolute residual is then known to about 13%
FITS = 1.25  # factor by which that may exceed the recorded one by chance
MARGIN = 1.4  # on the factors, for their own error, once the live readings are known to differ
ALONE = 3.0  # times the median sensor's factor, beyond which a sensor has a fault and not a poor export
GAUSSIAN = math.sqrt(2 / math.pi)  # a mean absolute value, in standard deviations
UNFAMILIAR = 0.4  # share of a residual that may be a lasting offset, when the export is old or differs
PER_SCALE = 0.2  # added to that for each scale of offset that the trial of an old export shows,
DRIFT = 2.0  # up to so many scales; a model that had gone on learning would have followed that much
SLOWER = 1.4  # factor by which live readings must be slower than recorded ones, to count as slower


def hand_over(roster: Roster, time: float) -> None:
    """Keep the models that recordings up to `time` have given, and forget how their readings came."""
    members = roster.registry.members
    for group in list(roster.groups.values()):
        read = zip(group.sampler.names, group.sampler.reading.tolist(), strict=True)
        roster.leave(time, [name for name, value in read if math.isnan(value)])  # empty columns
    for group in roster.groups.values():
        culprits = {event.sensors[0].name for event in group.monitor.incidents}
        group.monitor.close(time)
        angles = dict(zip(group.monitor.names, group.monitor.angles.tolist(), strict=True))
        gaps = group.sampler.rhythm.typical.tolist()
        for name, gap in zip(group.sampler.names, gaps, strict=True):
            old = members[name]
            members[name] = Sensor(old.source, old.group, old.kind, old.implied, time)
            members[name].describe(roster.recorded.get(old.source, old.description))
            members[name].averaged, members[name].trial = not angles[name], Trial(name in culprits, gap)
        group.history = History(time, max(choose_tick([*filter(math.isfinite, gaps)] or [0]), group.tick))
        group.founded = -math.inf  # so that its tick is not taken for a first guess
        group.restart(time, group.tick, members)
    roster.registry, roster.silences = Registry(members), Silences()
    roster.events, roster.refused, roster.dormant_groups = [], {}, []
    roster.reroute()


def follow_trials(roster: Roster, group: Group, history: History, time: float) -> None:
    """Note the residuals of the latest sample, and end the trials that have enough."""
    monitor, members = group.monitor, roster.registry.members
    trials = {
        k: trial
        for k, name in enumerate(monitor.names)
        if (trial := (group.dormant[name].sensor if name in group.dormant else members[name]).trial)
    }
    if not trials:
        group.history = None
        return
    if math.isnan(history.live):
        history.live = time
    residuals, done = monitor.residuals(), {}
    for k in np.flatnonzero(np.isfinite(residuals[0])).tolist():
        if trial := trials.get(k):
            trial.residuals += residuals[:, k].tolist()
            if len(trial.residuals) >= 2 * TRIAL:
                done[monitor.names[k]] = trial
    if done:
        _end_trials(roster, group, history, time, done)


def _end_trials(roster: Roster, group: Group, history: History, time: float, done: dict[str, Trial]) -> None:
    members = roster.registry.members
    residuals = np.reshape([trial.residuals for trial in done.values()], (-1, TRIAL, 2))
    blamed = np.array([trial.blamed for trial in done.values()])
    factors = np.array([_factors(rows) for rows in residuals]).T
    usual = np.median(factors, axis=1, keepdims=True)
    differs = bool(usual.max() > FITS) or history.reticked
    blamed |= (factors > ALONE * usual).any(0) & (not differs)
    factors = np.minimum(factors, usual * np.where(blamed, 1, ALONE))
    if differs:
        factors = MARGIN * np.maximum(factors, usual)
    factors[factors < FITS] = 1

    offsets = np.minimum(abs(residuals[:, : TRIAL // 2, 0].mean(1)) / factors[0], DRIFT) * ~blamed
    old = abs(history.live - history.ended) > DAY
    unfamiliar = (UNFAMILIAR + PER_SCALE * offsets * old) * (old or differs)
    slower = np.array([(members[name].interval or 0) > SLOWER * trial.gap for name, trial in done.items()])
    group.monitor.widen(list(done), factors, unfamiliar, habits=(factors[1] > 1) | slower | differs)
    group.monitor.set_contexts({name: members[name].context for name in done})
    for name, factor in zip(done, factors.max(0).tolist(), strict=True):
        members[name].trial = None
        if factor > FITS**2:
            roster.widened[name] = time


def _factors(residuals: Floats) -> Floats:
    """By how much the residuals of the value and of the step are too large. Of an offset, none counts.

    The first half must show it too, so that a fault which begins during the trial is not taken for normal.
    """

    def sizes(rows: Floats) -> Floats:
        steps = abs(rows[np.isfinite(rows[:, 1]), 1])
        step = steps.mean() if len(steps) >= TRIAL / 4 else 0.0
        return np.array([max(GAUSSIAN * rows[:, 0].std(), step), step])

    return np.maximum(np.minimum(sizes(residuals), FITS * sizes(residuals[: TRIAL // 2])), 1)
