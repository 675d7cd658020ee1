"""The pipeline: its input, the operator's requests, and what an operator sees of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from edgewatch.deadline import Deadline
from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.ingest.columns import Floats
from edgewatch.ingest.message import Message, Reading
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.pipeline import recovery
from edgewatch.pipeline.notices import describe, notices
from edgewatch.pipeline.reconfigure import reconfigure
from edgewatch.pipeline.router import Router
from edgewatch.pipeline.scheduler import Scheduler
from edgewatch.pipeline.sequence import EventSequence
from edgewatch.pipeline.unwatched import EXPLAINED
from edgewatch.settings import Settings, suggest
from edgewatch.snapshot import Phase, SensorView, Snapshot


class Pipeline:
    """Messages in, events out. A request that cannot be met raises InputError and changes nothing.

    The arguments after `settings` are a saved state. Such a pipeline needs `configure` before any input.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        scheduler: Scheduler | None = None,
        sequence: EventSequence | None = None,
        messages: int = 0,
        acknowledged: tuple[str, ...] = (),
    ) -> None:
        self.scheduler, self.sequence = scheduler or Scheduler(), sequence or EventSequence()
        self.roster = self.scheduler.roster
        self.messages, self.acknowledged = messages, acknowledged
        self._router = Router(self.scheduler)
        if settings:
            self.configure(settings)

    @property
    def reader(self) -> PayloadReader:
        return self.scheduler.reader

    @property
    def now(self) -> float:
        """The latest time that it has been told; NaN before the first."""
        return self.scheduler.now

    def configure(self, settings: Settings, time: float | None = None) -> None:
        """Settings are not saved, so this follows loading. Events that it causes come with the next call.

        They bear `time`, if that is given.
        """
        roster, earlier = self.roster, len(self.roster.events)
        self.reader.keep = list(settings.keep)
        reconfigure(roster, self.now, settings)
        if time is not None:
            roster.events[earlier:] = [replace(event, time=time) for event in roster.events[earlier:]]
        self.scheduler.schedule()

    def receive(self, message: Message) -> list[Event]:
        """Close the ticks that are due, and put the message's readings into the open ones."""
        roster = self.roster
        self.messages += 1
        if len(roster.unwatched.explained) < EXPLAINED:
            roster.unwatched.explain(message, self.reader)
        if message.retain:
            self._router.put_retained(message)
        else:
            self._router.put(message.time, message)
        return self._take_events() if roster.events else []

    def receive_readings(self, time: float, readings: Sequence[Reading]) -> list[Event]:
        """The same for readings from a recording."""
        self._router.put(time, readings)
        return self._take_events() if self.roster.events else []

    def receive_row(self, time: float, sources: Sequence[str], values: Floats) -> list[Event]:
        """Make a table's row one sample of each group that `open_table` gave its columns."""
        self._router.put_row(time, sources, values)
        return self._take_events() if self.roster.events else []

    def advance(self, time: float) -> list[Event]:
        """Close the ticks, and report the silences, that are due by `time`."""
        self.scheduler.run(time)
        return self._take_events()

    def skip(self, time: float, jump: float | None = None) -> None:
        """Go on from `time` after a gap, of which `jump` seconds (by default all) were not running time."""
        self.scheduler.skip(time, jump)

    def pause(self, time: float, seconds: float) -> list[Event]:
        """Neither learn nor raise anything for a while."""
        if not 0 < seconds < math.inf:
            raise InputError(f"cannot pause for {seconds} seconds; give a length of time above zero")
        self.scheduler.set_pause(time, Deadline.after(time, seconds))
        return []

    def resume(self, time: float) -> list[Event]:
        """End a pause."""
        self.scheduler.set_pause(time, None)
        return []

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
        for silence in [each for each in self.roster.silences.open if each.event.id in chosen]:
            self.roster.events += self.roster.silences.accept(time, silence, self.roster.site)
        self.scheduler.schedule()
        return self._take_events()

    def relearn(self, time: float, group: str | None = None) -> list[Event]:
        """Forget the model, the tick and the rhythms of one group, or of all, dormant ones included."""
        names = ["", *self.roster.settings.groups]
        known = [*names, *(each.name for each in self.roster.dormant_groups)]
        if group is not None and group not in known:
            advice = suggest(group, known, f"the settings have {', '.join(names[1:]) or 'none'}")
            raise InputError(f"there is no group {group!r:.80}; {advice}")
        for each in list(self.roster.groups.values()):
            if group in (None, each.name):
                self.roster.dissolve(time, each, anew=True)
        self.roster.drop_dormant(time, lambda dormant: group in (None, dormant.sensor.group))
        self.scheduler.schedule()
        return self._take_events()

    def forget(self, time: float, sensor: str) -> list[Event]:
        """Drop a sensor and what was learned of it. If it reports again, it joins as a new one."""
        registry = self.roster.registry
        if not (self.roster.has_learned_of(sensor) or sensor in registry.candidates):
            advice = suggest(sensor[:256], registry.members, "the status page lists them")
            raise InputError(f"there is no sensor {sensor!r:.300}; {advice}")
        self.roster.drop_dormant(time, lambda dormant: dormant.name == sensor)
        self.roster.leave(time, registry.members.keys() & {sensor})
        registry.candidates.pop(sensor, None)
        self.scheduler.schedule()
        return self._take_events()

    def adopt(self, events: Sequence[Event]) -> None:
        """Make the open incidents agree with the latest events, which may be newer than the saved model."""
        recovery.adopt(self.roster, self.now, events)
        self.sequence.open = {event.id: event.seq for event in events if event.open}

    def carry_over(self, other: Pipeline) -> None:
        """Take over what `undo` leaves as it is: what the reader knows of the devices, and the totals.

        Prometheus reads a total that falls back only partly as a spike.
        """
        self.messages, self.scheduler.samples = other.messages, other.scheduler.samples
        self.scheduler.reader, self.roster.refused = other.reader, other.roster.refused

    def reset_totals(self) -> None:
        self.messages = self.scheduler.samples = 0
        self.reader.refused, self.roster.refused = {}, {}

    @property
    def phase(self) -> Phase:
        """It is watching as soon as one group is."""
        if self.scheduler.paused_until is not None:
            return "paused"
        return "watching" if self.roster.learned else "learning"

    @property
    def incidents(self) -> list[Event]:
        """The latest event of each open incident, oldest first."""
        return sorted(map(self.sequence.recall, self.roster.incidents), key=lambda event: event.id)

    def snapshot(self, time: float) -> Snapshot:
        roster, incidents = self.roster, self.incidents
        groups = tuple(
            group.view(self.scheduler.paused_until is not None) for group in roster.groups.values()
        )
        members, outage = roster.registry.members, roster.silences.outage is not None
        sensors = [
            view for group in roster.groups.values() for view in group.sensor_views(time, members, outage)
        ]
        dormant = {each.name: each for each in roster.dormant if each.name not in members}
        sensors += [
            SensorView(
                name, each.sensor.group, each.sensor.kind, "set aside", f"dormant: {describe(each, time)}"
            )
            for name, each in dormant.items()
        ]
        others = roster.unwatched.views(roster.registry, roster.settings.max_sensors)
        return Snapshot(
            time=time,
            phase=self.phase,
            progress=max((group.progress for group in groups), default=0.0),
            samples=sum(group.samples for group in groups),
            messages=self.messages,
            groups=groups,
            sensors=(*sensors, *(view for view in others if view.name not in dormant)),
            incidents=tuple(incidents),
            acknowledged=frozenset(event.id for event in incidents if event.id in self.acknowledged),
            refused=self.reader.refused | roster.refused,
            paused_until=self.scheduler.paused_until,
            dormant=len(dormant),
            notices=tuple(notices(roster, time)),
        )

    def _choose(self, incident: str | None) -> list[str]:
        ids = [event.id for event in self.incidents]
        if incident is not None and incident not in ids:
            advice = suggest(incident[:100], ids, "`edgewatch status` lists the open ones")
            raise InputError(f"no incident {incident!r:.100} is open; {advice}")
        return ids if incident is None else [incident]

    def _take_events(self) -> list[Event]:
        events, self.roster.events = self.roster.events, []
        return self.sequence.number(events)
