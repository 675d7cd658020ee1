"""Ends a loop of crashes, by giving up the saved state that may be its cause.

The journal counts exceptions. Other ends, such as a kill for lack of memory, leave the agent no time for
that, so the unit writes how each run ended to the runtime directory. That is in memory, so it works with a
read-only card, and a power cut leaves no trace in it.
"""

from __future__ import annotations

import logging
import os
import re
from contextlib import suppress
from pathlib import Path

from edgewatch.state.journal import Journal
from edgewatch.state.store import Store

log = logging.getLogger(__name__)

LIMIT = 5  # crashes with one saved model, after which it is taken to be their cause
# $SERVICE_RESULT and $EXIT_STATUS, from systemd.exec(5). An operator's `kill -9` is "signal KILL".
FATAL = re.compile(r"oom-kill .*|(watchdog|timeout) KILL|\S+ (ABRT|BUS|FPE|ILL|SEGV)")


class UnsavedCrash(Exception):
    """A crash that the disk would not record. Its argument is the count, which an exit would forget."""


def end_loop(store: Store, journal: Journal) -> Journal:
    """At the limit, drop the model, then the older one, then the rest. Returns the journal to go on with."""
    if journal.crashes + _count_kills() < LIMIT:
        return journal
    reset(journal)
    if store.reject("model", f"the agent has crashed {LIMIT} times with it"):
        return journal
    log.error("The agent keeps crashing with no model, so it forgets its incidents and births too")
    store.remove("births")
    return Journal(journal.seq, journal.outbox, journal.dropped, notifications=journal.notifications)


def reset(journal: Journal) -> None:
    """Count from zero again."""
    journal.crashes = 0
    for mark in _marks():
        with suppress(OSError):
            mark.unlink()


def _count_kills() -> int:
    """Those since `reset`, the last run's included. Outside the unit there are none."""
    with suppress(KeyError, OSError):
        note = Path(os.environ["RUNTIME_DIRECTORY"], "ended")
        if FATAL.fullmatch(ending := note.read_text(errors="replace").strip()):
            advice = "; raise MemoryMax, or use groups or fewer sensors" if "oom-kill" in ending else ""
            log.error("The last run was killed (%s)%s", ending, advice)
            note.rename(note.with_name(f"kill-{len(_marks())}"))
    return len(_marks())


def _marks() -> list[Path]:
    folder = os.environ.get("RUNTIME_DIRECTORY")
    return list(Path(folder).glob("kill-*")) if folder else []
