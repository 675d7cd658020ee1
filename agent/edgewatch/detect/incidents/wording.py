"""An incident in a sentence or two that a technician can act on. Each gives a size."""

from __future__ import annotations

import math
from dataclasses import dataclass

from edgewatch.detect.checks.stuck import Stuck
from edgewatch.detect.incidents.context import Context
from edgewatch.detect.quantities import PROPORTIONAL
from edgewatch.detect.tuning import MONTH
from edgewatch.events import Event, duration
from edgewatch.lifecycle import Cause

EDGE_VERBS = {
    "lost": "stopped following",
    "weaker": "began to follow",
    "stronger": "began to follow",
    "gained": "started moving with",
    "reversed": "began to move the opposite way to what it did with",
}
EDGE_MANNERS = {"weaker": " less closely", "stronger": " more closely"}
ADVICE = {
    "decoupled": "Check the sensor, its mounting and what links it to the rest.",
    "offset": "Check its calibration, or whether something there was changed.",
    "drifting": "Check it for fouling, wear or a leak.",
    "wearing": "Check it for fouling, wear or a leak.",
    "stuck": "Check the sensor and whatever relays its value.",
    "crossed": "Check their wiring, addresses and topics.",
    "noisy": "Check its wiring, power and mounting.",
}
ENDINGS: dict[Cause, str] = {
    "stayed calm": "is back to normal",
    "unwatched": "is no longer watched",
    "accept": "was accepted as having a new normal",
    "dismiss": "was dismissed as harmless",
}


@dataclass(frozen=True)
class Culprit:
    """What the sentence needs beyond the event. The numbers are recent means, while the fault showed."""

    column: int
    reading: float
    departure: float  # from the expected value
    distance: float  # the same as a root mean square
    noise: float  # its unexplained steps, as a multiple of the usual ones
    partner: int | None  # the sensor that says most about it
    rival: int | None  # a sensor that could as well be to blame


def describe(event: Event, culprit: Culprit, context: Context) -> str:
    """The summary of an open incident."""
    column, suspect, since = culprit.column, event.sensors[0], duration(event.time - event.onset)
    partner = None if culprit.partner is None else context.title(culprit.partner)
    off = f"it is off by about {_amount(culprit.distance, column, context)}"
    if suspect.kind == "stuck":
        frozen = context.detector.check(Stuck).repeats[column] * context.detector.baseline.tick
        what = f"has been stuck at {suspect.value:.10g}{_unit(column, context)} for about {duration(frozen)}"
        what += f" and no longer follows {partner}: {off}" if partner else f": {off}"
    elif suspect.kind == "crossed":
        what = f"and {partner} have each read what the other should for about {since}: {off}"
    elif suspect.kind == "noisy":
        what = f"changed about {since} ago, and is {culprit.noise:.0f} times as noisy as usual"
        what += f", which {partner} does not explain" if partner else ""
    elif suspect.kind in ("offset", "drifting"):
        verb, span = ("read", "for") if suspect.kind == "offset" else ("drifted", "over")
        size = _departure(culprit.departure, culprit.reading - culprit.departure, column, context)
        side, basis = (
            "higher" if culprit.departure > 0 else "lower",
            f"{partner} suggests" if partner else "usual",
        )
        factor, unit = context.label(column).factor, _unit(column, context)
        value, expected = _distinct(culprit.reading * factor, (culprit.reading - culprit.departure) * factor)
        what = f"has {verb} {size} {side} than {basis} {span} about {since}: "
        what += f"lately {value}{unit} where {expected}{unit} is expected"
    else:
        what = _relation(event, partner, f"about {since} ago", off, context)
    named = culprit.partner if suspect.kind == "crossed" else culprit.rival
    also = _others(event, None if named is None else context.name(named), context)
    if named is not None and suspect.kind != "crossed":
        also = f" It could as well be {context.title(named)}: no other sensor tells them apart.{also}"
    return f"{context.title(column)} {what}.{also} {ADVICE[suspect.kind]}"


def describe_wear(
    event: Event,
    column: int,
    reading: float,
    departure: float,
    rate: float,
    basis: list[int],
    context: Context,
) -> str:
    """The summary of wear that grows by `rate` a second, beside what the sensors `basis` call for."""
    called = " and ".join(dict.fromkeys(map(context.title, basis)))
    what = f"what {called} {'call' if len(basis) > 1 else 'calls'} for" if basis else "its reference"
    size, month = (
        _departure(x, reading - departure, column, context, departure) for x in (departure, rate * MONTH)
    )
    trend = f"{'rising' if rate > 0 else 'falling'} by {month} a month"
    trend = trend if abs(rate * MONTH) > abs(departure) / 20 else "steady"
    return (
        f"{context.title(column)} is {size} {'above' if departure > 0 else 'below'} {what}, and {trend}."
        f"{_others(event, None, context)} {ADVICE['wearing']}"
    )


def conclude(event: Event, cause: Cause, context: Context) -> str:
    """The summary of an incident that has ended."""
    title, since = context.title_of(event.sensors[0].name), duration(event.time - event.onset)
    size = f" by {event.size:.2g} of its standard deviations" if event.size else ""
    return f"{title} {ENDINGS[cause]}, about {since} after it changed{size}."


def _others(event: Event, named: str | None, context: Context) -> str:
    others = [suspect.name for suspect in event.sensors[1:] if suspect.name != named]
    if len(others) > 1:
        return f" {len(others)} more sensors are affected."
    return f" {context.title_of(others[0])} is affected too." if others else ""


def _relation(event: Event, partner: str | None, when: str, off: str, context: Context) -> str:
    name = event.sensors[0].name
    own = [edge for edge in event.edges if name in (edge.a, edge.b)]
    if not own:
        return f"{f'stopped following {partner}' if partner else 'began to behave differently'} {when}: {off}"
    edge = max(own, key=lambda edge: abs(edge.before) - abs(edge.after))
    other = context.title_of(edge.b if edge.a == name else edge.a)
    size = f"their direct correlation went from {edge.before:.2f} to {edge.after:.2f}"
    return f"{EDGE_VERBS[edge.change]} {other}{EDGE_MANNERS.get(edge.change, '')} {when}: {size}"


def _departure(
    size: float, expected: float, column: int, context: Context, whole: float | None = None
) -> str:
    """In per cent if the sensor's zero means none, and the `whole` departure is of the order of the value."""
    signals = context.detector.baseline.signals
    has_zero = signals.quantity[column] in PROPORTIONAL or (signals.rests[:, column] == 0).any()
    share = abs(size if whole is None else whole) / expected if expected > 0 else math.inf
    if has_zero and 0.005 < share < 1 and context.label(column).unit != "%":
        return f"{float(f'{100 * abs(size) / expected:.2g}'):g}%"
    return _amount(size, column, context)


def _amount(size: float, column: int, context: Context) -> str:
    return f"{float(f'{abs(size) * context.label(column).factor:.2g}'):.12g}{_unit(column, context)}"


def _unit(column: int, context: Context) -> str:
    return f" {unit}" if (unit := context.label(column).unit) else ""


def _distinct(first: float, second: float) -> tuple[str, str]:
    """Two numbers with as few digits as tell them well apart."""
    digits = next((n for n in range(3, 12) if f"{first:.{n - 1}g}" != f"{second:.{n - 1}g}"), 3)
    return f"{float(f'{first:.{digits}g}'):.12g}", f"{float(f'{second:.{digits}g}'):.12g}"
