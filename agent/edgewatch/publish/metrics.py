"""Prometheus metrics, built from a snapshot at each scrape, so that a series vanishes with its subject."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import get_args

from prometheus_client import Metric, ProcessCollector, generate_latest

from edgewatch.publish.verdict import LEVELS, Verdict, judge
from edgewatch.snapshot import Health, Phase, SensorState, Snapshot

HEADERS = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
STATES = get_args(SensorState)

Series = Iterable[tuple[Mapping[str, str], float | None]]
_PROCESS = ProcessCollector("edgewatch", registry=None)


def render_metrics(snapshot: Snapshot, health: Health) -> bytes:
    """The text for `/metrics`. Each series is an object, so only one family of them is held at a time."""
    return b"".join(generate_latest(_Single(family)) for family in _families(snapshot, health))


@dataclass
class _Single:
    family: Metric

    def collect(self) -> list[Metric]:
        return [self.family]


def _families(snapshot: Snapshot, health: Health) -> Iterator[Metric]:
    yield from _verdict(judge(snapshot, health))
    for part in (_learning, _sensors, _edges, _incidents):
        yield from part(snapshot)
    yield from _daemon(health)
    yield from _PROCESS.collect()


def _family(name: str, meaning: str, series: Series) -> Metric:
    """A counter if its name ends in _total, else a gauge. A value that is not known has no series."""
    name = f"edgewatch_{name}"
    family = Metric(name.removesuffix("_total"), meaning, "counter" if name.endswith("_total") else "gauge")
    for labels, value in series:
        if value is not None:
            family.add_sample(name, dict(labels), value)
    return family


def _single(name: str, meaning: str, value: float | None) -> Metric:
    return _family(name, meaning, [({}, value)])


def _verdict(verdict: Verdict) -> Iterator[Metric]:
    levels = (({"level": level}, level == verdict.level) for level in LEVELS)
    yield _family("verdict", "1 for the level of the agent's verdict, 0 for the others.", levels)
    reasons = (({"reason": reason.code, "level": reason.level}, 1) for reason in verdict.reasons)
    yield _family("verdict_reason", "1 for each reason why the verdict is not ok.", reasons)
    yield _single("sensors_watched", "Sensors whose change would raise an alert now.", verdict.watched)


def _learning(snapshot: Snapshot) -> Iterator[Metric]:
    phases = (({"phase": phase}, phase == snapshot.phase) for phase in get_args(Phase))
    yield _family("phase", "1 for the agent's phase, 0 for the others.", phases)
    yield _single("learning_progress_ratio", "How far learning has come, 0 to 1.", snapshot.progress)
    yield _single("messages_received_total", "MQTT messages received.", snapshot.messages)
    yield _single("samples_total", "Samples given to the models.", snapshot.samples)
    refused = (({"reason": reason}, count) for reason, count in snapshot.refused.items())
    yield _family("input_refused_total", "Messages and readings that were not used.", refused)
    for name, meaning, field in (
        ("group_learning_progress_ratio", "How far a group's learning has come, 0 to 1.", "progress"),
        ("group_tick_seconds", "Time between a group's samples.", "tick"),
        ("group_expected_false_alerts", "False alerts to expect in 30 days.", "expected_false_alerts"),
    ):
        yield _family(name, meaning, (({"group": g.name}, getattr(g, field)) for g in snapshot.groups))


def _sensors(snapshot: Snapshot) -> Iterator[Metric]:
    counts: Counter[str] = Counter(sensor.state for sensor in snapshot.sensors)
    yield _family("sensors", "Sensors in each state.", (({"state": s}, counts[s]) for s in STATES))
    used = [({"sensor": s.name}, s) for s in snapshot.sensors if s.state != "set aside"]
    for name, meaning, field in (
        ("sensor_value", "The latest value as the model sees it: for a counter, its rate.", "value"),
        ("sensor_expected_value", "What the other sensors say that the value should be.", "expected"),
        ("sensor_departure", "The lasting departure from its reference, in the sensor's units.", "departure"),
        ("sensor_score", "Evidence against the sensor. 1 raises an alert.", "score"),
        ("sensor_age_seconds", "Time since the sensor's last reading.", "age"),
    ):
        yield _family(name, meaning, ((labels, getattr(sensor, field)) for labels, sensor in used))
    shown = (
        (labels | {"title": s.title or "", "unit": s.unit or ""}, 1)
        for labels, s in used
        if s.title or s.unit
    )
    yield _family("sensor_info", "A sensor's display name and unit, where one is known.", shown)
    muted = ((labels, 1) for labels, sensor in used if sensor.state == "muted")
    yield _family("sensor_muted", "1 for a sensor that is muted, and so raises no alert.", muted)


def _edge(a: str, b: str) -> dict[str, str]:
    """The fields that Grafana's node graph needs, the same whichever end comes first."""
    source, target = sorted((a, b))
    digest = blake2b(f"{len(source)} {source}{target}".encode(), digest_size=6)
    return {"id": digest.hexdigest(), "source": source, "target": target}


