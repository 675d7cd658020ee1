"""The streaming monitor: one sample in, events out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from edgewatch.detect.arrays import NEW, Floats, Indices, Mask, some
from edgewatch.detect.baseline.baseline import GAP, Baseline
from edgewatch.detect.baseline.batch import RESIDUAL, SCALE
from edgewatch.detect.baseline.site import Site
from edgewatch.detect.detector import Detector
from edgewatch.detect.evidence import Evidence
from edgewatch.detect.incidents.context import Context
from edgewatch.detect.incidents.incidents import Incidents
from edgewatch.detect.learning import EVERY, FEWEST, most_samples
from edgewatch.detect.quantities import ANGLE, quantity
from edgewatch.detect.tuning import BATCH, MONTH, TUNING, Tuning
from edgewatch.errors import InputError
from edgewatch.events import Event, Label
from edgewatch.lifecycle import Cause
from edgewatch.samples import Time, Values, aligned, seconds
from edgewatch.snapshot import Edge, Graph

AGED_RUN = 2.0  # samples between false alerts that a model can aim for, as a multiple of its age
SAFETY = 4.0  # times the promised run that limits aim for in the end: real tails are heavier than fitted
MOST_GAPS = 8  # samples in a row that each follow a gap, which shows that the tick is wrong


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
    labels: dict[str, Label] = field(default_factory=dict, kw_only=True, repr=False, compare=False)
    """Titles and units for the events, by sensor. They are not saved."""
    samples: int = field(default=0, init=False)
    progress: float = field(default=0.0, init=False)
    """Of learning, from 0 to 1."""
    _detector: Detector = field(init=False, repr=False)
    _incidents: Incidents = field(init=False, repr=False)
    _gaps: int = field(
        default=0, init=False, repr=False, compare=False
    )  # before the latest samples, in a row

    def __post_init__(self) -> None:
        for name in "tick", "false_alerts_per_month", "learn_samples":
            if getattr(self, name) is not None and not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} is {getattr(self, name)}; give a number above 0")
        self._detector = Detector(Baseline(Site(self.tick), self.tuning), Evidence(self.tuning))
        self._incidents = Incidents(self.group)
        names, self.names = [str(name) for name in self.names], []
        self.add(names)

    def update(self, time: Time, values: Values, held: Values | None = None) -> list[Event]:
        """Take the sample of `time`: one value for each of `names`, NaN where it is missing.

        A dict or a Series is read by name, and may leave sensors out. `held` marks values that are only
        carried over. They explain others, and are no new evidence.
        """
        time, sample = seconds(time), aligned(values, self.names)
        marks = None if held is None else aligned(held, self.names, absent=0) > 0
        gap = time - self._detector.baseline.time
        self._gaps = self._gaps + 1 if GAP * self.tick <= gap < math.inf else 0
        if self._gaps >= max(MOST_GAPS, self.samples / 2):
            raise InputError(
                f"the samples come {gap:g} s apart, and tick is {self.tick:g} s, so each would follow a gap;"
                f" make the monitor with tick={gap:g}"
            )
        return self.take(time, sample, marks)

    def take(self, time: float, values: Floats, held: Mask | None = None) -> list[Event]:
        """As `update`, for Unix seconds and arrays that are known to be right."""
        detector, incidents = self._detector, self._incidents
        self.samples += 1
        if not self.names:
            return []
        events = self._absorb(time) if detector.baseline.batch.full else []
        if detector.layout.complete and detector.baseline.batch.row() == BATCH // 2:  # between two absorbs
            detector.rearrange()
        if len(detector.score) > len(values):
            source = self._source
            values, held = values[source], None if held is None else held[source]
        detector.observe(time, values, held)
        if self.progress < 1:
            self._learn()
        elif incidents.sudden.open or some(detector.score >= 1):
            events += incidents.step(self._context(time))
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
    def time_left(self) -> float:
        """Seconds that learning still takes at most, if a sample comes with every tick."""
        if self.phase == "watching":
            return 0.0
        return max((self.learn_samples or most_samples(self.tick)) - self.samples, 1) * self.tick

    @property
    def angles(self) -> Mask:
        """Which sensors are angles, by their names or by having passed north."""
        signals = self._detector.baseline.signals
        return np.asarray(signals.angle | (signals.quantity == ANGLE))[: len(self.names)]

    @property
    def incidents(self) -> list[Event]:
        """The latest event of each open incident."""
        return [incident.event for incident in self._incidents.published]

    @property
    def ended(self) -> list[Event]:
        """The last event of each of the latest hundred incidents that have ended."""
        return [ended.event for ended in self._incidents.ended]

    @property
    def watched(self) -> Mask:
        """Which sensors have learned enough to be judged."""
        return self._detector.sensors.ready[: len(self.names)] & (self.phase == "watching")

    @property
    def constant(self) -> Mask:
        """Which sensors have not changed in as long as a sensor takes to learn."""
        baseline, real = self._detector.baseline, slice(len(self.names))
        unchanged = (baseline.signals.extent.sum(0) == 0) & (baseline.site.trained >= self._detector.maturity)
        return np.asarray(unchanged[real] & (self.phase == "watching"))

    def expected(self) -> Floats:
        """What each sensor should have read in the latest sample, going by the others; NaN if unknown."""
        return self._detector.baseline.expected()[: len(self.names)]

    def scores(self) -> Floats:
        """The evidence against each sensor, where 1 raises an alert; NaN for one that is not judged."""
        detector, real = self._detector, slice(len(self.names))
        return np.where(self.watched & detector.sensors.judged[real], detector.score[real].clip(0), np.nan)

    def residuals(self) -> Floats:
        """Of the latest values and of their steps (2×p), in scales; NaN where none is new."""
        batch, real = self._detector.baseline.batch, slice(len(self.names))
        notes = batch.notes[batch.row()]
        return np.where(batch.fresh[batch.row()], notes[RESIDUAL] / notes[SCALE], np.nan)[:, real]

    def departures(self) -> Floats:
        """How far each sensor has lastingly moved from its reference, in its own units; NaN if unknown."""
        return self._incidents.wear.reference.departure[: len(self.names)]

    def graph(self) -> Graph:
        """The learned graph: the graphical lasso's forest, with its partial correlations."""
        site, solutions = self._detector.baseline.site, []
        edges: list[tuple[list[int], float]] = []
        for k, _ in site.holding(site.known):
            members = site.members[k][site.members[k] < len(self.names)]
            solutions.append(solution := site.sections[k].graph(len(members)))
            edges += zip(
                members[solution.edges].tolist(), solution.partial_correlations.tolist(), strict=True
            )
        if not solutions:
            return Graph()
        named = tuple(Edge(self.names[a], self.names[b], weight, True) for (a, b), weight in sorted(edges))
        # Between sections, the conditions of the lasso's optimum cannot be checked.
        return Graph(
            named, max(each.penalty for each in solutions), len(site.members) == 1 and solutions[0].exact
        )

    def add(self, names: Sequence[str]) -> None:
        """Append sensors. They learn while the others go on."""
        joined = _distinct([*self.names, *names])
        real, columns = len(self.names), len(self._detector.score)
        self._regroup(joined, np.array([*range(real), *[NEW] * len(names), *range(real, columns)], np.intp))
        self._detector.baseline.signals.quantity[real : len(joined)] = [quantity(name) for name in names]

    def remove(self, time: Time, names: Sequence[str]) -> list[Event]:
        """Drop sensors, and clear the incidents that blamed only them."""
        time, gone, incidents = seconds(time), set(names), self._incidents
        kept = np.array([name not in gone for name in self.names], bool)[self._source]
        self._regroup([name for name in self.names if name not in gone], np.flatnonzero(kept))
        for name in gone:
            incidents.sudden.harmless.patterns.pop(name, None)
        return incidents.sweep("unwatched", self._context(time))

    def rename(self, names: Mapping[str, str]) -> None:
        """Give sensors new names, all at once. Events that were already returned keep the old ones."""
        old, self.names = self.names, _distinct([names.get(name, name) for name in self.names])
        for column, k in enumerate(self._source.tolist()):
            if old[k] != self.names[k]:
                self._detector.baseline.signals.quantity[column] = quantity(self.names[k])
        self._incidents.rename(names)

    def set_contexts(self, contexts: Mapping[str, bool]) -> None:
        """Mark or unmark setpoints and switches: they explain other sensors and are never blamed."""
        sensors, places = self._detector.sensors, {name: k for k, name in enumerate(self.names)}
        sensors.context[[places[name] for name in contexts]] = list(contexts.values())
        sensors.context = sensors.context[sensors.source]
        self._detector.settle()

    def set_tick(self, tick: float) -> None:
        """Go on with what was learned, at another pace."""
        self.tick = self._detector.baseline.site.tick = tick

    def widen(self, names: Sequence[str], factors: Floats, unfamiliar: Floats, habits: Mask) -> None:
        """Expect these sensors' residuals to be `factors` (2×names) times as large as they were learned.

        The `unfamiliar` share of them may be a lasting offset. For those marked in `habits`, the checks that
        compare a sensor with its own past start afresh. All of this fades as the model learns.
        """
        places = {name: k for k, name in enumerate(self.names)}
        self._detector.widen(np.array([places[name] for name in names], np.intp), factors, unfamiliar, habits)

    def accept(self, time: Time, incident: str | None = None) -> list[Event]:
        """Take the change of one incident, or of all, as the new normal."""
        return self._end(seconds(time), "accept", incident)

    def dismiss(self, time: Time, incident_id: str) -> list[Event]:
        """Learn that what an incident showed is harmless. It may have ended, and then there is no event."""
        if all(event.id != incident_id for event in self.incidents + self.ended):
            raise InputError(f"no open or recent incident has the id {incident_id}")
        return self._incidents.dismiss(incident_id, self._context(seconds(time)))

    def close(self, time: Time) -> list[Event]:
        """Clear every open incident, before this monitor is given up."""
        return self._end(seconds(time), "unwatched")

    def adopt(self, events: Sequence[Event]) -> None:
        """After a crash, agree with the latest published event of each incident."""
        self._incidents.adopt(events, self._context(self._detector.baseline.time))

    def _learn(self) -> None:
        detector = self._detector
        if self.learn_samples:
            self.progress = min(self.samples / self.learn_samples, 1)
        elif self.samples % EVERY == 0:
            self.progress = max(self.progress, detector.learning.progress(self.samples, detector.baseline))
        if self.progress == 1:  # everything so far is healthy by definition, so none of it needs to wait
            detector.maturity = max(min(FEWEST, self.samples // 3), self.samples // 4)
            for _ in range(2):
                self._train(np.ones(len(detector.score), bool))
            detector.reset(~detector.sensors.blamed)

    def _absorb(self, time: float) -> list[Event]:
        afresh = self._detector.absorb()
        events = self._incidents.absorb(self._context(time))
        site = self._detector.baseline.site
        if any(sums.due <= 0 or sums.overdue for sums in site.sums):
            self._train(site.due <= 0)
        self._incidents.restart(afresh, self._detector)
        return events

    def _train(self, due: Mask) -> None:
        self._detector.run = float(self._run(self._age, SAFETY))
        self._detector.train(due)

    @property
    def _source(self) -> Indices:
        """The sensor behind each of the detector's columns."""
        return self._detector.sensors.source

    @property
    def _age(self) -> float:
        """The healthy samples that the model has learned from."""
        return float(self._detector.baseline.site.trained.max(initial=0))

    def _run(self, age: Floats | float, safety: float) -> Floats:
        """The samples between false alerts that a model can aim for at some age."""
        run = np.clip(AGED_RUN * age, self.tuning.run, safety * max(MONTH / self.tick, self.tuning.run))
        return np.asarray(run / self.false_alerts_per_month)

    def _context(self, time: float) -> Context:
        return Context(time, self._detector, self.names, self.labels)

    def _end(self, time: float, cause: Cause, incident: str | None = None) -> list[Event]:
        context, events = self._context(time), []
        for each in self._incidents.published:
            if incident in (None, each.event.id):
                events += self._incidents.advance(each, cause, context)
        return events

    def _regroup(self, names: list[str], source: Indices) -> None:
        self.names = names
        self._incidents.change_columns(source, self._detector)


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise InputError("two sensors have the same name; give each its own")
    return names
