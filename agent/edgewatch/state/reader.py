"""The schema of what the payload reader remembers."""

from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.payloads.declarations import Declarations
from edgewatch.ingest.payloads.homie import Homie
from edgewatch.ingest.payloads.numbering import Numbering
from edgewatch.ingest.payloads.sparkplug import Birth, Sparkplug
from edgewatch.ingest.payloads.tags import Tags
from edgewatch.state.common import DESCRIPTION
from edgewatch.state.schema import FLAG, INTEGER, NUMBER, TEXT, Added, Many, Nullable, Record, Row, Table

BIRTH = Record(
    Birth,
    aliases=Table(TEXT, key=int),
    types=Table(INTEGER),
    session=Nullable(INTEGER),
    alive=FLAG,
    heard=INTEGER,
    invalid=Many(TEXT, set),
    units=Added(Table(TEXT), lambda _: {}),
)

BIRTHS = Record(Sparkplug, births=Table(BIRTH), changes=INTEGER)

READER = Record(
    PayloadReader,
    refused=Table(INTEGER),
    sparkplug=BIRTHS,
    homie=Record(Homie, verdicts=Table(TEXT)),
    numbering=Record(
        Numbering,
        runs=Table(Row((INTEGER, INTEGER, NUMBER))),
        counting=Many(TEXT, set),
        presumed=Added(Table(FLAG), lambda _: {}),
    ),
    tags=Added(Record(Tags, names=Table(Table(TEXT))), lambda _: Tags()),
    declarations=Added(
        Record(Declarations, topics=Table(Table(DESCRIPTION)), count=INTEGER), lambda _: Declarations()
    ),
)
