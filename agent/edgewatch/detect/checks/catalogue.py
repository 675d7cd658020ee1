"""All checks. A new one needs a line here, and its spans in `tuning.THRESHOLDS`."""

from edgewatch.detect.checks.activity import Activity
from edgewatch.detect.checks.check import Check
from edgewatch.detect.checks.crossed import Crossed
from edgewatch.detect.checks.implausible import Implausible
from edgewatch.detect.checks.level import Level
from edgewatch.detect.checks.misfit import Misfit
from edgewatch.detect.checks.noise import Noise
from edgewatch.detect.checks.pairs import Pairs
from edgewatch.detect.checks.shift import Shift
from edgewatch.detect.checks.stuck import Stuck

CHECKS: list[type[Check]] = [Level, Misfit, Noise, Activity, Shift, Stuck, Implausible, Pairs, Crossed]
