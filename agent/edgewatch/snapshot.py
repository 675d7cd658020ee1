"""An immutable picture of the pipeline, from which every status, metric and page is made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from edgewatch.events import Event

Phase = Literal["learning", "watching", "paused"]
SensorState = Literal["learning", "watching", "suspect", "silent", "muted", "context", "set aside"]


@dataclass(frozen=True)
class Edge:
    """A learned relationship. `tree` marks the edges of the graphical lasso's forest, which all are."""

    a: str
    b: str
    partial_correlation: float
    tree: bool


@dataclass(frozen=True)
class Graph:
    """A learned graph. `exact` says that its forest is the lasso's optimum at `penalty` (λ)."""

    edges: tuple[Edge, ...] = ()
    penalty: float = 0.0
    exact: bool = False


@dataclass(frozen=True, slots=True)
class SensorView:
    """One sensor. A number that is not known is None, never zero or NaN."""

    name: str
    group: str
    kind: str
    state: SensorState
    reason: str = ""  # why it is set aside, muted or only context
    value: float | None = None  # as the model sees it: a counter's rate
    expected: float | None = None  # what the other sensors say that it should be
    score: float | None = None  # 1 raises an alert
    age: float | None = None  # seconds since its last reading
    title: str | None = None
    unit: str | None = None
    departure: float | None = None  # the lasting one from its reference, in its own units


@dataclass(frozen=True)
class GroupView:
    """One model. The default group's name is empty."""

    name: str
    phase: Phase
    progress: float  # of learning, 0 to 1
    samples: int
    tick: float | None  # seconds; None until it is learned
    expected_false_alerts: float | None  # in the next 30 days; None while learning
    graph: Graph
    time_left: float = 0.0  # seconds that learning still takes, at most


@dataclass(frozen=True)
class MuteView:
    pattern: str
    until: float | None  # None if it lasts until `unmute`
    sensors: int  # that it covers


@dataclass(frozen=True)
class Snapshot:
    """The whole pipeline at `time`."""

    time: float
    phase: Phase
    progress: float
    samples: int
    messages: int
    groups: tuple[GroupView, ...]
    sensors: tuple[SensorView, ...]
    incidents: tuple[Event, ...]  # the latest event of each open incident, oldest first
    acknowledged: frozenset[str]  # incident ids
    refused: Mapping[str, int]  # input that was not used, by a fixed set of reasons
    paused_until: float | None = None
    dormant: int = 0  # sensors that the settings leave out, whose learning is kept
    notices: tuple[str, ...] = ()  # sentences on what the settings have changed, or fail to match
    mutes: tuple[MuteView, ...] = ()
    summaries: Mapping[str, str] = field(
        default_factory=dict
    )  # of the incidents that can be worded anew, by id

    def summary(self, incident: Event) -> str:
        """What is true of an open incident at the snapshot's time."""
        return self.summaries.get(incident.id) or incident.summary_at(self.time)

    @property
    def ranked(self) -> list[Event]:
        """The open incidents: unacknowledged ones first, then the largest, then the newest."""
        newest_first = self.incidents[::-1]
        return sorted(newest_first, key=lambda event: (event.id in self.acknowledged, -(event.size or 0)))


@dataclass(frozen=True)
class Health:
    """How the daemon around the pipeline is doing."""

    name: str
    connected: bool = False
    connections: int = 0
    loop_time: float = 0.0  # Unix time of the loop's last turn
    longest_pause: float = 0.0  # seconds, of the loop, lately
    shed: int = 0  # messages dropped under overload
    outbox: int = 0  # events not yet delivered
    outbox_dropped: int = 0
    notifications: int = 0  # not yet sent, summed over the routes
    save_time: float | None = None  # Unix time of the last good save
    save_failures: int = 0
    save_error: str = ""  # empty while saving works
    # Sentences by a fixed code. Both go into the verdict, and a failure also fails `/healthz`.
    failures: Mapping[str, str] = field(default_factory=dict)
    warnings: Mapping[str, str] = field(default_factory=dict)
