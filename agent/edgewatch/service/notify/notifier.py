"""Sends each route its notifications, at least once and in order, beside the loop."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from edgewatch.background import in_background
from edgewatch.errors import InputError
from edgewatch.publish import notifications
from edgewatch.publish.notifications import Notification
from edgewatch.service.clock import Clock
from edgewatch.service.notify.process import run_jobs
from edgewatch.service.notify.urls import Route
from edgewatch.state.journal import Journal

log = logging.getLogger(__name__)

BURST = 10  # messages that a route may get in a row
REFILL = 300.0  # seconds after which it may get one more
RETRY = 5.0, 600.0  # seconds after the first failure, and at most; the wait doubles
TEST_SPACING = 5.0  # seconds at least between two test alerts


@dataclass
class _Sending:
    """How sending to one route stands. Times are monotonic."""

    route: Route
    full_at: float = -math.inf  # when it may again get a whole burst
    retry_at: float = -math.inf
    wait: float = 0.0
    error: str = ""
    under_way: list[Notification] = field(default_factory=list)

    def allowance(self, now: float) -> int:
        return BURST - math.ceil(max(0.0, self.full_at - now) / REFILL)


class Notifier:
    """One worker runs at a time. The first only checks the URLs, so that a wrong one shows at the start."""

    def __init__(self, name: str, routes: Sequence[Route], journal: Journal, clock: Clock) -> None:
        self._name, self._journal, self._clock = name, journal, clock
        self._routes = [_Sending(route) for route in routes]
        self._busy = list(self._routes)  # those that the worker has
        self._worker = self._start([{"url": route.url} for route in routes])
        self._test: Future[dict[str, Any]] | None = None
        self._tested = -math.inf

    @property
    def warnings(self) -> dict[str, str]:
        failing = [f"{each.route.label}: {each.error}" for each in self._routes if each.error]
        return {"notify": f"Notifications do not reach {'; nor '.join(failing)}"} if failing else {}

    @property
    def waiting(self) -> int:
        return sum(map(len, self._journal.notifications.values()))

    def step(self) -> bool:
        """Collect the worker's outcome, and give it what is due. True if the journal has changed."""
        if self._worker and not self._worker.done():
            return False
        now, changed = self._clock.monotonic(), False
        for sending, error in zip(self._busy, self._worker.result() if self._worker else (), strict=True):
            changed |= self._settle(sending, error, now)
        self._busy = [each for each in self._routes if self._take(each, now)]
        self._worker = self._start([self._job(each.route, each.under_way) for each in self._busy])
        return changed

    def test(self) -> Future[dict[str, Any]]:
        """Try every route once, apart from what waits."""
        if not self._routes:
            raise InputError("the agent has no notification URL; set notify or notify_file, and restart it")
        now = self._clock.monotonic()
        if now - self._tested < TEST_SPACING or (self._test and not self._test.done()):
            raise InputError("a test alert has just been sent; try again in a few seconds")
        jobs = [self._job(each.route, [notifications.of_test(self._clock.now())]) for each in self._routes]

        def outcomes() -> dict[str, Any]:
            pairs = zip(self._routes, run_jobs(jobs), strict=True)
            return {"routes": [{"route": each.route.label, "error": error or None} for each, error in pairs]}

        self._tested, self._test = now, in_background(outcomes)
        return self._test

    @staticmethod
    def _start(jobs: list[dict[str, str]]) -> Future[list[str]] | None:
        return in_background(partial(run_jobs, jobs)) if jobs else None

    def _take(self, sending: _Sending, now: float) -> bool:
        """If more wait than the route may get, they all go as one message."""
        waiting = self._journal.notifications[sending.route.key]
        if not waiting or now < sending.retry_at or (allowance := sending.allowance(now)) < 1:
            return False
        sending.under_way = waiting[:] if len(waiting) > allowance else waiting[:1]
        return True

    def _job(self, route: Route, batch: list[Notification]) -> dict[str, str]:
        time = self._clock.now()
        message = batch[0] if len(batch) == 1 else notifications.digest(batch, time)
        title = f"edgewatch {self._name}: {message.title}"
        return {"url": route.url, "kind": message.kind, "title": title, "body": message.body_at(time)}

    def _settle(self, sending: _Sending, error: str, now: float) -> bool:
        label, sent = sending.route.label, set(map(id, sending.under_way))
        if error != sending.error and error:
            log.error("Notifications do not reach %s: %s. They are kept, and tried again", label, error)
        elif error != sending.error:
            log.info("Notifications reach %s again", label)
        sending.error, sending.under_way = error, []
        sending.wait = min(max(2 * sending.wait, RETRY[0]), RETRY[1]) if error else 0.0
        sending.retry_at = now + sending.wait
        if error or not sent:
            return False
        sending.full_at = max(sending.full_at, now) + REFILL
        waiting = self._journal.notifications[sending.route.key]
        waiting[:] = [each for each in waiting if id(each) not in sent]
        return True
