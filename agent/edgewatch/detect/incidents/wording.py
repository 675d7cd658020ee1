"""An incident in a sentence or two that a technician can act on."""

from __future__ import annotations

from dataclasses import dataclass

from edgewatch.events import ChangedEdge, Event, duration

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
    "stuck": "Check the sensor and whatever relays its value.",
    "crossed": "Check their wiring, addresses and topics.",
    "noisy": "Check its wiring, power and mounting.",
}


@dataclass(frozen=True)
class Culprit:
    """What the sentence needs beyond the event: the culprit's reading, and who says what it should be."""

    value: float
    expected: float
    partner: str | None
    rival: str | None = None  # a sensor that could as well be to blame


def describe(event: Event, culprit: Culprit) -> str:
    """The summary of an open incident."""
    name, kind = event.sensors[0].name, event.sensors[0].kind
    since, partner = duration(event.time - event.onset), culprit.partner
    high = culprit.value > culprit.expected
    basis = f"{partner} suggests" if partner else "usual"
    numbers = "{} where {} is expected".format(*_distinct(culprit.value, culprit.expected))
    if kind == "stuck":
        what = f"has been stuck at {culprit.value:.10g} for about {since}"
        what += f" and no longer follows {partner}" if partner else ""
    elif kind == "crossed":
        what = f"and {partner} have each read what the other should for about {since}"
    elif kind == "noisy":
        what = f"has been much noisier than usual for about {since}"
        what += f", which {partner} does not explain" if partner else ""
    elif kind == "offset":
        what = f"has read {'higher' if high else 'lower'} than {basis} for about {since}: {numbers}"
    elif kind == "drifting":
        what = f"has drifted {'higher' if high else 'lower'} than {basis} over about {since}: {numbers}"
    else:
        what = f"{_relation(name, event.edges, partner)} about {since} ago"
    named = partner if kind == "crossed" else culprit.rival
    others = [suspect.name for suspect in event.sensors[1:] if suspect.name != named]
    also = (
        f" It could as well be {named}: no other sensor tells them apart."
        if named and kind != "crossed"
        else ""
    )
    if others:
        also += (
            f" {others[0]} is affected too."
            if len(others) == 1
            else f" {len(others)} more sensors are affected."
        )
    return f"{name} {what}.{also} {ADVICE[kind]}"


def conclude(event: Event, how: str) -> str:
    """The summary of an incident that has ended, `how` being a phrase such as 'is back to normal'."""
    return f"{event.sensors[0].name} {how}, about {duration(event.time - event.onset)} after it changed."


def _relation(name: str, edges: tuple[ChangedEdge, ...], partner: str | None) -> str:
    own = [edge for edge in edges if name in (edge.a, edge.b)]
    if not own:
        return f"stopped following {partner}" if partner else "began to behave differently"
    edge = max(own, key=lambda edge: abs(edge.before) - abs(edge.after))
    return (
        f"{EDGE_VERBS[edge.change]} {edge.b if edge.a == name else edge.a}{EDGE_MANNERS.get(edge.change, '')}"
    )


def _distinct(first: float, second: float) -> tuple[str, str]:
    """Two numbers with as few digits as tell them well apart."""
    digits = next((n for n in range(3, 12) if f"{first:.{n - 1}g}" != f"{second:.{n - 1}g}"), 3)
    return f"{float(f'{first:.{digits}g}'):.12g}", f"{float(f'{second:.{digits}g}'):.12g}"
