"""The streaming monitor: one sample in, events out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, some
from edgewatch.detect.baseline import Baseline
from edgewatch.detect.clock import DAY
from edgewatch.detect.detector import Detector
from edgewatch.detect.evidence import Aim
from edgewatch.detect.incident import Incident
from edgewatch.detect.incidents import Incidents
from edgewatch.detect.learning import EVERY, FEWEST, Learning
from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.snapshot import Edge, Graph

MONTH = 30 * DAY
YOUNG_RUN = 5000  # samples between false alerts that the youngest model aims for
AGED_RUN = 2.0  # and an older one, as a multiple of its age
SAFETY = 4.0  # times the promised run that limits aim for in the end: real tails are heavier than fitted
LASTING = 7 * DAY, 500  # a change that has lasted both these seconds and samples is the new normal
OUTLASTING = 2000  # so is one of this many samples, if that is half of all the healthy ones
WEAKEST_EDGE = 0.1  # partial correlation, of an edge outside the tree that is worth showing


@dataclass
class Monitor:
    """Learns how the sensors `names` depend on each other, then reports changes. It stores no samples.

    `tick` is the seconds between samples. Learning ends by itself, or after exactly `learn_samples`.
    """

    names: list[str]
    tick: float = 1.0
    learn_samples: int | None = None
    false_alerts_per_month: float = 1.0
    group: str = ""
    samples: int = field(default=0, init=False)
    progress: float = field(default=0.0, init=False)
    """Of learning, from 0 to 1."""
    _detector: Detector = field(init=False, repr=False)
    _incidents: Incidents = field(init=False, repr=False)
    _learning: Learning = field(default_factory=Learning, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in "tick", "false_alerts_per_month", "learn_samples":
            if getattr(self, name) is not None and not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} is {getattr(self, name)}; give a number above 0")
        self._detector = Detector(Baseline(self.tick), FEWEST, Aim(YOUNG_RUN, self.false_alerts_per_month))
        self._incidents = Incidents(self.group)
        names, self.names = self.names, []
        self.add(names)

    def update(self, time: float, values: ArrayLike, held: ArrayLike | None = None) -> list[Event]:
        """Take the sample of `time` (Unix seconds): one value for each of `names`, NaN where it is missing.

        `held` marks values that are only carried over. They explain others, and are no new evidence.
        """
        detector, incidents = self._detector, self._incidents
        values = np.asarray(values, float)
        held = None if held is None else np.asarray(held, bool)
        if values.shape != detector.score.shape or (held is not None and held.shape != values.shape):
            raise InputError(f"a sample needs one value for each of the {len(self.names)} sensors")
        self.samples += 1
        if not self.names:
            return []
        detector.observe(time, values, held, [incident.window for incident in incidents.open])
        events = []
        if self.progress < 1:
            self._learn()
        elif incidents.open or some(detector.score >= 1):
            events = incidents.step(time, detector, self.names)
            lasted = [i for i in incidents.open if i.age % 16 == 0 and i.age >= self._lasting()]
            events += self._accept(time, lasted)
        if detector.due <= 0:
            self._train()
        return events

    @property
    def phase(self) -> Literal["learning", "watching"]:
        return "learning" if self.progress < 1 else "watching"

    @property
    def expected_false_alerts(self) -> float | None:
        """In the next thirty days. A young model has more: it is only as sure as its history is long."""
        if self.phase == "learning":
            return None
        ages = np.geomspace(self._age + 1, self._age + 1 + MONTH / self.tick, 64)
        expected = np.diff(ages) @ (1 / self._run(ages[:-1], 1))
        return max(float(expected), self.false_alerts_per_month)

    @property
    def incidents(self) -> list[Event]:
        """The latest event of each open incident."""
        return [incident.event for incident in self._incidents.open]

    @property
    def watched(self) -> Mask:
        """Which sensors have learned enough to be judged."""
        return self._detector.ready & (self.phase == "watching")

    def expected(self) -> Floats:
        """What each sensor should have read in the latest sample, going by the others; NaN if unknown."""
        return np.where(self._detector.baseline.model.known, self._detector.expected, np.nan)

    def scores(self) -> Floats:
        """The evidence against each sensor, where 1 raises an alert; NaN for one that is not judged."""
        return np.where(self.watched & self._detector.judged, self._detector.score.clip(0), np.nan)

    def graph(self) -> Graph:
        """The learned graph, with the graphical lasso's tree marked."""
        model = self._detector.baseline.model
        partial = np.triu(model.partial_correlations(), 1)
        tree = np.zeros(partial.shape, bool)
        tree[tuple(model.tree)] = True
        shown = np.argwhere((abs(partial) >= WEAKEST_EDGE) | tree).tolist()
        edges = (Edge(self.names[a], self.names[b], float(partial[a, b]), bool(tree[a, b])) for a, b in shown)
        return Graph(tuple(edges), model.penalty, model.exact)

    def add(self, names: Sequence[str]) -> None:
        """Append sensors. They learn while the others go on."""
        joined = [*self.names, *names]
        if len(set(joined)) < len(joined):
            raise InputError("two sensors have the same name; give each its own")
        self._regroup(joined, np.array([*range(len(self.names)), *[NEW] * len(names)], np.intp))

    def remove(self, time: float, names: Sequence[str]) -> list[Event]:
        """Drop sensors, and clear the incidents that blamed only them."""
        gone = set(names)
        kept = [k for k, name in enumerate(self.names) if name not in gone]
        self._regroup([self.names[k] for k in kept], np.array(kept, np.intp))
        return self._close(time, [incident for incident in self._incidents.open if not incident.order])

    def rename(self, names: Mapping[str, str]) -> None:
        """Give sensors new names, all at once. Events that were already returned keep the old ones."""
        renamed = [names.get(name, name) for name in self.names]
        if len(set(renamed)) < len(renamed):
            raise InputError("two sensors have the same name; give each its own")
        self.names = renamed
        for incident in self._incidents.open:
            incident.order = [names.get(name, name) for name in incident.order]

    def set_context(self, name: str, context: bool) -> None:
        """Mark a setpoint or switch: it explains other sensors and is never blamed."""
        self._detector.context[self.names.index(name)] = context
        self._detector.appoint()

    def accept(self, time: float, incident: str | None = None) -> list[Event]:
        """Take the change of one incident, or of all, as the new normal. Its sensors learn afresh."""
        return self._accept(time, [i for i in self._incidents.open if incident in (None, i.event.id)])

    def close(self, time: float) -> list[Event]:
        """Clear every open incident, before this monitor is given up."""
        return self._close(time, list(self._incidents.open))

    def adopt(self, events: Sequence[Event]) -> None:
        """After a crash, agree with the latest published event of each incident."""
        self._incidents.adopt(events, self._detector, self.names)

    def _learn(self) -> None:
        detector = self._detector
        if self.learn_samples:
            self.progress = min(self.samples / self.learn_samples, 1)
        elif self.samples % EVERY == 0:
            self.progress = max(self.progress, self._learning.progress(self.samples, detector))
        if self.progress == 1:  # everything so far is healthy by definition, so none of it needs to wait
            detector.maturity = max(min(FEWEST, self.samples // 2), self.samples // 4)
            self._train()
            self._train()
            detector.reset(~detector.aside)

    def _train(self) -> None:
        self._detector.aim = Aim(float(self._run(self._age, SAFETY)), self.false_alerts_per_month)
        self._detector.train()

    @property
    def _age(self) -> float:
        """The healthy samples that the model has learned from."""
        return float(self._detector.baseline.training.trained.max(initial=0))

    def _run(self, age: Floats | float, safety: float) -> Floats:
        """The samples between false alerts that a model can aim for at some age."""
        run = np.clip(AGED_RUN * age, YOUNG_RUN, safety * max(MONTH / self.tick, YOUNG_RUN))
        return np.asarray(run / self.false_alerts_per_month)

    def _lasting(self) -> float:
        return min(max(LASTING[0] / self.tick, LASTING[1]), max(self._age / 2, OUTLASTING))

    def _accept(self, time: float, incidents: list[Incident]) -> list[Event]:
        if not incidents:
            return []
        detector, how = self._detector, "has a new normal, and is learning it"
        afresh = np.any([incident.touched(self.names) for incident in incidents], axis=0)
        events = [self._incidents.end(incident, time, "accepted", how, detector) for incident in incidents]
        context = detector.context
        self._regroup(self.names, np.where(afresh & ~detector.aside, NEW, np.arange(len(self.names))))
        detector.context = context
        return events

    def _close(self, time: float, incidents: list[Incident]) -> list[Event]:
        return [
            self._incidents.end(i, time, "cleared", "is no longer watched", self._detector) for i in incidents
        ]

    def _regroup(self, names: list[str], source: Indices) -> None:
        if np.array_equal(source, np.arange(len(self.names))):
            return
        self.names = names
        self._detector.regroup(source)
        self._learning.regroup(source)
        self._incidents.regroup(source, names)
