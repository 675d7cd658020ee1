"""The main loop: messages in, events out. Only its thread changes the pipeline."""

from __future__ import annotations

import gc
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads.limits import TOO_LARGE
from edgewatch.publish import homeassistant, page
from edgewatch.publish.history import History
from edgewatch.publish.topics import Topics, encode, status
from edgewatch.service import broker_faults, commands, heap, routes, systemd
from edgewatch.service.announcer import Announcer
from edgewatch.service.batch import Batch
from edgewatch.service.broker import Connection
from edgewatch.service.clock import STALL, Clock
from edgewatch.service.crashes import UnsavedCrash
from edgewatch.service.intake import Intake
from edgewatch.service.notify.notifier import Notifier
from edgewatch.service.notify.urls import read_routes
from edgewatch.service.outbox_sender import OutboxSender
from edgewatch.service.pacer import LONG, Pacer
from edgewatch.service.page_requests import PageRequests
from edgewatch.service.persistence import Persistence
from edgewatch.service.undo import Busy
from edgewatch.service.web import Server
from edgewatch.settings import Settings
from edgewatch.snapshot import Health, Snapshot
from edgewatch.state.store import Store

log = logging.getLogger(__name__)

FIRST_TICK = 0.1  # seconds; paces the loop until the sensors have a tick
IDLE = 0.5  # seconds at most between turns
LONG_TURN = 0.15  # seconds
HEARTBEAT = 1.0  # seconds between two signs of life to systemd
OFFER_PERIOD = 1.0  # seconds between looks for a model from `edgewatch learn`
LOOK_WAIT = 3.0  # seconds that an HTTP client waits for the end of a turn
PAUSES_KEPT = 300  # heartbeats over which the longest pause is reported
AMBIGUOUS = "on this broker an empty request looks like the removal of a retained one; send {}"


def run(settings: Settings, stop: threading.Event | None = None) -> None:
    """Be the agent until `stop` is set. Works on any thread."""
    systemd.heed_watchdog()
    crashes = 0
    while True:
        try:
            return _serve(settings, stop, crashes)
        except UnsavedCrash as crash:
            (crashes,) = crash.args
            log.error("The agent crashed (%r), and restarts in place since it cannot save", crash.__context__)
        gc.collect()  # two large models would not fit in memory


def _serve(settings: Settings, stop: threading.Event | None, crashes: int) -> None:
    with Daemon(settings, crashes=crashes) as daemon:
        heap.trim()
        systemd.notify("READY=1")
        while not (stop and stop.is_set()):
            daemon.turn()
            daemon.rest()
        systemd.notify("STOPPING=1")


