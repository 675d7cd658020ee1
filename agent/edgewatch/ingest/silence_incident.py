"""One silence incident, and the events that describe it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from edgewatch.events import Event, Label, Suspect, duration
from edgewatch.ingest.sampler import Sampler
from edgewatch.lifecycle import Cause, Stage, advance

NAMED = 3  # sensors that a summary spells out
SITE = ""  # stands for the whole site among sensors' names
NO_LABEL = Label()
SAME_PACE = 1.2  # ratio of usual gaps within which a summary gives one for all its sensors


@dataclass(frozen=True)
class Site:
    """The sensors that are watched, and how they are shown. It holds until one joins or leaves."""

    samplers: Sequence[Sampler]
    labels: Mapping[str, Label]

    @cached_property
    def names(self) -> list[str]:
        return [name for sampler in self.samplers for name in sampler.names]

    def find(self, names: Iterable[str]) -> list[tuple[Sampler, int]]:
        """The sampler and the place of each of these sensors that is watched."""
        return [self._places[name] for name in names if name in self._places]

    @cached_property
    def _places(self) -> dict[str, tuple[Sampler, int]]:
        return {name: (sampler, k) for sampler in self.samplers for k, name in enumerate(sampler.names)}

    def label(self, name: str) -> Label:
        return self.labels.get(name, NO_LABEL)


@dataclass(eq=False)
class Silence:
    """Sensors that stopped between `since` and `until`, and have not been back for long."""

    event: Event  # the latest; once it is accepted, no more follow
    since: float  # of its latest dropout
    until: float
    scores: dict[str, float] = field(default_factory=dict)  # quiet, as a multiple of the sensor's limit
    outage: float | None = None  # when the site was last heard, while nothing at all is
    stage: Stage = "new"
    recovering: dict[str, float] = field(default_factory=dict)  # are back, and must keep reporting until then
    dropouts: int = 1
    longest: float = 0.0  # seconds, of its gaps that have ended
    harmless: float = 0.0  # seconds; a person has said so of its gaps, if they end within this time

    @property
    def silent(self) -> bool:
        """Whether some of its sensors are not reporting now."""
        return bool(self.scores) or self.outage is not None

    def gap(self, time: float) -> float:
        """The longest that its sensors have been silent, up to `time`."""
        return max(self.longest, time - self.since if self.silent else 0.0)

    def note_return(self, name: str, length: float, steady_until: float) -> None:
        """A sensor, or the site, is heard again after `length` seconds."""
        self.scores.pop(name, None)
        self.longest = max(self.longest, length)
        if self.event.open:
            self.recovering[name] = steady_until

    def follow(self, time: float, site: Site, changed: bool = False, unwatched: str = "") -> list[Event]:
        """Move on to the stage that its sensors are in. `unwatched` is why some have just left, if any have.

        Subscribers hear when its set of sensors changes, or if it has `changed` in another way.
        """
        if self.silent:
            events = self.step("shows", time, site)
            changed |= self._listed(site).keys() != {suspect.name for suspect in self.event.sensors}
            return events or (self.step("changed", time, site) if changed else [])
        if unwatched and not self.recovering:
            return self.step("unwatched", time, site, unwatched)
        self.step("calm", time, site)
        if self.recovering:
            return self.step("changed", time, site) if unwatched else []
        return self.step("stayed calm", time, site)

    def step(self, cause: Cause, time: float, site: Site, unwatched: str = "") -> list[Event]:
        """Take one transition, and give the event that it publishes, if any."""
        self.stage, state = advance(self.stage, cause)
        if state is None:
            return []
        event = self.event
        scores = self._listed(site) or {suspect.name: suspect.score for suspect in event.sensors}
        ranked = sorted(scores, key=lambda name: (name not in self.scores, -scores[name]))
        groups = {sampler.group for sampler, _ in site.find(scores)}
        summary = self.describe(time, site)
        if unwatched:
            quiet = duration(self.longest)
            summary = f"{_subject(ranked, site, 'is', 'are')} {unwatched} after {quiet} of silence"
        elif state == "accepted":
            summary += ". This was " + ("dismissed as harmless" if cause == "dismiss" else "accepted")
        self.event = replace(
            event,
            state=state,
            time=time,
            sensors=tuple(Suspect(n, scores[n], "silent", unit=site.label(n).unit) for n in ranked),
            summary=summary,
            group=groups.pop() if len(groups) == 1 else "" if groups else event.group,
        )
        return [self.event]

    def describe(self, time: float, site: Site) -> str:
        """How things stand at `time`."""
        repeats = f", in the latest of {self.dropouts} dropouts" if self.dropouts > 1 else ""
        if self.outage is not None:
            quiet = duration(time - self.outage)
            return f"No sensor has reported for {quiet}{repeats}: all {len(site.names)} are silent"
        if names := list(self.scores):
            subject, quiet = _subject(names, site, "has", "have"), duration(time - self.since)
            return f"{subject} not reported for {quiet}{repeats}{_pace(names, site)}"
        names = list(self._listed(site)) or [suspect.name for suspect in self.event.sensors]
        subject = _subject(names, site, "is", "are")
        if len(names) == len(site.names) > NAMED:
            subject = "The sensors are"
        if self.dropouts > 1:
            return (
                f"{subject} reporting again after {self.dropouts} dropouts of up to {duration(self.longest)}"
            )
        return f"{subject} reporting again after {duration(self.longest)} of silence"

    def _listed(self, site: Site) -> dict[str, float]:
        """The scores of its sensors. One that is back stays listed until it has kept reporting."""
        published = {suspect.name: suspect.score for suspect in self.event.sensors}
        listed = self.scores | {name: published.get(name, 1.0) for name in self.recovering if name != SITE}
        if self.outage is not None or SITE in self.recovering:
            listed |= {name: 0.0 for name in site.names if name not in listed}
        return listed


def _subject(names: list[str], site: Site, singular: str, plural: str) -> str:
    titles = [site.label(name).title or name for name in names[:NAMED]]
    if len(names) == 1:
        return f"{titles[0]} {singular}"
    last = f"{len(names) - NAMED + 1} other sensors" if len(names) > NAMED else titles[-1]
    return f"{', '.join(titles[:-1])} and {last} {plural}"


def _pace(names: list[str], site: Site) -> str:
    """How often the sensors usually report, if they share a steady pace of a second or more."""
    gaps = [sampler.rhythm.usual_gap(k) for sampler, k in site.find(names)]
    least = min(gaps, default=0.0)
    if not gaps or not all(1 / SAME_PACE <= gap <= SAME_PACE * least for gap in gaps):
        return ""
    subject = "it usually reports" if len(names) == 1 else "they usually report"
    return f"; {subject} every {duration(sum(gaps) / len(gaps)).removeprefix('1 ')}"
