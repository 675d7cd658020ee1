"""The schema of the values that several files hold."""

from edgewatch.deadline import Deadline
from edgewatch.events import ChangedEdge, Event, Suspect
from edgewatch.state.schema import INTEGER, NUMBER, TEXT, Many, Record

DEADLINE = Record(Deadline, by_clock=NUMBER, by_running=NUMBER)

EVENT = Record(
    Event,
    id=TEXT,
    type=TEXT,
    state=TEXT,
    time=NUMBER,
    onset=NUMBER,
    sensors=Many(Record(Suspect, name=TEXT, score=NUMBER, kind=TEXT), tuple),
    edges=Many(Record(ChangedEdge, a=TEXT, b=TEXT, change=TEXT, before=NUMBER, after=NUMBER), tuple),
    summary=TEXT,
    group=TEXT,
    seq=INTEGER,
)
