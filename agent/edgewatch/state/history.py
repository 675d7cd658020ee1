"""The schema of the history."""

from edgewatch.publish.actions import Action
from edgewatch.publish.history import History, PastIncident, Step
from edgewatch.state.schema import INTEGER, NUMBER, TEXT, Many, Nullable, Record, Table

INCIDENT = Record(
    PastIncident,
    id=TEXT,
    type=TEXT,
    onset=NUMBER,
    raised=NUMBER,
    sensors=Many(TEXT, tuple),
    steps=Many(Record(Step, time=NUMBER, state=TEXT, summary=TEXT), tuple),
    steps_left_out=INTEGER,
)
ACTION = Record(
    Action, time=NUMBER, command=TEXT, source=TEXT, target=Nullable(TEXT), seconds=Nullable(NUMBER)
)
HISTORY = Record(History.of, incidents=Table(INCIDENT, int), actions=Table(ACTION, int), seq=INTEGER)
