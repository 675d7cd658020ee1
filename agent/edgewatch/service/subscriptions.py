"""What one session subscribes to, and what the broker has refused."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable, Sequence

from paho.mqtt.reasoncodes import ReasonCode

from edgewatch.service.filters import covers, widest

log = logging.getLogger(__name__)

MOST_FILTERS = 8  # in one SUBSCRIBE; AWS IoT takes no more
AFTERMATH = 1.0  # seconds after a refusal in which a hang-up is taken for its consequence

Send = Callable[[Sequence[str]], int | None]  # sends a SUBSCRIBE, and returns its id


class Subscriptions:
    """Asks for the `needed` filters, and once those are answered for the `optional` ones."""

    def __init__(self, send: Send, needed: Iterable[str], optional: Iterable[str]) -> None:
        self.refused: dict[str, str] = {}  # the reasons, by filter
        self.ready = False  # each needed filter has been granted or refused
        self._send, self._needed, self._optional = send, list(needed), list(optional)
        self._asked: set[str] = set()
        self._pending: dict[int | None, Sequence[str]] = {}
        self._optional_refused_at = -AFTERMATH  # monotonic

    @property
    def optional_in_doubt(self) -> bool:
        """Whether a hang-up now may be the broker's answer to an optional filter."""
        pending = any(each not in self._needed for batch in self._pending.values() for each in batch)
        return self.ready and (pending or time.monotonic() - self._optional_refused_at < AFTERMATH)

    def expect(self, mid: int | None, filters: Sequence[str]) -> None:
        """Wait for the answer to a SUBSCRIBE."""
        self._pending[mid] = filters

    def add(self, optional: str) -> None:
        self._optional.append(optional)
        self.proceed()

    def retry(self) -> None:
        """Ask again for the needed filters that were refused, since access rules change."""
        self._ask([each for each in self.refused if each in self._needed])

    def answer(self, mid: int, reasons: Sequence[ReasonCode]) -> None:
        for each, reason in zip(self._pending.pop(mid, ()), reasons, strict=False):
            if not reason.is_failure:
                self.refused.pop(each, None)
                continue
            if each in self._optional and each not in self._needed:
                self._optional_refused_at = time.monotonic()
            elif each not in self.refused:
                log.error("The broker refuses to subscribe to %r (%s); check its access rules", each, reason)
            self.refused[each] = str(reason)
        self.proceed()

    def proceed(self) -> None:
        """Ask for what no other filter brings. A refusal may have left some filters uncovered."""
        for wanted in (self._needed, self._optional):
            if self._pending:
                return
            self.ready |= wanted is self._optional
            granted = self._asked - self.refused.keys()
            lacking = [f for f in wanted if f not in self._asked and not any(covers(g, f) for g in granted)]
            self._ask(widest(lacking))

    def _ask(self, filters: Sequence[str]) -> None:
        self._asked.update(filters)
        for start in range(0, len(filters), MOST_FILTERS):
            batch = filters[start : start + MOST_FILTERS]
            self.expect(self._send(batch), batch)
