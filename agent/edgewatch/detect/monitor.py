"""The streaming monitor: one sample in, events out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgewatch.events import ChangedEdge, Event, Suspect, incident_id
from edgewatch.snapshot import Edge, Graph


def _empty() -> NDArray[np.float64]:
    return np.zeros(0)


@dataclass
class Monitor:
    """Compares each sensor with its regression on the others."""

    names: list[str]
    tick: float = 1.0
    learn_samples: int | None = None
    false_alerts_per_month: float = 1.0
    group: str = ""
    samples: int = field(default=0, init=False)
    raised: int = field(default=0, init=False)
    context: set[str] = field(default_factory=set, init=False)
    incidents: list[Event] = field(default_factory=list, init=False)
    rows: NDArray[np.float64] = field(default_factory=_empty, init=False)  # count, mean, evidence, expected
    products: NDArray[np.float64] = field(default_factory=_empty, init=False)
    precision: NDArray[np.float64] = field(default_factory=_empty, init=False)

    def __post_init__(self) -> None:
        names, self.names = self.names, []
        self.rows, self.products, self.precision = np.zeros((4, 0)), np.zeros((0, 0)), np.zeros((0, 0))
        self.add(names)

    @property
    def progress(self) -> float:
        return min(1.0, self.samples / (self.learn_samples or 500))

    @property
    def phase(self) -> Literal["learning", "watching"]:
        return "watching" if self.progress == 1 else "learning"

    @property
    def expected_false_alerts(self) -> float | None:
        return None

    @property
    def watched(self) -> NDArray[np.bool_]:
        return np.asarray((self.rows[0] >= 100) & (self.progress == 1))

    def update(self, time: float, values: ArrayLike, held: ArrayLike | None = None) -> list[Event]:
        count, mean, evidence, expected = self.rows
        seen = np.isfinite(values)
        x = np.where(seen, np.asarray(values) - mean, 0)
        weight = np.maximum(self.precision.diagonal(), 1e-300)
        residual = self.precision @ x / weight
        expected[:] = mean + x - residual
        evidence += 0.03 * (np.minimum(residual**2 * weight, 16) * (seen & self.watched) / 4 - evidence)
        self.samples += 1
        if self.incidents:
            return self.close(time) if evidence.max(initial=0) < 0.5 else []
        count += seen
        mean += x / np.maximum(count, 1)
        x *= count > 1
        self.products += np.outer(x, x)
        if self.samples % 64 == 0:
            ridge = np.diag(1e-3 * self.products.diagonal() + 1e-9)
            self.precision = np.linalg.inv((self.products + ridge) / self.samples)
        if evidence.max(initial=0) < 1:
            return []
        self.raised += 1
        name = self.names[int(evidence.argmax())]
        edges = tuple(
            ChangedEdge(e.a, e.b, "lost", e.partial_correlation, 0.0)
            for e in self.graph().edges
            if name in (e.a, e.b)
        )
        label = incident_id(time, f"{self.group}-{self.raised}".lstrip("-"))
        suspects = (Suspect(name, float(evidence.max()), "decoupled"),)
        summary = f"{name} stopped following the others"
        self.incidents = [Event(label, "change", "raised", time, time, suspects, edges, summary, self.group)]
        return list(self.incidents)

    def add(self, names: Sequence[str]) -> None:
        self.names = [*self.names, *names]
        self.rows = np.pad(self.rows, ((0, 0), (0, len(names))))
        self.products, self.precision = (np.pad(m, (0, len(names))) for m in (self.products, self.precision))

    def remove(self, time: float, names: Sequence[str]) -> list[Event]:
        keep = [k for k, name in enumerate(self.names) if name not in names]
        self.names, self.rows = [self.names[k] for k in keep], self.rows[:, keep]
        self.products, self.precision = (m[np.ix_(keep, keep)] for m in (self.products, self.precision))
        return self.close(time) if any(e.sensors[0].name in names for e in self.incidents) else []

    def set_context(self, name: str, context: bool) -> None:
        (self.context.add if context else self.context.discard)(name)

    def expected(self) -> NDArray[np.float64]:
        return np.where(self.watched, self.rows[3], np.nan)

    def scores(self) -> NDArray[np.float64]:
        return np.where(self.watched, self.rows[2], np.nan)

    def graph(self) -> Graph:
        scale = np.sqrt(np.maximum(self.precision.diagonal(), 1e-300))
        partial = -np.triu(self.precision, 1) / scale / scale[:, None]
        pairs = np.argwhere(abs(partial) > 0.25).tolist()
        return Graph(tuple(Edge(self.names[a], self.names[b], float(partial[a, b]), True) for a, b in pairs))

    def accept(self, time: float, incident: str | None = None) -> list[Event]:
        self.rows[:], self.products[:] = 0, 0
        return [replace(e, state="accepted") for e in self.close(time)]

    def close(self, time: float) -> list[Event]:
        events, self.incidents = [replace(e, state="cleared", time=time) for e in self.incidents], []
        return events

    def adopt(self, events: Sequence[Event]) -> None:
        self.incidents = [e for e in events if e.open]
