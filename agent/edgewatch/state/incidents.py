"""The schema of a monitor's incidents, of what was dismissed, and of the references for wear."""

from typing import get_args

import numpy as np

from edgewatch.detect.baseline.fit import INPUTS, KNOT
from edgewatch.detect.baseline.local_sums import TERMS
from edgewatch.detect.incidents.diagnosis import Diagnosis
from edgewatch.detect.incidents.harmless import Harmless, Pattern
from edgewatch.detect.incidents.incident import Incident, Voice
from edgewatch.detect.incidents.incidents import Ended, Incidents
from edgewatch.detect.incidents.profile import ROWS, Profile
from edgewatch.detect.incidents.sudden import Sudden
from edgewatch.detect.incidents.wear import Wear, Wearing
from edgewatch.detect.reference import Reference
from edgewatch.detect.tuning import KNOTS, PREDICTORS
from edgewatch.state.baseline import EACH, FLAGS, TWO, P
from edgewatch.state.checks import CHANNEL_NAMES, WINDOW
from edgewatch.state.common import EVENT, STAGE
from edgewatch.state.schema import (
    FLAG,
    INTEGER,
    NUMBER,
    TEXT,
    Converted,
    Many,
    Nullable,
    Record,
    Row,
    Scalar,
    Table,
    floats,
    indices,
)

PEAKS = Converted(
    Table(Row((NUMBER, NUMBER))),
    lambda peaks: {name: pair for name, pair in zip(CHANNEL_NAMES, peaks.T, strict=True) if pair.any()},
    lambda named: np.array([named.get(name, (0.0, 0.0)) for name in CHANNEL_NAMES]).T,
)
PATTERNS = Table(Record(Pattern, peaks=PEAKS, samples=NUMBER))

INCIDENT = Record(
    Incident,
    number=INTEGER,
    event=EVENT,
    diagnosis=Record(
        Diagnosis,
        window=Nullable(WINDOW),
        gradual=FLAG,
        tied=FLAG,
        offset=NUMBER,
        kind=TEXT,
        review=INTEGER,
        pause=INTEGER,
    ),
    took=NUMBER,
    near=FLAGS,
    members=Many(INTEGER),
    stage=STAGE,
    voice=Scalar(str, get_args(Voice)),
    age=INTEGER,
    grown=INTEGER,
    peak=NUMBER,
    worsened=INTEGER,
    shown=INTEGER,
    calm=NUMBER,
    pause=INTEGER,
    lull=NUMBER,
)
SUDDEN = Record(
    Sudden,
    open=Many(INCIDENT),
    profile=Record(Profile, sums=floats(len(ROWS), P)),
    harmless=Record(Harmless, patterns=PATTERNS),
    passed=TWO,
)
REFERENCE = Record(
    Reference,
    taken=FLAGS,
    kinds=indices(P, TERMS),
    parents=indices(P, TERMS),
    frame=floats(2, P, TERMS),
    position=floats(P, INPUTS),
    bend=EACH,
    unit=EACH,
    knots=floats(P, KNOTS, *KNOT),
    limit=EACH,
    least=EACH,
    basis=floats(P, PREDICTORS),
    carried=EACH,
    age=EACH,
    weight=TWO,
    means=floats(4, 2, P),
)
WEARING = Record(Wearing, event=EVENT, members=Many(INTEGER), stage=STAGE)

INCIDENTS = Record(
    Incidents,
    group=TEXT,
    sudden=SUDDEN,
    wear=Record(Wear, reference=REFERENCE, open=Many(WEARING)),
    ended=Many(Record(Ended, event=EVENT, patterns=PATTERNS)),
    raised=INTEGER,
)
