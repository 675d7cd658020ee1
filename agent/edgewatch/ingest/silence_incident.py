"""One silence incident, and the events that describe it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from edgewatch.events import Event, State, Suspect, duration
from edgewatch.ingest.sampler import Sampler

NAMED = 3  # sensors that a summary spells out


@dataclass(eq=False)
class Silence:
    """Sensors that stopped between the event's onset and `until`, and have not come back."""

    event: Event  # the latest; once it is accepted, no more follow
    until: float
    scores: dict[str, float] = field(default_factory=dict)  # quiet, as a multiple of the sensor's limit
    outage: float | None = None  # when the site was last heard, while nothing at all is

    def report(self, time: float, samplers: Sequence[Sampler], end: str = "") -> list[Event]:
        """The event for how things stand now. `end` says why it clears, if its sensors have not come back."""
        event, scores = self.event, self.scores
        if not event.open:
            return []
        state: State = "updated" if event.summary else "raised"
        quiet = duration(time - event.onset)
        if self.outage is not None:
            scores = scores | {name: 0.0 for s in samplers for name in s.names if name not in scores}
            summary = (
                f"No sensor has reported for {duration(time - self.outage)}: all {len(scores)} are silent"
            )
        elif scores:
            summary = f"{_subject(list(scores), 'has', 'have')} not reported for {quiet}"
        else:
            state, scores = "cleared", {suspect.name: suspect.score for suspect in event.sensors}
            summary = (
                f"{_subject(list(scores), 'is', 'are')} {end or 'reporting again'} after {quiet} of silence"
            )
            if not end and len(scores) == sum(len(s.names) for s in samplers) > NAMED:
                summary = f"The sensors are reporting again after {quiet} of silence"
        groups = {s.group for s in samplers if not scores.keys().isdisjoint(s.names)}
        self.event = replace(
            event,
            state=state,
            time=time,
            sensors=tuple(Suspect(n, scores[n], "silent") for n in sorted(scores, key=lambda n: -scores[n])),
            summary=summary,
            group=groups.pop() if len(groups) == 1 else "" if groups else event.group,
        )
        return [self.event]


def _subject(names: list[str], singular: str, plural: str) -> str:
    if len(names) == 1:
        return f"{names[0]} {singular}"
    last = f"{len(names) - NAMED + 1} other sensors" if len(names) > NAMED else names[-1]
    return f"{', '.join(names[: min(NAMED, len(names)) - 1])} and {last} {plural}"
