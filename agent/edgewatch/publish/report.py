"""`replay --report`: a replay's incidents, with what is needed to draw them, gathered in one pass."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgewatch.detect.monitor import Monitor
from edgewatch.events import Event, iso
from edgewatch.publish.document import overview, render
from edgewatch.publish.traces import Traces
from edgewatch.snapshot import Edge, Health, Snapshot

MARGIN = 2.0  # a chart reaches this many times the alert's delay before the onset and after the alert
LEAST_MARGIN = 80  # samples, so that a prompt alert too is seen against normal behaviour
NEAR_EDGES = 12  # learned edges drawn around an incident; more would crowd a phone's screen


class _Chart(NamedTuple):
    group: str
    sensor: str
    start: float
    end: float


@dataclass
class _Incident:
    raised: float
    event: Event  # the latest diagnosis
    end: Event | None = None
    edges: list[Edge] = field(default_factory=list)
    trace: dict[str, Any] | None = None


class Report:
    """Give it every sample, after the monitor has had it, and every event. Then `render` it."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._monitors: dict[str, Monitor] = {}
        self._traces: defaultdict[str, Traces] = defaultdict(Traces)
        self._incidents: dict[str, _Incident] = {}
        self._charts: dict[str, _Chart] = {}  # by incident, until the replay has passed their end
        self._start: float | None = None
        self._watching: float | None = None

    def sample(self, time: float, monitor: Monitor, values: NDArray[np.float64]) -> None:
        self._monitors[monitor.group] = monitor
        if self._start is None:
            self._start = time
        if self._watching is None and monitor.phase == "watching":
            self._watching = time
        self._traces[monitor.group].add(time, monitor.names, values, monitor.expected())
        if self._charts:
            self._read_charts(time)

    def event(self, event: Event) -> None:
        incident = self._incidents.setdefault(event.id, _Incident(event.time, event))
        if not event.open:
            incident.end = event
            return
        earlier, incident.event = incident.event, event
        # A silence may span groups, so the group is the culprit's and not the event's.
        if not (monitor := next((m for m in self._monitors.values() if _culprit(event) in m.names), None)):
            return
        if event.type == "change":
            incident.edges = _near(event, monitor.graph().edges)
        if earlier is event or _culprit(earlier) != _culprit(event):
            margin = max(MARGIN * (incident.raised - event.onset), LEAST_MARGIN * monitor.tick)
            start, end = event.onset - margin, event.time + margin
            self._charts[event.id] = _Chart(monitor.group, _culprit(event), start, end)

    def render(self, snapshot: Snapshot) -> bytes:
        """The report, given the pipeline's last snapshot."""
        self._read_charts(np.inf)
        data = overview(snapshot, Health(self._title)) | {
            "start": iso(snapshot.time if self._start is None else self._start),
            "watching": None if self._watching is None else iso(self._watching),
            "incidents": [
                incident.event.to_json()
                | {
                    "raised": iso(incident.raised),
                    "summary": incident.event.summary_at(
                        incident.end.time if incident.end else snapshot.time
                    ),
                    "state": (incident.end or incident.event).state,
                    "ended": incident.end and iso(incident.end.time),
                    "learned": incident.edges,
                    "trace": incident.trace,
                }
                for incident in self._incidents.values()
            ],
        }
        summary = f"Incidents: {len(self._incidents)}"
        return render(self._title, summary, data, ("chart.js", "report.js"))

    def _read_charts(self, time: float) -> None:
        for incident in [incident for incident, chart in self._charts.items() if chart.end <= time]:
            group, sensor, start, end = self._charts.pop(incident)
            self._incidents[incident].trace = self._traces[group].trace(sensor, start, end)


def _culprit(event: Event) -> str:
    return event.sensors[0].name if event.sensors else ""


def _near(event: Event, learned: tuple[Edge, ...]) -> list[Edge]:
    """The learned edges that matter most to an incident: the culprit's, then those of its neighbours."""
    culprit = _culprit(event)
    pairs = [(e.a, e.b) for e in event.edges] + [(e.a, e.b) for e in learned if culprit in (e.a, e.b)]
    involved = {name for pair in pairs for name in pair}

    def relevance(edge: Edge) -> tuple[bool, int, float]:
        return culprit in (edge.a, edge.b), len({edge.a, edge.b} & involved), abs(edge.partial_correlation)

    touching = (edge for edge in learned if edge.a in involved or edge.b in involved)
    return sorted(touching, key=relevance, reverse=True)[:NEAR_EDGES]
