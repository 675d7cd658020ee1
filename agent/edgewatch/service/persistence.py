"""Holds the pipeline, and keeps it in agreement with the journal across restarts and `undo`."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from edgewatch.errors import EdgewatchError, InputError
from edgewatch.events import Event
from edgewatch.ingest.payloads.sparkplug import Sparkplug
from edgewatch.pipeline import Pipeline
from edgewatch.publish import notifications
from edgewatch.publish.actions import Action
from edgewatch.publish.history import History
from edgewatch.service import crashes
from edgewatch.service.clock import Clock
from edgewatch.service.saver import Saver
from edgewatch.service.undo import Busy, Undo
from edgewatch.settings import Settings
from edgewatch.snapshot import Snapshot
from edgewatch.state import offer
from edgewatch.state.journal import Journal
from edgewatch.state.store import Store

log = logging.getLogger(__name__)

UNANNOUNCED_KEPT = 100  # actions that wait for the broker
REPLACED = "This incident was ended by `edgewatch learn`. If the fault lasts, the new model may raise it anew"


class Persistence:
    """Restores the pipeline from the state directory, or starts a new one.

    `unsaved_crashes` is a count that the journal could not keep. `routes` are the keys of those to notify.
    """

    pipeline: Pipeline
    _births: int  # the reader's, when they were last saved or due to be
    _learned: frozenset[str]  # groups, at the last look

    def __init__(
        self,
        settings: Settings,
        store: Store,
        clock: Clock,
        unsaved_crashes: int = 0,
        routes: Sequence[str] = (),
    ) -> None:
        self._settings, self._store, self._clock = settings, store, clock
        journal = store.load("journal", Journal) or Journal()
        journal.crashes = max(journal.crashes, unsaved_crashes)
        journal.shift(clock.now() - journal.time)
        self.journal = crashes.end_loop(store, journal)
        self.journal.notifications = {key: self.journal.notifications.get(key, []) for key in routes}
        self.history = store.load("history", History) or History()
        self.saver = Saver(store, clock, self.journal, self.history, lambda: self.pipeline)
        self.unannounced: deque[Action] = deque(maxlen=UNANNOUNCED_KEPT)
        # The history is saved less often than the journal, so a crash may have left it behind.
        self._add_to_history([e for e in self.journal.latest.values() if e.seq > self.history.seq])
        self.history.seq = self.journal.seq
        self.undo = Undo(store, clock, self.journal, self.saver)
        self._restored = True
        self._offered: tuple[int, int] | None = None  # the version of `learned.state` that was dealt with
        self._offer_taken = False
        try:
            self._restore()
            self.take_learned()
        except InputError:
            raise
        except Exception:
            self.count_crash()
            raise

    def count_crash(self) -> None:
        """Count an exception. The pipeline may be half updated, so its last save must stand."""
        self.journal.crashes += 1
        if not self.saver.save("journal") and self._restored:
            raise crashes.UnsavedCrash(self.journal.crashes)

    def record(self, events: list[Event]) -> None:
        """Put `events` in the outbox, and on the disk before they can be published."""
        self.journal.record(events)
        for notification in filter(None, map(notifications.of_event, events)):
            self.journal.notify(notification)
        self.journal.mutes = self.pipeline.mutes.shifted(0)
        self.saver.save("journal")
        self._add_to_history(events)

    def record_action(self, action: Action, notify: bool = True) -> None:
        """Put a request that was carried out in the history, and have it announced."""
        self.history.add(action)
        if action.command == "ack":  # it is cheap to repeat, and must not wear the card
            self.saver.changed("history")
        else:
            self.saver.save("history")
        self.unannounced.append(action)
        if notify and self.journal.notifications:
            self.journal.notify(notifications.of_action(action))
            self.saver.save("journal")

    def _add_to_history(self, events: list[Event]) -> None:
        if events:
            self.history.record(events)
            self.saver.changed("history")

    def skip(self, time: float, jump: float) -> None:
        """Go on from `time` after a gap, in which the clock was set forward by `jump` seconds."""
        self.pipeline.skip(time, jump)
        if jump:
            self.journal.shift(jump)
            self.saver.changed("journal")

    def notice(self, snapshot: Snapshot) -> None:
        """Save what a snapshot shows to be new: a learned group, an acknowledgement, a pause or a mute."""
        before, self._learned = self._learned, self.pipeline.roster.learned
        if self._learned - before:
            self.saver.save("model")  # before `status` says that it is watching
            self.undo.note_learned(self._learned - before)
        journal, pause = self.journal, self.pipeline.scheduler.pause
        present = snapshot.acknowledged, pause, self.pipeline.mutes.shifted(0)
        if (journal.acknowledged, journal.pause, journal.mutes) != present:
            journal.acknowledged, journal.pause, journal.mutes = present
            self.saver.save("journal")

    def save_due(self, everything: bool = False) -> None:
        """Do the saves that are due, or else all that are still to come."""
        if self._births != self.pipeline.reader.births:
            self._births = self.pipeline.reader.births
            self.saver.changed("births")
        self.saver.save_due(everything)
        self.undo.remove_if_spent()
        if self._offer_taken and self.saver.is_saved("model"):
            self._remove_offer()

    def take_learned(self) -> bool:
        """Go over to a model that `edgewatch learn` has left, if it is new. `undo` takes that back."""
        store, version = self._store, offer.version(self._store.folder)
        if version in (None, self._offered) or self.undo.busy or store.is_saving("model"):
            return False
        try:
            if not store.is_whole(offer.NAME):
                raise EdgewatchError(f"{store.path(offer.NAME)} is damaged or unreadable; learn again")
            self.undo.prepare(self.pipeline)
        except Busy:
            return False
        except EdgewatchError as error:
            log.error("The model from `edgewatch learn` is not used: %s", error)
            self._offered = version
            return False
        now, seq, mutes = self._clock.now(), self.pipeline.sequence.last, self.pipeline.mutes.rules
        ended = [replace(e, state="cleared", time=now, summary=REPLACED) for e in self.pipeline.incidents]
        self._replace_pipeline(offer.NAME, "undo")
        self._offered, self._offer_taken = version, True
        self.pipeline.mutes.rules, self.pipeline.sequence.last = mutes, seq
        self.record(self.pipeline.sequence.number(ended))
        self.record_action(Action(now, "learn", "learn"))
        self._resume([])
        self.saver.hurry("model")
        log.info("Took over the model from `edgewatch learn`, and it is %s", self.pipeline.phase)
        return True

    def go_back(self) -> None:
        """Go back to the checkpoint, and tell subscribers of the incidents that this ends or reopens.

        Raises Busy if the card is slow.
        """
        self.undo.check(self.pipeline)
        if self._offer_taken:
            self._remove_offer()
        now, seq = self._clock.now(), self.pipeline.sequence.last
        present = {event.id: event for event in self.pipeline.incidents}
        self._replace_pipeline("undo", "model")
        past = {event.id: event for event in self.pipeline.incidents}
        ended = [_undone(event, now) for event in present.values() if event.id not in past]
        reopened = [event.repeated(now, "raised") for event in past.values() if event.id not in present]
        events = [replace(event, seq=n) for n, event in enumerate(ended + reopened, seq + 1)]
        self.pipeline.mutes = self.pipeline.mutes.shifted(now - self.pipeline.now)
        self.pipeline.sequence.note(events)
        self.record(events)
        self._resume([self.journal.latest.get(name, event) for name, event in past.items()])
        self.undo.mark_used()

    def _replace_pipeline(self, name: str, otherwise: str) -> None:
        """Go over to a saved pipeline, and keep what is known of the devices."""
        empty = Pipeline(self._settings)
        empty.carry_over(self.pipeline)
        self.pipeline = empty  # two large models would not fit in memory
        self.pipeline = self._store.load(name, Pipeline) or self._store.load(otherwise, Pipeline) or empty
        self.pipeline.carry_over(empty)

    def _remove_offer(self) -> None:
        self._offer_taken = False
        if offer.version(self._store.folder) == self._offered:
            self._store.remove(offer.NAME)

    def _restore(self) -> None:
        store = self._store
        pipeline = store.load("model", Pipeline)
        self._restored = pipeline is not None
        self.pipeline = pipeline or Pipeline(self._settings)
        if births := store.load("births", Sparkplug):
            self.pipeline.reader.sparkplug = births
        self.pipeline.reset_totals()
        self._births = self.pipeline.reader.births
        if not self.saver.save("journal") or "journal" in store.damaged:
            # Numbers may have been used that the disk does not know of. Fewer than one a second were.
            self.journal.seq = max(self.journal.seq + 1, int(self._clock.now()))
        self._resume(list(self.journal.latest.values()))
        if pipeline:
            log.info("Restored the model from %s, and it is %s", store.folder, pipeline.phase)

    def _resume(self, latest: list[Event]) -> None:
        """Bring a pipeline that was saved earlier into agreement with the journal, settings and clock."""
        pipeline, journal, now = self.pipeline, self.journal, self._clock.now()
        pipeline.sequence.last = max(pipeline.sequence.last, journal.seq)
        pipeline.adopt(latest, journal.mutes.withheld)
        pipeline.configure(self._settings, now)
        if pipeline.roster.changes or pipeline.roster.events:  # so that the model agrees with the journal
            self.saver.changed("model", delay=1.0)
        pipeline.skip(now)
        pipeline.acknowledged = tuple(sorted({*pipeline.acknowledged, *journal.acknowledged}))
        pipeline.mutes.rules = dict(journal.mutes.rules)
        pipeline.scheduler.set_pause(now, journal.pause)
        self._learned = pipeline.roster.learned


def _undone(event: Event, time: float) -> Event:
    summary = "This incident was ended by `undo`. If the fault lasts and is not muted, it is raised anew"
    return replace(event, state="cleared", time=time, summary=summary)
