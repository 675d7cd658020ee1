"""The schema of the checks and their evidence, by name. One that a file lacks starts empty."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from edgewatch.detect.arrays import NEW, PerSensor
from edgewatch.detect.checks.activity import Activity
from edgewatch.detect.checks.catalogue import CHECKS
from edgewatch.detect.checks.check import Check
from edgewatch.detect.checks.crossed import Crossed, Crossing
from edgewatch.detect.checks.implausible import Implausible
from edgewatch.detect.checks.pairs import WINDOWS, Pairs
from edgewatch.detect.checks.stuck import Stuck
from edgewatch.detect.checks.window import Window
from edgewatch.detect.evidence import CHANNELS, Evidence
from edgewatch.detect.tuning import BATCH
from edgewatch.state.baseline import EACH, TWO, P
from edgewatch.state.schema import (
    INTEGER,
    NUMBER,
    Added,
    Converted,
    Many,
    Record,
    Table,
    floats,
    indices,
    mask,
)

PAIRS, SEEN = "pairs", "seen"
WINDOW = Record(
    Window,
    sensors=indices(SEEN),
    products=floats(SEEN, SEEN),
    present=floats(SEEN),
    count=INTEGER,
    outside=TWO,
)
CROSSING = Record(Crossing, a=INTEGER, b=INTEGER, nats=NUMBER, age=INTEGER, straight=NUMBER, exchanged=NUMBER)

# The other checks remember nothing.
MEMORIES: dict[type[Check], Record] = {
    Activity: Record(Activity, count=EACH, habit=EACH, symptom=EACH),
    Stuck: Record(Stuck, repeats=EACH, habit=EACH, missed=EACH),
    Implausible: Record(Implausible, run=EACH),
    Pairs: Record(
        Pairs,
        centre=EACH,
        cusum=floats(2, PAIRS),
        age=floats(2, PAIRS),
        scatter=floats(PAIRS),
        power=EACH,
        bursts=EACH,
        looks=EACH,
        products=floats(WINDOWS, PAIRS),
        squares=floats(WINDOWS, P),
        present=floats(WINDOWS, P),
        counts=floats(WINDOWS),
        tainted=EACH,
        strength=EACH,
        partner=indices(P),
        bar=EACH,
        rows=floats(BATCH, P),
    ),
    Crossed: Record(Crossed, followed=Many(CROSSING), leaps=floats(4, P), strength=EACH),
}


def _empty(part: PerSensor, sensors: int) -> Any:
    part.regroup(np.full(sensors, NEW, np.intp))
    return part


def _memory(check: type[Check]) -> Added:
    return Added(MEMORIES.get(check, Record(check)), lambda sizes: _empty(check(), sizes[P]))


ALL_CHECKS = Converted(
    Record(SimpleNamespace, **{check.name: _memory(check) for check in CHECKS}),
    lambda checks: SimpleNamespace(**{check.name: check for check in checks}),
    lambda named: list(vars(named).values()),
)

CHANNEL_NAMES = [f"{check.name}-{span}" for check, span in CHANNELS]
CHANNEL = Record(
    SimpleNamespace,
    excess=EACH,
    usual=EACH,
    limit=EACH,
    ratio=EACH,
    rising=EACH,
    history=floats(3, 6, P),
    relapses=EACH,
    latest=EACH,
    unbounded=EACH,
    peaks=TWO,
    rows=floats(BATCH, 2, P),
)
_ARRAYS = [field.name for field in CHANNEL.fields.values()]


def _by_channel(evidence: Evidence) -> SimpleNamespace:
    channels = {
        name: SimpleNamespace(**{array: getattr(evidence, array)[..., k, :] for array in _ARRAYS})
        for k, name in enumerate(CHANNEL_NAMES)
    }
    return SimpleNamespace(counted=evidence.counted, channels=channels)


def _joined(saved: SimpleNamespace) -> Evidence:
    evidence: Evidence = _empty(Evidence(), saved.counted.shape[-1])
    evidence.counted = saved.counted
    for k, name in enumerate(CHANNEL_NAMES):
        for array in _ARRAYS if name in saved.channels else ():
            getattr(evidence, array)[..., k, :] = getattr(saved.channels[name], array)
    return evidence


EVIDENCE = Converted(
    Record(SimpleNamespace, counted=mask(BATCH, 3, P), channels=Table(CHANNEL)),
    _by_channel,
    _joined,
)
