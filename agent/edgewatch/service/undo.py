"""Writes, checks and removes the checkpoint for `undo`, without holding up the loop."""

from __future__ import annotations

import math
from collections.abc import Collection
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial

from edgewatch.background import in_background
from edgewatch.errors import EdgewatchError, InputError
from edgewatch.pipeline import Pipeline
from edgewatch.service.clock import Clock
from edgewatch.service.saver import PATIENCE, Saver
from edgewatch.state.checkpoint import SERIES, Checkpoint
from edgewatch.state.journal import Journal
from edgewatch.state.store import Store


class Busy(Exception):
    """The checkpoint is on its way to or from the card. Ask again once it is not."""


class Undo:
    def __init__(self, store: Store, clock: Clock, journal: Journal, saver: Saver) -> None:
        self._store, self._clock, self._journal, self._saver = store, clock, journal, saver
        self._begun = -math.inf  # monotonic; when the checkpoint that a request waits for was begun
        self._checking: Future[bool] | None = None  # whether the checkpoint is whole
        self._used = False  # it has been gone back to, but stays until the model is on the card

    @property
    def busy(self) -> bool:
        """Whether the checkpoint is being written or read. Requests must wait for that."""
        return self._store.is_saving("undo") or not (self._checking is None or self._checking.done())

    def prepare(self, pipeline: Pipeline, relearning: Collection[str] = ()) -> None:
        """Make sure that the request that follows can be taken back. It replaces the models `relearning`.

        A series of requests keeps its first checkpoint, so a repeated one cannot overwrite the learned model.
        Raises Busy if the card is slow, so that watching goes on meanwhile.
        """
        store, journal, now = self._store, self._journal, self._clock.now()
        if self._clock.monotonic() - self._begun > SERIES:
            last = journal.checkpoint
            if not (last and last.continues_series(now, pipeline.roster.learning) and self._is_usable()):
                self._begun, self._checking = self._clock.monotonic(), None
                self._saver.write("undo", pipeline, charged_to="model")
        if store.is_saving("undo"):
            raise Busy
        earlier = journal.checkpoint if self._begun == -math.inf else None
        self._begun = -math.inf
        if cause := store.errors.pop("undo", ""):
            raise EdgewatchError(f"{cause}; nothing was changed, since it could not have been undone")
        self._used = False
        journal.checkpoint = (earlier or Checkpoint.start(now)).extended(now, relearning)
        self._saver.save("journal")
        self._saver.changed("model", delay=1.0)  # two large saves in one turn would make a long pause

    def check(self, pipeline: Pipeline) -> None:
        """Raise InputError unless there is a checkpoint to go back to, and Busy if the card is slow."""
        last = self._journal.checkpoint
        if not (last and last.can_undo(self._clock.now(), pipeline.roster.learning) and self._is_usable()):
            raise InputError(
                "nothing to undo; accept, dismiss, mute, unmute, relearn, forget and learn"
                " can be undone for a week"
            )

    def mark_used(self) -> None:
        """The pipeline is the checkpoint's again."""
        self._used, self._begun = True, -math.inf
        self._saver.hurry("model")

    def note_learned(self, groups: Collection[str]) -> None:
        """These groups have a learned model, and so no longer prolong the checkpoint."""
        if (last := self._journal.checkpoint) and not last.relearning.isdisjoint(groups):
            self._journal.checkpoint = replace(last, relearning=last.relearning.difference(groups))
            self._saver.changed("journal")

    def remove_if_spent(self) -> None:
        store, last = self._store, self._journal.checkpoint
        if not last or self._begun > -math.inf:
            return
        if (self._used and self._saver.is_saved("model")) or last.is_spent(self._clock.now()):
            self._used, self._journal.checkpoint = False, None
            self._saver.save("journal")
            store.remove("undo")

    def _is_usable(self) -> bool:
        """The file is read beside the loop, which also leaves it in the kernel's cache for going back."""
        if self._used:
            return False
        checking = self._checking = self._checking or in_background(partial(self._store.is_whole, "undo"))
        if wait([checking], PATIENCE).not_done:
            raise Busy
        self._checking = None
        return checking.result()
