"""The schema of `model.state` and `undo.state`: the pipeline, its sensors and its groups."""

from typing import get_args

import numpy as np

from edgewatch.ingest.backlog import Lag
from edgewatch.ingest.columns import series
from edgewatch.ingest.message import Description, Kind
from edgewatch.ingest.registry import DOOR_BITS, Move, Registry, Sensor, Trial
from edgewatch.ingest.rhythm import BLOCK, Rhythm
from edgewatch.ingest.sampler import Sampler
from edgewatch.ingest.silence import Silences
from edgewatch.ingest.silence_incident import Silence
from edgewatch.ingest.tick import PHASES, Metronome
from edgewatch.pipeline import Pipeline
from edgewatch.pipeline.dormant import Dormant
from edgewatch.pipeline.group import Group, History
from edgewatch.pipeline.roster import Roster
from edgewatch.pipeline.scheduler import Scheduler
from edgewatch.pipeline.sequence import EventSequence
from edgewatch.state.by_column import ByColumn
from edgewatch.state.common import DEADLINE, DESCRIPTION, EVENT, MUTES, STAGE
from edgewatch.state.monitor import MONITOR
from edgewatch.state.reader import READER
from edgewatch.state.schema import (
    FLAG,
    INTEGER,
    NUMBER,
    TEXT,
    Added,
    Array,
    Attribute,
    Converted,
    Many,
    Nullable,
    Record,
    Row,
    Scalar,
    Table,
    floats,
    mask,
)

KIND = Scalar(str, get_args(Kind))
NUMBERS, FLAGS = floats("sensors"), mask("sensors")

SENSOR = Record(
    Sensor,
    source=TEXT,
    group=TEXT,
    kind=KIND,
    implied=KIND,
    seen=NUMBER,
    value=NUMBER,
    times=Many(NUMBER, series),
    interval=Nullable(NUMBER),
    lag=Record(Lag, usual=NUMBER, accepted=NUMBER, late=INTEGER, late_since=NUMBER, late_lag=NUMBER),
    move=Added(Nullable(Record(Move, former=TEXT, heard=Many(TEXT, set))), lambda _: None),
    description=Added(DESCRIPTION, lambda _: Description()),
    trial=Added(Nullable(Record(Trial, blamed=FLAG, gap=NUMBER, residuals=Many(NUMBER))), lambda _: None),
    averaged=Added(FLAG, lambda _: False),
)

REGISTRY = Record(
    Registry,
    members=ByColumn(SENSOR),
    candidates=ByColumn(SENSOR),
    fingerprints=Attribute("door", Nullable(Array(np.uint16, (1 << DOOR_BITS,)))),
    flooded=NUMBER,
)

RHYTHM = Record(
    Rhythm,
    tick=NUMBER,
    ticks=INTEGER,
    tended=INTEGER,
    filled=INTEGER,
    all_heard=NUMBER,
    shortest=NUMBER,
    heard=NUMBERS,
    silent=FLAGS,
    context=FLAGS,
    passing=Added(FLAGS, lambda sizes: np.zeros(sizes["sensors"], bool)),
    promise=NUMBERS,
    block=floats(2, BLOCK, "sensors"),
    count=NUMBERS,
    age=NUMBERS,
    steps=floats(3, "sensors"),
    weight=NUMBERS,
    typical=NUMBERS,
    scatter=NUMBERS,
    longest=NUMBERS,
    span=NUMBERS,
    lulls=NUMBERS,
    harmless=Added(NUMBERS, lambda sizes: np.zeros(sizes["sensors"])),
    hold=NUMBERS,
    limit=NUMBERS,
    limit_at_zero=NUMBERS,
    site_limit=NUMBERS,
)

SAMPLER = Record(
    Sampler,
    group=TEXT,
    names=Many(TEXT, size="sensors"),
    rhythm=RHYTHM,
    values=Many(NUMBER, series, size="sensors"),
    times=Many(NUMBER, series, size="sensors"),
    counters=FLAG,
    reading=NUMBERS,
    previous=NUMBERS,
    read_at=NUMBERS,
    value=NUMBERS,
    counter=FLAGS,
    rising=FLAGS,
)

METRONOME = Record(
    Metronome,
    tick=NUMBER,
    origin=NUMBER,
    step=INTEGER,
    arrivals=Many(NUMBER, size=PHASES),
    latest=NUMBER,
    stamped=NUMBER,
)

GROUP = Record(
    Group,
    sampler=SAMPLER,
    monitor=MONITOR,
    metronome=Nullable(METRONOME),
    given_tick=Nullable(NUMBER),
    founded=NUMBER,
    joined=NUMBER,
    review=FLAG,
    pending=FLAG,
    empty=INTEGER,
    lockstep=FLAG,
    dormant=Added(
        ByColumn(Record(Dormant, name=TEXT, sensor=SENSOR, reason=TEXT, until=NUMBER)), lambda _: {}
    ),
    dormant_sampler=Added(Nullable(SAMPLER), lambda _: None),
    history=Added(
        Nullable(Record(History, ended=NUMBER, pace=NUMBER, live=NUMBER, reticked=FLAG)), lambda _: None
    ),
)

SILENCE = Record(
    Silence,
    event=EVENT,
    since=NUMBER,
    until=NUMBER,
    scores=Table(NUMBER),
    outage=Nullable(NUMBER),
    stage=STAGE,
    recovering=Table(NUMBER),
    dropouts=INTEGER,
    longest=NUMBER,
    harmless=NUMBER,
)

SILENCES = Record(
    Silences,
    open=Many(SILENCE),
    raised=INTEGER,
    next_check=NUMBER,
    ended=Table(Row((NUMBER, NUMBER))),
    finished=Added(Many(SILENCE), lambda _: []),
)

ROSTER = Record(
    Roster,
    registry=REGISTRY,
    groups=Converted(Many(GROUP), dict.values, lambda groups: {group.name: group for group in groups}),
    dormant_groups=Added(Many(GROUP), lambda _: []),
    silences=SILENCES,
    refused=Table(INTEGER),
    events=Many(EVENT),
)

SCHEDULER = Record(
    Scheduler,
    reader=READER,
    roster=ROSTER,
    samples=INTEGER,
    now=NUMBER,
    next_tick=NUMBER,
    pause=Nullable(DEADLINE),
    paused_until=Nullable(NUMBER),
)

SEQUENCE = Record(
    EventSequence,
    last=INTEGER,
    open=Table(INTEGER),
    ended=Added(Table(Row((TEXT, NUMBER))), lambda _: {}),
    raised=Added(Table(NUMBER), lambda _: {}),
)

PIPELINE = Record(
    Pipeline,
    site=Attribute("scheduler", SCHEDULER),
    seq=Attribute("sequence", SEQUENCE),
    messages=INTEGER,
    acknowledged=Many(TEXT, tuple),
    mutes=MUTES,
)
