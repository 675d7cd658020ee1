"""The schema of the values that several files hold."""

from typing import get_args

from edgewatch.deadline import Deadline
from edgewatch.events import ChangedEdge, Event, Suspect
from edgewatch.ingest.message import Description
from edgewatch.lifecycle import Stage
from edgewatch.pipeline.mutes import Mutes
from edgewatch.state.schema import FLAG, INTEGER, NUMBER, TEXT, Added, Many, Nullable, Record, Scalar, Table

STAGE = Scalar(str, get_args(Stage))
DEADLINE = Record(Deadline, by_clock=NUMBER, by_running=NUMBER)
MUTES = Added(Record(Mutes, rules=Table(Nullable(DEADLINE)), withheld=Many(TEXT, set)), lambda _: Mutes())

# Format 1 has none of the fields of these two types.
OPTIONAL_NUMBER = Added(Nullable(NUMBER), lambda _: None)
OPTIONAL_TEXT = Added(Nullable(TEXT), lambda _: None)

DESCRIPTION = Record(Description, title=Nullable(TEXT), unit=Nullable(TEXT), topic=Nullable(TEXT), kept=FLAG)

SUSPECT = Record(
    Suspect,
    name=TEXT,
    score=NUMBER,
    kind=TEXT,
    value=OPTIONAL_NUMBER,
    expected=OPTIONAL_NUMBER,
    unit=OPTIONAL_TEXT,
)

EVENT = Record(
    Event,
    id=TEXT,
    type=TEXT,
    state=TEXT,
    time=NUMBER,
    onset=NUMBER,
    sensors=Many(SUSPECT, tuple),
    edges=Many(Record(ChangedEdge, a=TEXT, b=TEXT, change=TEXT, before=NUMBER, after=NUMBER), tuple),
    summary=TEXT,
    group=TEXT,
    seq=INTEGER,
    raised=OPTIONAL_NUMBER,
    size=OPTIONAL_NUMBER,
)
