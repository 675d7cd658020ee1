"""The pipeline: its input, the operator's requests, and what an operator sees of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from edgewatch.deadline import Deadline
from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.ingest.columns import Floats
from edgewatch.ingest.message import Message, Reading
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.pipeline import mutes, recovery, targets, views
from edgewatch.pipeline.mutes import Mutes
from edgewatch.pipeline.notices import notices
from edgewatch.pipeline.reconfigure import reconfigure
from edgewatch.pipeline.router import Router
from edgewatch.pipeline.scheduler import Scheduler
from edgewatch.pipeline.sequence import EventSequence
from edgewatch.pipeline.unwatched import EXPLAINED
from edgewatch.settings import Settings, suggest
from edgewatch.snapshot import Phase, Snapshot

Prepare = Callable[[], object]


class Pipeline:
    """Messages in, events out. A request that cannot be met raises InputError and changes nothing.

    One that can be undone calls `prepare` once it is known to be good, and before it changes anything.
    The arguments after `settings` are a saved state. Such a pipeline needs `configure` before any input.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        scheduler: Scheduler | None = None,
        sequence: EventSequence | None = None,
        messages: int = 0,
        acknowledged: tuple[str, ...] = (),
        mutes: Mutes | None = None,
    ) -> None:
        self.scheduler, self.sequence = scheduler or Scheduler(), sequence or EventSequence()
        self.roster = self.scheduler.roster
        self.messages, self.acknowledged = messages, acknowledged
        self.mutes = mutes or Mutes()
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
        """Close the ticks, report the silences and end the mutes that are due by `time`."""
        self.scheduler.run(time)
        return self._take_events()

    def skip(self, time: float, jump: float | None = None) -> None:
        """Go on from `time` after a gap, of which `jump` seconds (by default all) were not running time."""
        if math.isfinite(moved := time - self.now if jump is None else jump):
            self.mutes = self.mutes.shifted(moved)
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

    def accept(self, time: float, incident: str | None = None, prepare: Prepare = bool) -> list[Event]:
        """Take one open incident, or all that are not muted, as the new normal."""
        roster = self.roster
        if not (chosen := self._choose(incident)):
            raise InputError("no incident is open, so there is nothing to accept")
        prepare()
        for group in roster.groups.values():
            for event in [event for event in group.monitor.incidents if event.id in chosen]:
                roster.events += group.monitor.accept(time, event.id)
        for silence in [each for each in roster.silences.open if each.event.id in chosen]:
            roster.events += roster.silences.accept(time, silence, roster.site)
        self.scheduler.schedule()
        return self._take_events(time)

    def dismiss(self, time: float, incident: str, prepare: Prepare = bool) -> list[Event]:
        """Learn that what an incident reported is harmless. It may be open, or have ended lately."""
        roster = self.roster
        if silence := roster.silences.find(incident):
            prepare()
            roster.events += roster.silences.accept(time, silence, roster.site, dismiss=True)
            self.scheduler.schedule()
        elif monitor := targets.monitor_of(roster, incident):
            prepare()
            roster.events += monitor.dismiss(time, incident)
        else:
            raise targets.not_open(incident, self.sequence, ", and too little is kept of it to learn from")
        return self._take_events(time)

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

    def forget(self, time: float, pattern: str, prepare: Prepare = bool) -> list[Event]:
        """Drop sensors and what was learned of them. One that reports again joins as a new one."""
        registry, names = self.roster.registry, targets.sensors(self.roster, pattern)
        if self.roster.has_learned_of(names):
            prepare()
        self.roster.drop_dormant(time, lambda dormant: dormant.name in names)
        self.roster.leave(time, registry.members.keys() & names)
        for name in names:
            registry.candidates.pop(name, None)
        self.scheduler.schedule()
        return self._take_events(time)

    def mute(
        self, time: float, pattern: str, seconds: float | None = None, prepare: Prepare = bool
    ) -> list[Event]:
        """Withhold the incidents of some sensors, for a while or until `unmute`."""
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f"cannot mute for {seconds} seconds; give a length of time above zero")
        targets.sensors(self.roster, pattern)
        if len({*self.mutes.rules, pattern}) > mutes.MOST:
            raise InputError(f"{mutes.MOST} patterns are muted already; unmute some, and use wider ones")
        prepare()
        self.mutes.rules[pattern] = None if seconds is None else Deadline.after(time, seconds)
        return self._take_events(time)

    def unmute(self, time: float, pattern: str | None = None, prepare: Prepare = bool) -> list[Event]:
        """End the mutes that a pattern names, or all. Their incidents that are still open are raised."""
        chosen = targets.mutes(self.mutes.in_force(time), pattern)
        prepare()
        for each in chosen:
            del self.mutes.rules[each]
        return self._take_events(time)

    def adopt(self, events: Sequence[Event], withheld: Collection[str] = ()) -> None:
        """Make the open incidents agree with the latest events, which may be newer than the saved model.

        The incidents `withheld` have ended only for subscribers, so they stay as the model has them.
        """
        kept = [event for event in self.roster.incidents if event.id in withheld]
        recovery.adopt(self.roster, self.now, [e for e in events if e.id not in withheld] + kept)
        self.mutes.withheld = {*self.mutes.withheld, *withheld} - {e.id for e in events if e.open}
        self.sequence.open = {}
        self.sequence.note(events)

    def carry_over(self, other: Pipeline) -> None:
        """Take over what `undo` leaves as it is: what is known of devices and endings, and the totals.

        Prometheus reads a total that falls back only partly as a spike.
        """
        self.messages, self.scheduler.samples = other.messages, other.scheduler.samples
        self.scheduler.reader, self.roster.refused = other.reader, other.roster.refused
        self.sequence.ended = other.sequence.ended
        self.sequence.raised = dict(other.sequence.raised)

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
        """The latest event of each open incident that is not muted, oldest first."""
        shown = (event for event in self.roster.incidents if event.id not in self.mutes.withheld)
        return sorted(map(self.sequence.recall, shown), key=lambda event: event.id)

    def snapshot(self, time: float) -> Snapshot:
        roster, incidents = self.roster, self.incidents
        groups = tuple(
            group.view(self.scheduler.paused_until is not None) for group in roster.groups.values()
        )
        muted, dormant = self.mutes.in_force(time), views.dormant(roster, time)
        others = roster.unwatched.views(roster.registry, roster.settings.max_sensors)
        return Snapshot(
            time=time,
            phase=self.phase,
            progress=max((group.progress for group in groups), default=0.0),
            samples=sum(group.samples for group in groups),
            messages=self.messages,
            groups=groups,
            sensors=(
                *views.members(roster, time, tuple(muted)),
                *dormant.values(),
                *(view for view in others if view.name not in dormant),
            ),
            incidents=tuple(incidents),
            acknowledged=frozenset(event.id for event in incidents if event.id in self.acknowledged),
            refused=self.reader.refused | roster.refused,
            paused_until=self.scheduler.paused_until,
            dormant=len(dormant),
            notices=tuple(notices(roster, time)),
            mutes=tuple(views.mutes(roster, muted)),
            summaries=roster.silences.describe(time, roster.site),
        )

    def _choose(self, incident: str | None) -> list[str]:
        if incident is None:
            return [event.id for event in self.incidents]
        if all(event.id != incident for event in self.roster.incidents):
            raise targets.not_open(incident, self.sequence)
        return [incident]

    def _take_events(self, time: float | None = None) -> list[Event]:
        roster, time = self.roster, self.now if time is None else time
        events, roster.events = roster.events, []
        if self.mutes.rules or self.mutes.withheld:
            members, paused = roster.registry.members, self.scheduler.paused_until is not None
            events = list(self.mutes.screen(events, members))
            for event in self.mutes.settle(time, roster.incidents, members, may_raise=not paused):
                present = roster.silences.describe(time, roster.site) if event.open else {}
                events.append(replace(event, summary=present.get(event.id, event.summary)))
            self.mutes.expire(time)
        return self.sequence.number(events)
