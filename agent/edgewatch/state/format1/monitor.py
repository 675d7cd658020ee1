"""From a monitor of format 1 to the document that `state/monitor.py` describes.

That release had one linear model. Its moments give the predictors, and seed every local regression.
"""

from __future__ import annotations

from typing import cast

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices
from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.baseline.clock import DayClock
from edgewatch.detect.baseline.features import CLOCK, COSINE, LAG, ONE, PREVIOUS, SINE, STEP, SUMMED, column
from edgewatch.detect.baseline.local_sums import LEARNED
from edgewatch.detect.baseline.moments import Span
from edgewatch.detect.baseline.section_sums import SectionSums
from edgewatch.detect.calibration import HIGHEST, limits
from edgewatch.detect.checks.pairs import Pairs
from edgewatch.detect.detector import Detector
from edgewatch.detect.evidence import CHANNELS, NOISE, SIGNED, SPAN
from edgewatch.detect.incidents.sudden import ADOPTED
from edgewatch.detect.layout.links import KEPT, USEFUL
from edgewatch.detect.layout.placement import grouped, machines, packed, with_newcomers
from edgewatch.detect.monitor import Monitor
from edgewatch.detect.tuning import BATCH, LARGEST, TUNING
from edgewatch.graph.covariance import RunningCovariance
from edgewatch.state.format1.tree import Tree
from edgewatch.state.monitor import MONITOR

WEIGHT = 4000.0  # samples that the old sums count for at most, since they know neither lags nor curves
MEAN_ERROR = 0.8  # of a Gaussian, in standard deviations
# A channel's rows in the old evidence, and how its symptom converts: present = offset + factor × old.
ROWS = {
    ("level", 4): ([0, 4], 0.0, 1 / MEAN_ERROR),
    ("level", 16): ([1, 5], 0.0, 1 / MEAN_ERROR),
    ("level", 64): ([2, 6], 0.0, 1 / MEAN_ERROR),
    ("level", 256): ([3, 7], 0.0, 1 / MEAN_ERROR),
    ("noise", 4): ([8], 0.65, 0.5),
    ("noise", 16): ([9], 0.65, 0.5),
    ("noise", 64): ([10], 0.65, 0.5),
    ("misfit", 32): ([13], 0.65, 0.5),
    ("misfit", 256): ([15], 0.65, 0.5),
    ("stuck", 1): ([19], 0.0, 1.0),
    ("pairs", 1): ([21], 0.0, 1.0),
    ("crossed", 1): ([22], 0.0, 1.0),
}


def monitor(old: Tree) -> Tree:
    new = Monitor(old["names"], old["tick"])
    _detector(old["_detector"], new._detector)
    document = cast(Tree, MONITOR.dump(new))
    document |= {key: old[key] for key in document.keys() & old.keys()}
    detector, incidents = document["detector"], document["incidents"]
    detector["learning"] = old["_learning"]
    incidents["group"], incidents["raised"] = old["_incidents"]["group"], old["_incidents"]["raised"]
    for number, each in enumerate(old["_incidents"]["open"], 1):
        incidents["sudden"]["open"].append(_incident(each, number, new))
        detector["sensors"]["incident"][each["members"]] = number
        detector["sensors"]["tainted"] |= each["members"]
    return document


def _incident(old: Tree, number: int, new: Monitor) -> Tree:
    """The running averages start again, so it must wait for them before it can clear or be diagnosed."""
    shown, members = old["age"] + ADOPTED, np.flatnonzero(old["members"]).tolist()
    places = {name: place for place, name in enumerate(old["order"])}
    waiting = {"review": shown, "pause": max(old["pause"], ADOPTED)}
    home, window = new._detector.baseline.site.home, old["window"]
    if window:
        own = np.flatnonzero(np.isin(home, home[members[:1]]))
        window = window | {
            "sensors": own,
            "outside": np.zeros((2, len(home))),
            "products": window["products"][np.ix_(own, own)],
            "present": window["present"][own],
        }
    return old | {
        "number": number,
        "diagnosis": old
        | waiting
        | {"window": window, "gradual": bool(old["took"] > 2 * BATCH), "tied": False},
        "near": new._detector.baseline.regressions.related(old["members"]),
        "members": sorted(members, key=lambda k: places.get(new.names[k], len(places))),
        "stage": "showing",
        "voice": "published",
        "peak": 0.0,
        "worsened": old["age"],
        "shown": shown,
        "calm": 0.0,
        "pause": 0,
        "lull": 0.0,
    }


def _detector(old: Tree, new: Detector) -> None:
    sensors, pairs = new.sensors, new.check(Pairs)
    sensors.context, sensors.ready, sensors.modelled = old["context"], old["ready"], old["modelled"]
    new.maturity, new.run = old["maturity"], old["aim"][0]
    _signals(old["baseline"], new.baseline)
    _sums(old["baseline"]["training"], new)
    wander = old["pairs"]["wander"]
    pairs.scatter, pairs.looks = wander["scatter"][tuple(pairs.pairing.ends)], wander["looks"].astype(float)
    pairs.scatter[pairs.scatter == 0] = 1
    pairs.bursts /= np.maximum(old["evidence"]["limits"]["tame"], 0.5) ** 4
    sensors.away = old["baseline"]["away"]
    _history(old["evidence"], new)
    new.calibrate()


