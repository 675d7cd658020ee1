"""The schema of a monitor."""

from typing import Any

from edgewatch.detect.detector import Detector
from edgewatch.detect.incidents.incident import Incident
from edgewatch.detect.incidents.incidents import Incidents
from edgewatch.detect.incidents.profile import Profile
from edgewatch.detect.learning import Learning
from edgewatch.detect.monitor import Monitor
from edgewatch.detect.sensors import Sensors
from edgewatch.state.baseline import BASELINE, EACH, FLAGS, P
from edgewatch.state.checks import ALL_CHECKS, EVIDENCE, WINDOW
from edgewatch.state.common import EVENT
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


def _monitor(names: list[str], tick: float, **attributes: Any) -> Monitor:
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
)
DETECTOR = Record(
    Detector,
    baseline=BASELINE,
    evidence=EVIDENCE,
    sensors=SENSORS,
    checks=ALL_CHECKS,
    maturity=INTEGER,
    run=NUMBER,
    block=INTEGER,
    due=INTEGER,
    score=EACH,
)
INCIDENT = Record(
    Incident,
    number=INTEGER,
    event=EVENT,
    window=WINDOW,
    profile=Record(Profile, sums=floats(6, P)),
    took=NUMBER,
    members=FLAGS,
    order=Many(TEXT),
    tied=FLAG,
    age=INTEGER,
    offset=NUMBER,
    kind=TEXT,
    calm=INTEGER,
    lull=INTEGER,
    grown=INTEGER,
    review=INTEGER,
    pause=INTEGER,
)
LEARNING = Record(Learning, looks=EACH, latest=EACH, mean=EACH, scatter=EACH, travelled=EACH)

MONITOR = Record(
    _monitor,
    names=Many(TEXT, size=P),
    tick=NUMBER,
    learn_samples=Nullable(INTEGER),
    false_alerts_per_month=NUMBER,
    group=TEXT,
    samples=INTEGER,
    progress=NUMBER,
    detector=Attribute("_detector", DETECTOR),
    incidents=Attribute("_incidents", Record(Incidents, group=TEXT, open=Many(INCIDENT), raised=INTEGER)),
    learning=Attribute("_learning", LEARNING),
)
