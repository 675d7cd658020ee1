"""Snapshots of any size, made up without a pipeline."""

import random

from edgewatch.events import ChangedEdge, Event, Suspect
from edgewatch.snapshot import Edge, Graph, GroupView, Health, SensorView, Snapshot

NOW = 1_798_884_900.0
HEALTH = Health("boiler-house", connected=True, connections=1, loop_time=NOW, save_time=NOW - 600)
HOSTILE = [
    "</script><script>window.hacked=1</script>",
    '<img src=x onerror="window.hacked=1">/flow',
    "quote\"s' and \\back\\slashes/{{ 1 }}",
    "two\nlines/<!--<script>",
    "&amp;/]]></svg></title></noscript>",
    "Küche/温度/🌡\u202e\u2028",
    "long/" + "W" * 200,
    "__proto__",
]


def long_names(size):
    """They differ only in the middle."""
    return [
        f"factory/building-north/production-hall/air-handling-unit-{k // 10:02}/supply-air-section/"
        f"temperature-probe-{k % 10}-after-the-heating-coil"
        for k in range(size)
    ]


def plant_names(size):
    quantities = ("flow", "pressure", "temperature", "current", "speed")
    devices = ("pump", "boiler", "chiller", "compressor")
    return [f"site/line{k // 20 + 1}/{devices[k // 5 % 4]}/{quantities[k % 5]}" for k in range(size)]


def snapshot(names, trouble=True, **changes):
    """A tree. With `trouble`, names[1] has changed and the last is silent."""
    rng = random.Random(1)
    pairs = [(rng.randrange(max(0, k - 4) if k % 5 else 0, k), k) for k in range(1, len(names))]
    edges = tuple(Edge(names[a], names[b], rng.uniform(0.15, 0.85), True) for a, b in pairs)
    states, incidents = {}, ()
    if trouble:
        culprit, silent = names[1], names[-1]
        states = {culprit: "suspect", silent: "silent"}
        near = [e for e in edges if culprit in (e.a, e.b)][:2]
        lost = [ChangedEdge(e.a, e.b, "lost", e.partial_correlation, 0.04) for e in near]
        changed = (*lost, ChangedEdge(culprit, names[-2], "gained", 0.0, 0.4))
        suspects = (Suspect(culprit, 3.1, "decoupled", 41.5, 52.8, "m³/h"), Suspect(names[0], 1.2, "noisy"))
        summary = f"{culprit} stopped following {names[0]} about 35 minutes ago"
        quiet = (Suspect(silent, 1.0, "silent"),)
        incidents = (
            Event(
                "20270102T100100-s1",
                "silence",
                "raised",
                NOW - 840,
                NOW - 1200,
                quiet,
                (),
                f"{silent} is silent",
            ),
            Event(
                "20270102T101500-3", "change", "raised", NOW, NOW - 2100, suspects, changed, summary, size=2.4
            ),
        )
    sensors = []
    for name in names:
        state, value = states.get(name, "watching"), rng.uniform(2, 90)
        score = 3.1 if state == "suspect" else rng.uniform(0, 0.4)
        known = (
            {"age": 1200.0}
            if state == "silent"
            else {"value": value, "expected": value + score, "score": score, "age": 4.0}
        )
        sensors.append(SensorView(name, "", "measurement", state, **known))
    sensors.append(SensorView("site/gateway/rssi", "", "measurement", "set aside", "radio or connection"))
    fields = {
        "time": NOW,
        "phase": "watching",
        "progress": 1.0,
        "samples": 48_210,
        "messages": 964_200,
        "groups": (GroupView("", "watching", 1.0, 48_210, 10.0, 1.4, Graph(edges, 0.3, True)),),
        "sensors": tuple(sensors),
        "incidents": incidents,
        "acknowledged": frozenset(),
        "refused": {"unreadable": 3},
    }
    return Snapshot(**fields | changes)