def _signals(old: Tree, new: Baseline) -> None:
    clock, signals = old["clock"], new.signals
    new.time, new.clock = (
        old["time"],
        DayClock(clock["offset"], clock["assumed"], clock["doubt"], clock["products"]),
    )
    least, negated_greatest, signals.resolution = old["extent"]
    signals.extent = -np.array((least, negated_greatest))
    signals.size, signals.support[:] = np.maximum(signals.extent.max(0), 0), BATCH
    signals.reading, signals.missed = old["reading"], old["missed"]
    signals.last, signals.lag = old["last"], old["last"].copy()


def _sums(old: Tree, new: Detector) -> None:
    baseline, share = new.baseline, WEIGHT / max(old["weight"].max(initial=0), WEIGHT)
    site, regressions, p = baseline.site, baseline.regressions, len(new.score)
    home, founded = np.zeros(p, np.intp), []
    for k, members in enumerate(_sections(old["moments"]["spans"], p), len(site.members)):
        sums = SectionSums.empty(len(members))
        for span in old["moments"]["spans"]:
            if (covered := span["covered"][members]).sum() > sum(
                s.covered.sum() for s in sums.moments.spans[-1:]
            ):
                sums.moments.spans.append(
                    Span(_moments(span["moments"], members, share), covered, np.ones_like(covered))
                )
        sums.trained, sums.weight, home[members] = old["trained"][members], old["weight"][members] * share, k
        founded.append(sums)
    new.arrange(np.arange(p, dtype=np.intp), home, founded)
    baseline.presence[:] = 1
    if site.known.any():
        baseline.choose(site.known, new.sensors, old["weight"].max() * share)
        regressions.refit(new.sensors)
        errors = MEAN_ERROR * np.sqrt(baseline.fit.variance[..., -1]) * baseline.fit.unit
        regressions.sums.errors[LEARNED] = (
            np.stack((np.ones_like(errors), errors), -1)[:, :, None] * TUNING.block
        )
        regressions.choice_due[:] = WEIGHT / 4


def _sections(spans: list[Tree], p: int) -> list[Indices]:
    """Of a large site, by the strongest correlations of each sensor's steps, and then of its values."""
    if p <= LARGEST or not spans:
        return grouped(with_newcomers(np.full(p, NEW, np.intp), 0)) if p else []
    moments, ends, strengths = spans[0]["moments"], [], []
    for first, weight in (0, 1.0), (p, 0.1):
        covariance = moments["covariance"][first : first + p, first : first + p]
        spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-30))
        strength = abs(covariance) / spread / spread[:, None] * ~np.eye(p, dtype=bool)
        near = np.argpartition(-strength, KEPT)[:, :KEPT]
        own, place = np.nonzero((found := np.take_along_axis(strength, near, 1)) > USEFUL)
        ends.append((own, near[own, place]))
        strengths.append(weight * found[own, place])
    numbers = machines(
        np.hstack(ends), np.concatenate(strengths), np.arange(p, dtype=np.intp), np.zeros(p, bool)
    )
    return packed(grouped(numbers))


def _moments(old: Tree, sensors: Indices, share: float) -> RunningCovariance:
    """The old columns were [steps, previous values, sine, cosine]. A lag follows from a sensor's inertia."""
    total, p, rate = len(old["mean"]) // 2 - 1, len(sensors), 1 / TUNING.lag
    columns = np.concatenate((sensors, total + sensors, [2 * total, 2 * total + 1]))
    covariance = old["covariance"][np.ix_(columns, columns)]
    own, variance = np.arange(p, dtype=np.intp), covariance.diagonal()[p : 2 * p]
    memory = (1 - rate) * np.clip(1 - covariance.diagonal()[:p] / np.maximum(2 * variance, 1e-30), 0, 1)
    slope, spread = rate / (1 - memory), rate / (2 - rate) * (1 + memory) / (1 - memory)

    source, factor = np.zeros(SUMMED * (p + 1), np.intp), np.ones(SUMMED * (p + 1), np.float32)
    lags, one = column(LAG, own, p), column(ONE, CLOCK, p)
    source[column(STEP, own, p)], source[column(PREVIOUS, own, p)], source[lags] = own, p + own, p + own
    source[column(np.array([SINE, COSINE]), CLOCK, p)] = 2 * p, 2 * p + 1
    factor[lags], factor[one] = slope, 0
    mean, wider = old["mean"][columns[source]], covariance[np.ix_(source, source)]
    wider *= factor
    wider *= factor[:, None]
    mean[one], wider[lags, lags] = 1, spread * variance
    return RunningCovariance(mean, wider, old["weight"] * np.float32(share))


def _history(old: Tree, new: Detector) -> None:
    """Give each channel a history that sets the limit which it had. The other checks start without one."""
    evidence, p = new.evidence, len(new.score)
    history = evidence.history[LEARNED]
    count: Floats = np.minimum(old["history"][0, 0], WEIGHT) * np.ones((len(CHANNELS), p))
    history[:HIGHEST] = count, 0 * count, count, 3 * count
    unit = limits(history, np.array(TUNING.thresholds)[:, None], SPAN, 0 * NOISE, new.chances, TUNING)
    history[:] = 0
    for k, (check, span) in enumerate(CHANNELS):
        if (check.name, span) in ROWS:
            rows, offset, factor = ROWS[check.name, span]
            evidence.usual[k] = (offset + factor * old["limits"]["usual"][rows[0]]) * (1 - SIGNED[k])
            variance = (factor * old["limits"]["limit"][rows].max(0) / unit[k]) ** 2
            history[:HIGHEST, k] = count[k] * np.array(
                (np.ones(p), evidence.usual[k], variance, 3 * variance**2)
            )
