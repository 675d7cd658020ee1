"""The schema of a monitor. No other part of the present format knows the detector's classes."""

from typing import Any

from edgewatch.detect.baseline import Baseline
from edgewatch.detect.caution import Caution
from edgewatch.detect.channels import SYMPTOM
from edgewatch.detect.clock import DayClock
from edgewatch.detect.crossings import Crossing, Crossings
from edgewatch.detect.detector import Detector
from edgewatch.detect.evidence import Aim, Evidence
from edgewatch.detect.incident import Incident
from edgewatch.detect.incidents import Incidents
from edgewatch.detect.learning import Learning
from edgewatch.detect.limits import Limits
from edgewatch.detect.model import Model
from edgewatch.detect.moments import Moments, Span
from edgewatch.detect.monitor import Monitor
from edgewatch.detect.pairs import Pairs, Window
from edgewatch.detect.regression import PREDICTORS
from edgewatch.detect.symptoms import Symptoms
from edgewatch.detect.training import Block, Training
from edgewatch.detect.wander import Wander
from edgewatch.graph.covariance import RunningCovariance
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
    Sizes,
    floats,
    indices,
    mask,
)


def _columns(sizes: Sizes) -> int:
    return 2 * sizes["sensors"] + 2


def _monitor(names: list[str], tick: float, **attributes: Any) -> Monitor:
    monitor = Monitor([], tick)
    vars(monitor).update(attributes, names=names)
    return monitor


P = "sensors"
EACH, FLAGS, VIEWS, PAIRS = floats(P), mask(P), floats(2, P), floats(P, P)
ROW, SQUARE = floats(_columns), floats(_columns, _columns)
CHANNELS, HISTORY = floats(len(SYMPTOM), P), floats(4, len(SYMPTOM), P)

COVARIANCE = Record(RunningCovariance, mean=ROW, covariance=SQUARE, weight=floats(1, 1))
BLOCK = Record(Block, origin=ROW, total=ROW, products=SQUARE, usable=FLAGS, count=INTEGER)
WINDOW = Record(Window, products=PAIRS, present=EACH, count=INTEGER)
CROSSING = Record(Crossing, a=INTEGER, b=INTEGER, nats=NUMBER, age=INTEGER, straight=NUMBER, exchanged=NUMBER)

TRAINING = Record(
    Training,
    moments=Record(Moments, spans=Many(Record(Span, moments=COVARIANCE, covered=FLAGS))),
    filling=BLOCK,
    waiting=BLOCK,
    couple=floats(2, _columns),
    trained=EACH,
    weight=EACH,
)
MODEL = Record(
    Model,
    known=FLAGS,
    samples=EACH,
    mean=EACH,
    inertia=EACH,
    cycle=floats(3, P),
    spread=VIEWS,
    scale=VIEWS,
    predictors=indices(2, P, PREDICTORS),
    weights=floats(2, P, PREDICTORS),
    unexplained=VIEWS,
    correlation=PAIRS,
    tree=indices(2, "edges"),
    penalty=NUMBER,
    exact=FLAG,
)
BASELINE = Record(
    Baseline,
    tick=NUMBER,
    training=TRAINING,
    model=MODEL,
    clock=Record(DayClock, offset=NUMBER, assumed=NUMBER, doubt=INTEGER, products=floats(3, 3)),
    time=NUMBER,
    reading=EACH,
    last=EACH,
    missed=EACH,
    away=FLAGS,
    jumped=FLAGS,
    extent=floats(3, P),
    noise=VIEWS,
)
SYMPTOMS = Record(
    Symptoms,
    phase=INTEGER,
    unseen=EACH,
    count=EACH,
    sluggish=EACH,
    trend=VIEWS,
    habit=floats(3, P),
    unmoved=VIEWS,
    profile=floats(3, 6, P),
)
PAIR_TEST = Record(
    Pairs,
    batch=WINDOW,
    couple=VIEWS,
    centre=EACH,
    total=EACH,
    unmatched=PAIRS,
    recent=Many(WINDOW),
    cusum=PAIRS,
    age=PAIRS,
    strength=EACH,
    partner=indices(P),
    wander=Record(Wander, scatter=PAIRS, looks=EACH),
    tainted=INTEGER,
)
CROSSINGS = Record(
    Crossings, followed=Many(CROSSING), samples=INTEGER, stirred=INTEGER, leaps=floats(4, P), strength=EACH
)
EVIDENCE = Record(
    Evidence,
    average=CHANNELS,
    ratio=CHANNELS,
    rising=CHANNELS,
    history=HISTORY,
    filling=HISTORY,
    waiting=HISTORY,
    phase=INTEGER,
    untold=VIEWS,
    caution=Record(Caution, total=NUMBER, weight=NUMBER, passed=EACH, bereft=VIEWS),
    limits=Record(
        Limits, usual=CHANNELS, limit=CHANNELS, lowest=CHANNELS, highest=CHANNELS, persistence=EACH, tame=EACH
    ),
)
DETECTOR = Record(
    Detector,
    baseline=BASELINE,
    maturity=INTEGER,
    aim=Record(Aim, run=NUMBER, false_alerts_per_month=NUMBER),
    symptoms=SYMPTOMS,
    pairs=PAIR_TEST,
    crossings=CROSSINGS,
    evidence=EVIDENCE,
    due=INTEGER,
    unfitted=INTEGER,
    unchecked=INTEGER,
    modelled=EACH,
    context=FLAGS,
    aside=FLAGS,
    ready=FLAGS,
    judged=FLAGS,
    score=EACH,
    expected=EACH,
)
INCIDENT = Record(
    Incident,
    event=EVENT,
    members=FLAGS,
    order=Many(TEXT),
    window=WINDOW,
    took=NUMBER,
    age=INTEGER,
    offset=NUMBER,
    kind=TEXT,
    calm=INTEGER,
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