class Daemon(ExitStack):
    """The agent's parts, open until the `with` block ends. Only a clean end saves the model."""

    def __init__(self, settings: Settings, clock: Clock | None = None, crashes: int = 0) -> None:
        super().__init__()
        self.settings, self.clock = settings, clock or Clock()
        self._lock = threading.Lock()  # held for a turn; the HTTP thread takes it to make a snapshot
        self._topics = Topics(settings.name)
        self._pauses = deque([0.0], PAUSES_KEPT)
        self._pacer, self._nap, self._tick = Pacer(), 0.0, FIRST_TICK
        self._batch = Batch()
        self._waiting = self._was_connected = False
        self._chores: list[Callable[[], None]] = []  # that a long turn has left to the next
        self._heartbeat = self.clock.monotonic()
        self._offer_due = 0.0  # real time, since another process leaves the file
        self._phase = ""
        self._notices: tuple[str, ...] = ()
        self._logged: deque[str] = deque(maxlen=4)  # one fault can show as several errors in turn

        self.connection = Connection(settings, settings.topics, self._topics, [homeassistant.STATUS_TOPIC])
        self._intake = Intake(self.connection)
        self._sender = OutboxSender(self.connection, self._topics.events)
        self._announcer = Announcer(self.connection, settings)
        self._page_requests = PageRequests()
        self._slow: list[tuple[str, dict[str, Any]]] = []  # commands, and responses whose data is a Future
        notify = read_routes(settings)
        with ExitStack() as opening:
            self.store = opening.enter_context(closing(Store(settings.state_dir)))
            self.state = Persistence(settings, self.store, self.clock, crashes, [each.key for each in notify])
            self._notifier = Notifier(settings.name, notify, self.state.journal, self.clock)
            self._turned, self._turn_started = self.clock.now(), self.clock.monotonic()
            self._server = server = Server(
                settings.listen, routes.routes(self), self._page_requests.submit, settings.hosts
            )
            opening.callback(server.close)
            self.push(opening.pop_all())
        self.callback(self.connection.close)
        self.push(self._finish)
        log.info("The agent %s starts. Its page is at http://%s/", settings.name, server.address)

    def turn(self) -> None:
        """Take what has come, close the ticks that are due, and send and save what follows from that."""
        self._turn_started = started = self.clock.monotonic()
        with self._lock:
            if self._read(self.clock.gap()):
                self._watch()
                self._do_chores(started)
            if self.clock.monotonic() - started > LONG_TURN:
                heap.trim()
            self._pauses[-1] = max(self._pauses[-1], self.clock.monotonic() - started)
            self._report(started)

    def rest(self) -> None:
        """Sleep until the next tick or the next input, whichever is first."""
        left = self.state.pipeline.scheduler.next_tick - self.clock.now()
        if self._batch.messages and left < 0:  # the ticks go on, though the pipeline has not ended them yet
            left %= self._tick
        timeout = min(max(left, 0.0), IDLE)
        self._waiting = True
        if self._intake.backlog or self._requests():
            time.sleep(0.0001)  # lets the HTTP thread have the lock
        elif self._nap:
            time.sleep(min(timeout, self._nap))
        else:
            self._waiting = False
            self.connection.wait(timeout)

    def snapshot(self) -> Snapshot:
        """The pipeline's snapshot, with what waits or was refused before it. The caller holds the lock."""
        snapshot = self.state.pipeline.snapshot(self.clock.now())
        snapshot = replace(snapshot, messages=snapshot.messages + len(self._batch.messages))
        if oversize := self.connection.oversize:
            refused = {**snapshot.refused, TOO_LARGE: snapshot.refused.get(TOO_LARGE, 0) + oversize}
            return replace(snapshot, refused=refused)
        return snapshot

    def health(self) -> Health:
        return Health(
            name=self.settings.name,
            connected=self.connection.connected,
            connections=self.connection.connections,
            loop_time=self._turned,
            longest_pause=max(self._pauses),
            shed=self._intake.shed,
            outbox=len(self.state.journal.outbox),
            outbox_dropped=self.state.journal.dropped,
            notifications=self._notifier.waiting,
            save_time=self.store.save_times.get("model"),
            save_failures=self.store.failures,
            save_error=next(iter(self.store.errors.values()), ""),
            failures=broker_faults.failures(
                self.connection, self._sender, self.settings.topics, self._topics
            ),
            warnings={
                **self._notifier.warnings,
                **broker_faults.warnings(self.connection, self._sender, self._topics),
            },
        )

    def _read(self, jump: float | None) -> bool:
        """Add what has come to the batch. False if the rest of the turn can wait for more."""
        pipeline, now = self.state.pipeline, self.clock.now()
        if jump is not None:
            self._receive()
            self.state.skip(now, jump)
        # What gathered since the last turn came, on average, halfway between then and now.
        stamp = (self._turned + now) / 2 if self._waiting and jump is None else now
        messages = self._intake.take(stamp, len(pipeline.roster.registry.members))
        if self._intake.deaf:
            self._receive()
            pipeline.skip(now, jump=0.0)
        self._batch.add(messages)
        self._turned, self._nap = now, self._pacer.nap(now, bool(messages), self._tick)
        steady = self._waiting and self._nap == LONG and not self._intake.backlog
        wanted = self._chores or self._requests() or self._page_requests.waiting or self.state.journal.outbox
        return bool(wanted or not (steady and self._batch.can_wait(now + self._tick)))

    def _receive(self, until: float | None = None) -> None:
        """Give the batch to the pipeline, and then let its time pass `until` some moment."""
        pipeline, messages = self.state.pipeline, self._batch.take()
        events: list[Event] = []
        for message in messages:
            events += pipeline.receive(message)
        if until is not None:
            events += pipeline.advance(until)
        self._announcer.listen(messages)
        self._tell(events)

    def _watch(self) -> None:
        pipeline = self.state.pipeline
        self._receive(until=self._turned)
        self._tick = min((group.tick for group in pipeline.roster.groups.values()), default=FIRST_TICK)
        if pipeline.phase != self._phase:
            self._phase = pipeline.phase
            self._announcer.hurry(new_model=True)
            log.info("The phase is now: %s", self._phase)

    def _do_chores(self, started: float) -> None:
        """A long turn leaves chores to the next, which does one at least. So long jobs do not add up."""
        if self._chores:
            self._chores.pop(0)()
        else:
            self._chores = [self._take_requests, self._publish, self.state.save_due]
        while self._chores and self.clock.monotonic() - started <= LONG_TURN:
            self._chores.pop(0)()

    def _take_requests(self) -> None:
        if time.monotonic() >= self._offer_due:
            self._offer_due = time.monotonic() + OFFER_PERIOD
            if self.state.take_learned():
                self._announcer.hurry(new_model=True)
        if requests := self._requests():
            with suppress(Busy):
                self._answer(requests[0])
                del requests[0]
        if not self.state.undo.busy:
            with suppress(Busy):
                self._page_requests.answer(partial(self._obey, "page"))
        self._answer_slow()

    def _publish(self) -> None:
        now = self.clock.monotonic()
        self._announcer.announce_actions(self.state.unannounced)
        if self._notifier.step():
            self.state.saver.changed("journal")
        if self._announcer.due(now):
            snapshot = self.snapshot()
            self.state.notice(snapshot)
            self._log_notices(snapshot)
            self._announcer.announce(snapshot, self.health(), now)
        if self._sender.deliver(self.state.journal, now):
            self.state.saver.changed("journal")

    def _requests(self) -> list[Message]:
        """They wait for a checkpoint, and while the broker takes no output, or responses would pile up."""
        session = self.connection.session
        if not (session and self.connection.connected) or session.sending or self.state.undo.busy:
            return []
        return session.requests

    def _answer(self, request: Message) -> None:
        if request.retain:
            log.warning("The retained request on %s is ignored; send requests without retain", request.topic)
            return
        command, session = request.topic.rpartition("/")[2], self.connection.session
        if request.payload or command in commands.READ_ONLY or (session and session.tagged):
            response = commands.respond(command, request.payload, partial(self._obey, "mqtt"))
        else:
            response = {"status": "error", "error": AMBIGUOUS}
        if isinstance(response.get("data"), Future):
            self._slow.append((command, response))
        else:
            self.connection.publish(self._topics.response(command), encode(response))

    def _answer_slow(self) -> None:
        while self._slow and self._slow[0][1]["data"].done():
            command, response = self._slow.pop(0)
            response["data"] = response["data"].result()
            self.connection.publish(self._topics.response(command), encode(response))

    def _obey(self, source: str, command: str, arguments: dict[str, Any]) -> object:
        if command == "history":
            return self.state.history.newest(**arguments)
        if command == "status":
            return status(self.snapshot(), self.health())
        if not self.settings.requests:
            raise InputError("requests are turned off; set requests = true in the agent's settings")
        if command == "test-alert":
            return self._notifier.test()
        events = commands.carry_out(command, arguments, self.state, self.clock.now())
        # An incident that a request accepts has a notification of its own.
        quiet = command == "ack" or any(event.state == "accepted" for event in events)
        self.state.record_action(commands.action(command, arguments, source, self.clock.now()), not quiet)
        log.info("Carried out the request %s %s", command, arguments)
        self._tell(events)
        self._announcer.hurry()
        snapshot = self.snapshot()
        self.state.notice(snapshot)
        return status(snapshot, self.health())

    def look(self, totals: bool) -> tuple[Snapshot, Health] | None:
        """For the HTTP thread: how things stand between two turns, or None if this turn does not end.

        With `totals`, `samples` counts all since the start, not only those of the present models.
        """
        if not self._lock.acquire(timeout=LOOK_WAIT):
            return None
        try:
            snapshot = self.snapshot()
            if totals:
                snapshot = replace(snapshot, samples=self.state.pipeline.scheduler.samples)
            return snapshot, self.health()
        finally:
            self._lock.release()

    def look_back(self, whole: bool) -> dict[str, Any] | None:
        """For the HTTP thread: the history, or its newest entries. None if this turn does not end."""
        if not self._lock.acquire(timeout=LOOK_WAIT):
            return None
        history = History(dict(self.state.history.entries))
        self._lock.release()
        return history.newest(room=math.inf) if whole else history.newest(most=page.HISTORY_SHOWN)

    def controls(self) -> page.Controls:
        """For the HTTP thread: what the page may offer."""
        return page.Controls(
            broker=self.settings.broker,
            requests=self.settings.requests,
            buttons=self.settings.requests and self._server.hosts.local_only,
            login=bool(self.settings.username or self.settings.cert_file),
            undo=self.state.journal.checkpoint is not None,
        )

    def trouble(self) -> str:
        """For the HTTP thread: why the agent is not healthy, if it is not."""
        if (pause := self.clock.monotonic() - self._turn_started) > STALL:
            return f"the main loop has stood still for {pause:.0f} seconds"
        if not self.connection.connected:
            return self.connection.error or "not connected to the broker yet"
        return "; ".join(self.health().failures.values())

    def _tell(self, events: list[Event]) -> None:
        if events:
            self.state.record(events)
            self._announcer.hurry()
        for event in events:
            log.warning("%s %s: %s", event.id, event.state, event.summary)

    def _log_notices(self, snapshot: Snapshot) -> None:
        for notice in snapshot.notices:
            if notice not in self._notices:
                log.warning("%s", notice)
        self._notices = snapshot.notices

    def _report(self, now: float) -> None:
        """Log a change in the connection, and feed the watchdog."""
        connection = self.connection
        state = f"Connected to {connection.access}" if connection.connected else connection.error
        if connection.connected and connection.echo and connection.echo.clash:
            state += f", where another agent is called {self.settings.name!r} too; give each its own --name"
        if connection.connected != self._was_connected:
            self._was_connected = connection.connected
            self._logged.clear()
        if state and state not in self._logged:
            self._logged.append(state)
            log.log(logging.INFO if connection.connected else logging.ERROR, "%s", state)
        if now >= self._heartbeat:
            self._heartbeat = now + HEARTBEAT
            self._pauses.append(0.0)
            systemd.notify(f"WATCHDOG=1\nSTATUS={self._phase.capitalize()}. {state}")

    def _finish(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._lock:
            if failure is None:
                self._receive()
                self.state.save_due(everything=True)
            elif issubclass(failure, Exception | systemd.Hung):
                self.state.count_crash()
