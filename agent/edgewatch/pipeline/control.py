"""What an operator sees of the pipeline, and can ask of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.pipeline.driver import Driver
from edgewatch.settings import suggest
from edgewatch.snapshot import Phase, Snapshot


@dataclass(init=False)
class Pipeline(Driver):
    """Messages in, events out. A request that cannot be met raises InputError and changes nothing."""

    acknowledged: tuple[str, ...] = ()

    def ack(self, incident: str | None = None) -> list[Event]:
        """Mark one open incident, or all, as seen."""
        seen = {*self.acknowledged, *self._choose(incident)}
        self.acknowledged = tuple(event.id for event in self.incidents if event.id in seen)
        return []

    def accept(self, time: float, incident: str | None = None) -> list[Event]:
        """Take one open incident, or all, as the new normal."""
        if not (chosen := self._choose(incident)):
            raise InputError("no incident is open, so there is nothing to accept")
        for group in self.roster.groups.values():
            if any(event.id in chosen for event in group.monitor.incidents):
                self.roster.events += group.monitor.accept(time, incident)
        self.roster.events += self.roster.silences.accept(time, incident)
        return self._hand_out()

    def relearn(self, time: float, group: str | None = None) -> list[Event]:
        """Forget the model, the tick and the rhythms of one group, or of all."""
        known = ["", *self.roster.settings.groups]
        if group is not None and group not in known:
            advice = suggest(group, known, f"the settings have {', '.join(known[1:]) or 'none'}")
            raise InputError(f"there is no group {group!r:.80}; {advice}")
        for each in list(self.roster.groups.values()):
            if group in (None, each.name):
                self.roster.dissolve(time, each, anew=True)
        self._schedule()
        return self._hand_out()

    def forget(self, time: float, sensor: str) -> list[Event]:
        """Drop a sensor and what was learned of it. If it reports again, it joins as a new one."""
        registry = self.roster.registry
        if sensor in registry.members:
            self.roster.leave(time, [sensor])
        elif not registry.candidates.pop(sensor, None):
            advice = suggest(sensor[:256], registry.members, "the status page lists them")
            raise InputError(f"there is no sensor {sensor!r:.300}; {advice}")
        self._schedule()
        return self._hand_out()

    def adopt(self, events: Sequence[Event]) -> None:
        """Make the open incidents agree with the latest events, which may be newer than the saved model."""
        roster = self.roster
        changes = [event for event in events if event.type == "change"]
        for group in roster.groups.values():
            # A model cannot follow an incident of sensors that joined after it was saved.
            own, names = [event for event in changes if event.group == group.name], set(group.sampler.names)
            group.monitor.adopt([e for e in own if not e.open or any(s.name in names for s in e.sensors)])
            if any(event.time > self.now for event in events):  # then the open tick is older than they are
                group.sampler.take()
                group.pending = False
        roster.silences.adopt(
            self.now, [event for event in events if event.type == "silence"], roster.samplers
        )
        self.seqs = {event.id: event.seq for event in events if event.open}
        taken = {event.id for event in self.incidents + roster.events}
        for event in changes:
            if event.open and event.id not in taken:
                summary = "The model that raised this incident is gone, and a new one is learning"
                roster.events.append(replace(event, state="cleared", summary=summary))

    def count_on(self, other: Pipeline) -> None:
        """Take over another's totals. Prometheus reads one that falls back only partly as a spike."""
        self.messages, self.samples = other.messages, other.samples
        self.reader.refused, self.roster.refused = other.reader.refused, other.roster.refused

    @property
    def phase(self) -> Phase:
        """It is watching as soon as one group is."""
        if self.paused_until is not None:
            return "paused"
        return (
            "watching"
            if any(g.monitor.phase == "watching" for g in self.roster.groups.values())
            else "learning"
        )

    @property
    def incidents(self) -> list[Event]:
        """The latest event of each open incident, oldest first."""
        events = [event for group in self.roster.groups.values() for event in group.monitor.incidents]
        events += [silence.event for silence in self.roster.silences.open if silence.event.open]
        return sorted(
            (replace(e, seq=self.seqs.get(e.id, e.seq)) for e in events), key=lambda event: event.id
        )

    def snapshot(self, time: float) -> Snapshot:
        roster, incidents = self.roster, self.incidents
        groups = tuple(group.view(self.paused_until is not None) for group in roster.groups.values())
        members, outage = roster.registry.members, roster.silences.outage is not None
        sensors = [
            view for group in roster.groups.values() for view in group.sensor_views(time, members, outage)
        ]
        return Snapshot(
            time=time,
            phase=self.phase,
            progress=max((group.progress for group in groups), default=0.0),
            samples=sum(group.samples for group in groups),
            messages=self.messages,
            groups=groups,
            sensors=(*sensors, *roster.aside.views(roster.registry, roster.settings.max_sensors)),
            incidents=tuple(incidents),
            acknowledged=frozenset(event.id for event in incidents if event.id in self.acknowledged),
            refused=self.reader.refused | roster.refused,
            paused_until=self.paused_until,
        )

    def _choose(self, incident: str | None) -> list[str]:
        ids = [event.id for event in self.incidents]
        if incident is not None and incident not in ids:
            advice = suggest(incident[:100], ids, "`edgewatch status` lists the open ones")
            raise InputError(f"no incident {incident!r:.100} is open; {advice}")
        return ids if incident is None else [incident]
