"""The schema of a monitor's baseline. What follows from the sums is left out, and fitted on loading."""

from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.baseline.batch import Batch
from edgewatch.detect.baseline.clock import DayClock
from edgewatch.detect.baseline.features import KINDS, SUMMED
from edgewatch.detect.baseline.hours import PARTS, Hours
from edgewatch.detect.baseline.local_sums import TERMS, LocalSums
from edgewatch.detect.baseline.moments import Moments, Span
from edgewatch.detect.baseline.signals import RESTS, Signals
from edgewatch.detect.baseline.site_sums import SiteSums
from edgewatch.detect.tuning import BATCH, KNOTS, PREDICTORS
from edgewatch.graph.covariance import RunningCovariance
from edgewatch.state.schema import INTEGER, NUMBER, Many, Record, Sizes, floats, indices, mask


def _columns(sizes: Sizes) -> int:
    return SUMMED * (sizes["sensors"] + 1)


P = "sensors"
EACH, FLAGS, TWO = floats(P), mask(P), floats(2, P)
ROW, SQUARE = floats(_columns), floats(_columns, _columns)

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
SITE_SUMS = Record(
    SiteSums,
    moments=Record(Moments, spans=Many(Record(Span, moments=COVARIANCE, covered=FLAGS))),
    origin=ROW,
    total=ROW,
    products=SQUARE,
    count=INTEGER,
    usable=FLAGS,
    trained=EACH,
    weight=EACH,
    presence=EACH,
)
LOCAL_SUMS = Record(
    LocalSums,
    kinds=indices(2, P, PREDICTORS),
    parents=indices(2, P, PREDICTORS),
    origin=floats(KINDS, P),
    scale=floats(KINDS, P),
    clock=floats(2, KINDS),
    ridge=floats(2, P, PREDICTORS),
    rounding=EACH,
    first_knot=TWO,
    spacing=TWO,
    products=floats(3, 2, P, KNOTS, TERMS, TERMS),
    errors=floats(3, 2, P, KNOTS, 2),
)
BASELINE = Record(
    Baseline,
    tick=NUMBER,
    time=NUMBER,
    clock=Record(DayClock, offset=NUMBER, assumed=NUMBER, checks_left=INTEGER, products=floats(3, 3)),
    signals=SIGNALS,
    batch=LATEST,
    site_sums=SITE_SUMS,
    local_sums=LOCAL_SUMS,
    hours=Record(Hours, errors=floats(PARTS, 2, P), sums=floats(2, 2, PARTS, 2, P)),
    choice_due=EACH,
    dropped=TWO,
    uncertain=EACH,
)
