"""The schema of a monitor."""

from typing import Any

from edgewatch.detect.arrays import Indices
from edgewatch.detect.baseline.features import SUMMED
from edgewatch.detect.detector import Detector
from edgewatch.detect.exposure import CONDITIONS, Exposure
from edgewatch.detect.layout.channels import CHANNELS
from edgewatch.detect.layout.layout import Layout
from edgewatch.detect.layout.links import KEPT, Links
from edgewatch.detect.layout.sketch import SUMS, Sketch
from edgewatch.detect.learning import Learning
from edgewatch.detect.monitor import Monitor
from edgewatch.detect.sensors import Sensors
from edgewatch.detect.tuning import BATCH
from edgewatch.detect.vertices import PLACES, Vertices
from edgewatch.state.baseline import BASELINE, EACH, FLAGS, TWO, P
from edgewatch.state.checks import ALL_CHECKS, EVIDENCE
from edgewatch.state.incidents import INCIDENTS
from edgewatch.state.schema import (
    FLAG,
    INTEGER,
    NUMBER,
    TEXT,
    Attribute,
    Many,
    Nullable,
    Record,
    floats,
    indices,
)


def _monitor(names: list[str], tick: float, _source: Indices, **attributes: Any) -> Monitor:
    if set(_source.tolist()) != set(range(len(names))):
        raise ValueError("the names do not match the columns")
    monitor = Monitor([], tick)
    vars(monitor).update(attributes, names=names)
    return monitor


SENSORS = Record(
    Sensors,
    context=FLAGS,
    modelled=EACH,
    ready=FLAGS,
    judged=FLAGS,
    away=FLAGS,
    incident=indices(P),
    tainted=FLAGS,
    original=indices(P),
    machine=indices(P),
)
EXPOSURE = Record(
    Exposure,
    sums=floats(3, 2, P, CONDITIONS),
    shown=EACH,
    strength=EACH,
    remaining=EACH,
    rows=floats(BATCH, P),
)
VERTICES = Record(
    Vertices,
    taken=FLAGS,
    neighbours=indices(P, PLACES),
    reference=floats(P, PLACES),
    log_weights=floats(P, PLACES),
    lasting=floats(P, PLACES),
)
SKETCH = Record(
    Sketch,
    count=INTEGER,
    sums=floats(SUMS, SUMMED, P),
    clock=floats(SUMS, SUMMED),
    origin=floats(SUMMED, P),
    total=floats(SUMMED, P),
    clock_total=floats(SUMMED),
    powers=TWO,
    present=FLAGS,
)
LINKS = Record(Links, near=indices(CHANNELS, P, 2 * KEPT), sums=floats(3, CHANNELS, P, 2 * KEPT))
DETECTOR = Record(
    Detector,
    baseline=BASELINE,
    evidence=EVIDENCE,
    sensors=SENSORS,
    checks=ALL_CHECKS,
    exposure=EXPOSURE,
    vertices=VERTICES,
    layout=Record(
        Layout, sketch=SKETCH, links=LINKS, searched=INTEGER, complete=FLAG, unsearched=FLAGS, moved=FLAGS
    ),
    learning=Record(Learning, looks=EACH, latest=EACH, mean=EACH, scatter=EACH, travelled=EACH),
    maturity=INTEGER,
    run=NUMBER,
    score=EACH,
)

MONITOR = Record(
    _monitor,
    names=Many(TEXT),
    source=Attribute("_source", indices(P)),
    tick=NUMBER,
    learn_samples=Nullable(INTEGER),
    false_alerts_per_month=NUMBER,
    group=TEXT,
    samples=INTEGER,
    progress=NUMBER,
    detector=Attribute("_detector", DETECTOR),
    incidents=Attribute("_incidents", INCIDENTS),
)
