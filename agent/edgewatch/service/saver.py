"""Decides what is saved when. Writes wear the card, so the large one is rare."""

from __future__ import annotations

import math
from collections.abc import Callable

from edgewatch.pipeline import Pipeline
from edgewatch.publish.history import History
from edgewatch.service import crashes
from edgewatch.service.budget import DAY, Budget
from edgewatch.service.clock import Clock
from edgewatch.state.journal import Journal
from edgewatch.state.store import Store

MODEL_PERIOD = 3600.0  # seconds, unless its budget allows fewer saves
# Seconds at least between saves that changes prompt, so that a stream of changes cannot wear the card.
SPACING = {"model": 60.0, "births": 30.0, "history": 10.0, "journal": 1.0}
# Bytes a day. The journal has no budget, since an event waits for it.
BUDGETS = {"model": 144 << 20, "births": 16 << 20, "history": 16 << 20}
RETRY = 60.0  # seconds after a failed save
PATIENCE = 0.3  # seconds that the loop waits for the card, unless it saves the journal


class Saver:
    """`pipeline` gives the present one, which `undo` replaces."""

    def __init__(
        self, store: Store, clock: Clock, journal: Journal, history: History, pipeline: Callable[[], Pipeline]
    ) -> None:
        self._store, self._clock, self._journal, self._pipeline = store, clock, journal, pipeline
        self._history = history
        self._budgets = {name: Budget(size) for name, size in BUDGETS.items()}
        self._saved = dict.fromkeys(SPACING, -math.inf)  # monotonic, as is the next
        self._due = dict.fromkeys(SPACING, math.inf) | {"model": clock.monotonic() + MODEL_PERIOD}

    def changed(self, name: str, delay: float = 0.0) -> None:
        """Save the file `name` as soon as its spacing and budget allow, but not within `delay` seconds."""
        soonest = max(self._saved[name] + SPACING[name], self._clock.monotonic() + delay)
        if budget := self._budgets.get(name):
            soonest = max(soonest, budget.soonest)
        self._due[name] = min(self._due[name], soonest)

    def hurry(self, name: str) -> None:
        """Have the next `save_due` save the file `name`, whatever its spacing and budget say."""
        self._due[name] = -math.inf

    def is_saved(self, name: str) -> bool:
        """Whether the last save that was hurried is on the disk."""
        store = self._store
        return self._due[name] > -math.inf and not store.is_saving(name) and name not in store.errors

    def write(self, name: str, value: object, charged_to: str) -> bool:
        """Write a file now, whatever the budget says. The later saves of `charged_to` make up for it."""
        if saved := self._store.save(name, value, PATIENCE):
            self._budgets[charged_to].spend(self._clock.monotonic(), self._store.sizes[name])
        return saved

    def save_due(self, everything: bool = False) -> None:
        """Do the saves that are due, or else all that are still to come, and wait for them."""
        store, now = self._store, self._clock.monotonic()
        store.settle(None if everything else 0)
        for name, due in self._due.items():
            if name in store.errors and due > -math.inf:
                due = self._saved[name] + RETRY
            if now >= due or (everything and due < math.inf):
                self.save(name)
        if everything:
            store.settle()

    def save(self, name: str) -> bool:
        """Save the file `name` now. False if that failed, or must wait for an earlier save."""
        store, journal = self._store, self._journal
        if store.is_saving(name):  # `save_due` comes back to it, so the loop does not wait for the card
            self.hurry(name)
            return False
        now = self._saved[name] = self._clock.monotonic()
        self._due[name] = math.inf
        if name == "journal":
            journal.time = self._clock.now()
            return store.save(name, journal)
        if name == "history":
            return self.write(name, self._history, name)
        if name == "births":
            return self.write(name, self._pipeline().reader.sparkplug, name)
        saved = self.write(name, self._pipeline(), name)
        self._due[name] = min(max(now + MODEL_PERIOD, self._budgets[name].paid), now + DAY)
        had_crashed = journal.crashes
        crashes.reset(journal)  # only now, since saving may be what ends the agent
        if had_crashed:
            self.save("journal")
        elif journal.pause or journal.checkpoint or any(journal.mutes.rules.values()):
            # This records how much of their running time is used.
            self.changed("journal")
        return saved
