"""The streaming monitor: one sample in, events out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, some
from edgewatch.detect.baseline.baseline import Baseline
from edgewatch.detect.checks.crossed import Crossed
from edgewatch.detect.detector import Detector
from edgewatch.detect.evidence import Evidence
from edgewatch.detect.incidents.incident import Incident
from edgewatch.detect.incidents.incidents import Incidents
from edgewatch.detect.learning import EVERY, FEWEST, Learning
from edgewatch.detect.quantities import ANGLE, quantity
from edgewatch.detect.tuning import DAY, TUNING, Tuning
from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.snapshot import Edge, Graph

MONTH = 30 * DAY
AGED_RUN = 2.0  # samples between false alerts that a model can aim for, as a multiple of its age
SAFETY = 4.0  # times the promised run that limits aim for in the end: real tails are heavier than fitted
LASTING = 7 * DAY, 500  # a change that has lasted both these seconds and samples is the new normal
OUTLASTING = 2000  # so is one of this many samples, if that is half of all the healthy ones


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
    tuning: Tuning = field(default=TUNING, kw_only=True, repr=False)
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
        self._detector = Detector(Baseline(self.tick, self.tuning), Evidence(self.tuning))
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
        if detector.baseline.batch.full:
            self._absorb()
        detector.observe(time, values, held)
        if self.progress < 1:
            self._learn()
        elif incidents.open or some(detector.score >= 1):
            events = incidents.step(time, detector, self.names)
            lasted = [i for i in incidents.open if i.age % 16 == 0 and i.age >= self._lasting()]
            return events + self._accept(time, lasted)
        return []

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
        return self._detector.sensors.ready & (self.phase == "watching")

    def expected(self) -> Floats:
        """What each sensor should have read in the latest sample, going by the others; NaN if unknown."""
        return self._detector.baseline.expected()

    def scores(self) -> Floats:
        """The evidence against each sensor, where 1 raises an alert; NaN for one that is not judged."""
        detector = self._detector
        return np.where(self.watched & detector.sensors.judged, detector.score.clip(0), np.nan)

    def graph(self) -> Graph:
        """The learned graph: the graphical lasso's forest, with its partial correlations."""
        site = self._detector.baseline.site
        if not site.known.any():
            return Graph()
        solution = site.forest.solve(site.innovations.correlation)
        weights = zip(solution.edges.tolist(), solution.partial_correlations.tolist(), strict=True)
        edges = (Edge(self.names[a], self.names[b], weight, True) for (a, b), weight in weights)
        return Graph(tuple(edges), solution.penalty, solution.exact)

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
        self._read_names()
        for incident in self._incidents.open:
            incident.order = [names.get(name, name) for name in incident.order]

    def set_context(self, name: str, context: bool) -> None:
        """Mark a setpoint or switch: it explains other sensors and is never blamed."""
        self._detector.sensors.context[self.names.index(name)] = context
        self._detector.calibrate()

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
            self.progress = max(self.progress, self._learning.progress(self.samples, detector.baseline))
        if self.progress == 1:  # everything so far is healthy by definition, so none of it needs to wait
            detector.maturity = max(min(FEWEST, self.samples // 3), self.samples // 4)
            self._train()
            self._train()
            detector.reset(~detector.sensors.blamed)

    def _absorb(self) -> None:
        afresh = self._detector.absorb()
        self._incidents.absorb(self._detector)
        if self._detector.due <= 0:
            self._train()
        self._restart(afresh)

    def _train(self) -> None:
        self._detector.run = float(self._run(self._age, SAFETY))
        self._detector.train()

    @property
    def _age(self) -> float:
        """The healthy samples that the model has learned from."""
        return float(self._detector.baseline.site_sums.trained.max(initial=0))

    def _run(self, age: Floats | float, safety: float) -> Floats:
        """The samples between false alerts that a model can aim for at some age."""
        run = np.clip(AGED_RUN * age, self.tuning.run, safety * max(MONTH / self.tick, self.tuning.run))
        return np.asarray(run / self.false_alerts_per_month)

    def _lasting(self) -> float:
        return min(max(LASTING[0] / self.tick, LASTING[1]), max(self._age / 2, OUTLASTING))

    def _accept(self, time: float, incidents: list[Incident]) -> list[Event]:
        if not incidents:
            return []
        detector, how = self._detector, "has a new normal, and is learning it"
        afresh = np.any([incident.touched(self.names) for incident in incidents], axis=0)
        events = [self._incidents.end(incident, time, "accepted", how, detector) for incident in incidents]
        self._restart(afresh)
        return events

    def _restart(self, afresh: Mask) -> None:
        """Forget what was learned of these sensors, unless an incident blames them."""
        sensors = self._detector.sensors
        if some(afresh := afresh & ~sensors.blamed):
            context = sensors.context
            self._regroup(self.names, np.where(afresh, NEW, np.arange(len(self.names), dtype=np.intp)))
            sensors.context = context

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
        self._read_names()

    def _read_names(self) -> None:
        quantities = np.array([quantity(name) for name in self.names], np.intp)
        self._detector.check(Crossed).quantity = quantities
        self._detector.baseline.signals.named_angle = quantities == ANGLE