def _edges(snapshot: Snapshot) -> Iterator[Metric]:
    learned = ((_edge(e.a, e.b), e.partial_correlation) for g in snapshot.groups for e in g.graph.edges)
    yield _family("edge_partial_correlation", "A learned relationship's normal strength, -1 to 1.", learned)
    changed = {frozenset((e.a, e.b)): e for incident in snapshot.incidents for e in incident.edges}
    yield _family(
        "changed_edge_partial_correlation",
        "The present strength of a relationship that an open incident reports as changed.",
        ((_edge(e.a, e.b) | {"change": e.change}, e.after) for e in changed.values()),
    )


def _incidents(snapshot: Snapshot) -> Iterator[Metric]:
    counts: Counter[str] = Counter(incident.type for incident in snapshot.incidents)
    yield _family(
        "incidents_open", "Open incidents.", (({"type": t}, counts[t]) for t in ("change", "silence"))
    )
    # Incident ids would add series for ever, so incidents of one type that blame one sensor share a series.
    onsets: dict[tuple[str, str], float] = {}
    acknowledged: dict[tuple[str, str], float] = {}
    sizes: dict[tuple[str, str], float] = {}
    for incident in snapshot.incidents:
        key = (incident.type, incident.sensors[0].name if incident.sensors else "")
        onsets.setdefault(key, incident.onset)
        acknowledged[key] = acknowledged.get(key, True) and incident.id in snapshot.acknowledged
        if incident.size is not None:
            sizes[key] = max(sizes.get(key, incident.size), incident.size)
    for name, meaning, values in (
        ("incident_onset_timestamp_seconds", "When an open incident is thought to have begun.", onsets),
        ("incident_acknowledged", "1 if the open incident is acknowledged, else 0.", acknowledged),
        ("incident_size", "An open change's departure, in standard deviations of healthy readings.", sizes),
    ):
        yield _family(name, meaning, (({"type": t, "sensor": s}, value) for (t, s), value in values.items()))


def _daemon(health: Health) -> Iterator[Metric]:
    yield _family("agent_info", "The agent's name in its MQTT topics.", [({"name": health.name}, 1)])
    for name, meaning, value in (
        ("broker_connected", "1 while connected to the broker.", health.connected),
        ("broker_connections_total", "Connections made to the broker.", health.connections),
        ("loop_timestamp_seconds", "When the main loop last turned.", health.loop_time),
        ("loop_longest_pause_seconds", "The main loop's longest recent turn.", health.longest_pause),
        ("messages_shed_total", "Messages dropped under overload.", health.shed),
        ("outbox_events", "Events that the broker has not yet taken.", health.outbox),
        ("outbox_dropped_total", "Events lost because the outbox was full.", health.outbox_dropped),
        ("notifications_waiting", "Notifications not yet sent, over all routes.", health.notifications),
        ("save_timestamp_seconds", "When the model was last saved.", health.save_time),
        ("save_failing", "1 while the state cannot be saved.", bool(health.save_error)),
        ("save_failures_total", "Saves that failed.", health.save_failures),
    ):
        yield _single(name, meaning, value)
