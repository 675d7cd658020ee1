"""`replay --report`: a replay's incidents, with what is needed to draw them, gathered in one pass."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgewatch.detect.monitor import Monitor
from edgewatch.events import Event, Suspect, iso
from edgewatch.publish.document import overview, render
from edgewatch.publish.traces import Traces
from edgewatch.publish.verdict import judge_replay
from edgewatch.snapshot import Edge, Health, Snapshot

MARGIN = 2.0  # a chart reaches this many times the alert's delay before the onset and after the alert
LEAST_MARGIN = 80  # samples, so that a prompt alert too is seen against normal behaviour
CHARTS = 8  # of one incident, beyond which only a new culprit gets one
NEAR_EDGES = 12  # learned edges drawn around an incident; more would crowd a phone's screen


class _Chart(NamedTuple):
    group: str
    start: float
    end: float


@dataclass
class _Incident:
    events: list[Event] = field(default_factory=list)
    blamed: dict[str, Suspect] = field(default_factory=dict)  # each sensor that it has named, as it first did
    edges: list[Edge] = field(default_factory=list)
    traces: dict[str, dict[str, Any]] = field(default_factory=dict)  # by sensor

    def to_json(self) -> dict[str, Any]:
        """The alert as it was raised, and what came of it."""
        first, last = self.events[0], self.events[-1]
        return first.to_json() | {
            "state": last.state,
            "ended": None if last.open else iso(last.time),
            "steps": [{"time": iso(e.time), "state": e.state, "summary": e.summary} for e in self.events],
            "latest": next((e for e in reversed(self.events) if e.open), first).to_json(),
            "largest": max((e.size for e in self.events if e.size is not None), default=None),
            "blamed": [suspect.to_json() for suspect in self.blamed.values()],
            "learned": self.edges,
            "traces": [{"name": name, **self.traces[name]} for name in self.blamed if self.traces.get(name)],
        }


@dataclass
class _Coverage:
    """How a group's samples were used."""

    learned: int = 0
    checked: int = 0
    since: float | None = None  # the time of the first that was checked
    ready: bool = False  # the next will be checked


class Report:
    """Give it every sample, after the monitor has had it, and every event. Then `render` it."""

    def __init__(self, title: str) -> None:
        self.remarks: list[str] = []  # warnings from reading the recording
        self._title = title
        self._monitors: dict[str, Monitor] = {}
        self._traces: defaultdict[str, Traces] = defaultdict(Traces)
        self._coverage: defaultdict[str, _Coverage] = defaultdict(_Coverage)
        self._incidents: defaultdict[str, _Incident] = defaultdict(_Incident)
        self._charts: dict[tuple[str, str], _Chart] = {}  # by incident and sensor, until their end has passed
        self._start: float | None = None

    def sample(self, time: float, monitor: Monitor, values: NDArray[np.float64]) -> None:
        self._monitors[monitor.group] = monitor
        if self._start is None:
            self._start = time
        coverage, watching = self._coverage[monitor.group], monitor.phase == "watching"
        if coverage.ready and watching:
            coverage.checked += 1
            coverage.since = time if coverage.since is None else coverage.since
        else:
            coverage.learned += 1
        coverage.ready = watching
        self._traces[monitor.group].add(time, monitor.names, values, monitor.expected())
        if self._charts:
            self._read_charts(time)

    def event(self, event: Event) -> None:
        incident = self._incidents[event.id]
        incident.events.append(event)
        if not event.open:
            return
        delay = incident.events[0].time - event.onset
        for suspect in event.sensors:
            incident.blamed.setdefault(suspect.name, suspect)
            culprit = event.type == "change" and suspect is event.sensors[0]
            if suspect.name in incident.traces or (len(incident.traces) >= CHARTS and not culprit):
                continue
            if monitor := self._monitor_of(suspect.name):
                margin = max(MARGIN * delay, LEAST_MARGIN * monitor.tick)
                incident.traces[suspect.name] = {}
                self._charts[event.id, suspect.name] = _Chart(
                    monitor.group, event.onset - margin, event.time + margin
                )
        if event.type == "change" and (monitor := self._monitor_of(_culprit(event))):
            incident.edges = _near(event, monitor.graph().edges)

    def render(self, snapshot: Snapshot) -> bytes:
        """The report, given the pipeline's last snapshot."""
        self._read_charts(np.inf)
        found = [incident.events[0].type for incident in self._incidents.values()]
        verdict = judge_replay(snapshot, found, {name: c.checked for name, c in self._coverage.items()})
        starts = [c.since for c in self._coverage.values() if c.since is not None]
        data: dict[str, Any] = overview(snapshot, Health(self._title)) | {
            "start": iso(snapshot.time if self._start is None else self._start),
            "watching": iso(min(starts)) if starts else None,
            "coverage": [self._describe(group.name, snapshot) for group in snapshot.groups],
            "remarks": self.remarks,
            "incidents": [incident.to_json() for incident in self._incidents.values()],
        }
        data["status"] |= {"verdict": verdict, "summary": verdict.headline}
        return render(
            self._title, verdict.headline, data, ("chart.js", "readings.js", "summary.js", "report.js")
        )

    def _monitor_of(self, name: str) -> Monitor | None:
        """A silence may span groups, so its own group does not tell."""
        return next((monitor for monitor in self._monitors.values() if name in monitor.names), None)

    def _describe(self, group: str, snapshot: Snapshot) -> dict[str, Any]:
        coverage = self._coverage[group]
        return {
            "name": group,
            "sensors": sum(s.group == group and s.state != "set aside" for s in snapshot.sensors),
            "learned": coverage.learned,
            "checked": coverage.checked,
            "since": None if coverage.since is None else iso(coverage.since),
        }

    def _read_charts(self, time: float) -> None:
        for incident, sensor in [key for key, chart in self._charts.items() if chart.end <= time]:
            group, start, end = self._charts.pop((incident, sensor))
            self._incidents[incident].traces[sensor] = self._traces[group].trace(sensor, start, end)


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
