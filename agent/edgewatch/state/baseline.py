"""The schema of a monitor's baseline. What follows from the sums is left out, and fitted on loading."""

from types import SimpleNamespace
from typing import Any

from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.baseline.batch import Batch
from edgewatch.detect.baseline.clock import DayClock
from edgewatch.detect.baseline.features import KINDS, SUMMED
from edgewatch.detect.baseline.hours import PARTS, Hours
from edgewatch.detect.baseline.local_sums import ENTRIES, LocalSums
from edgewatch.detect.baseline.moments import Moments, Span
from edgewatch.detect.baseline.regressions import Regressions
from edgewatch.detect.baseline.section_sums import SectionSums
from edgewatch.detect.baseline.signals import RESTS, Signals
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.tuning import BATCH, KNOTS, PREDICTORS
from edgewatch.graph.covariance import RunningCovariance
from edgewatch.state.schema import (
    INTEGER,
    NUMBER,
    Converted,
    Many,
    Record,
    Sizes,
    Symmetric,
    floats,
    indices,
    mask,
)


def _columns(sizes: Sizes) -> int:
    return SUMMED * (sizes[MEMBERS] + 1)


def _sections(site: Site) -> SimpleNamespace:
    sections = [SimpleNamespace(members=m, sums=s) for m, s in zip(site.members, site.sums, strict=True)]
    return SimpleNamespace(tick=site.tick, sections=sections)


def _site(saved: Any) -> Site:
    members = [section.members for section in saved.sections]
    if sorted(everyone := [k for each in members for k in each.tolist()]) != list(range(len(everyone))):
        raise ValueError("a sensor is in no section, or in two")
    return Site(saved.tick, members, [section.sums for section in saved.sections])


P, MEMBERS = "sensors", "members"
EACH, FLAGS, TWO = floats(P), mask(P), floats(2, P)
ROW, SQUARE = floats(_columns), Symmetric(_columns)

SIGNALS = Record(
    Signals,
    reading=EACH,
    missed=EACH,
    skipped=EACH,
    implausible=FLAGS,
    arrived=FLAGS,
    size=EACH,
    support=EACH,
    resolution=EACH,
    extent=TWO,
    plateau=EACH,
    plateau_length=EACH,
    rests=floats(RESTS, P),
    rest_lengths=floats(RESTS, P),
    quantity=indices(P),
    may_wrap=FLAGS,
    angle=FLAGS,
    last=EACH,
    lag=EACH,
)
LATEST = Record(
    Batch,
    count=INTEGER,
    features=floats(BATCH, KINDS, P),
    clock=floats(BATCH, KINDS),
    measured=mask(BATCH, 2, P),
    fresh=mask(BATCH, 2, P),
    news=mask(BATCH, P),
    notes=floats(BATCH, 7, 2, P),
    usable=mask(BATCH, P),
)
COVARIANCE = Record(RunningCovariance, mean=ROW, covariance=SQUARE, weight=floats(1, 1))
SECTION_SUMS = Record(
    SectionSums,
    moments=Record(
        Moments, spans=Many(Record(Span, moments=COVARIANCE, covered=mask(MEMBERS), hosts=mask(MEMBERS)))
    ),
    origin=ROW,
    total=ROW,
    products=SQUARE,
    count=INTEGER,
    block=INTEGER,
    due=INTEGER,
    overdue=INTEGER,
    usable=mask(MEMBERS),
    trained=floats(MEMBERS),
    weight=floats(MEMBERS),
)
SECTION = Record(SimpleNamespace, members=indices(MEMBERS), sums=SECTION_SUMS)
PRODUCTS = floats(2, P, KNOTS, ENTRIES)
LOCAL_SUMS = Record(
    LocalSums,
    kinds=indices(2, P, PREDICTORS),
    parents=indices(2, P, PREDICTORS),
    origin=floats(KINDS, P),
    scale=floats(KINDS, P),
    ridge=floats(2, P, PREDICTORS),
    rounding=EACH,
    first_knot=TWO,
    spacing=TWO,
    learned=PRODUCTS,
    waiting=PRODUCTS,
    filling=PRODUCTS,
    errors=floats(3, 2, P, KNOTS, 2),
)
BASELINE = Record(
    Baseline,
    site=Converted(Record(SimpleNamespace, tick=NUMBER, sections=Many(SECTION)), _sections, _site),
    time=NUMBER,
    clock=Record(DayClock, offset=NUMBER, assumed=NUMBER, checks_left=INTEGER, products=floats(3, 3)),
    signals=SIGNALS,
    batch=LATEST,
    regressions=Record(Regressions, sums=LOCAL_SUMS, choice_due=EACH, dropped=TWO),
    hours=Record(Hours, errors=floats(PARTS, 2, P), sums=floats(2, 2, PARTS, 2, P)),
    presence=EACH,
    uncertain=EACH,
)
