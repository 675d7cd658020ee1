"""Takes the requests of the page's buttons from the HTTP thread to the main loop."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any

from edgewatch.errors import InputError
from edgewatch.service import commands

MOST_WAITING = 8
# The commands that have a button, and the argument that keeps each to one incident or pattern.
BUTTONS = {"ack": "id", "accept": "id", "dismiss": "id", "mute": "pattern", "unmute": "pattern", "undo": None}

Obey = Callable[[str, dict[str, Any]], object]


class PageRequests:
    def __init__(self) -> None:
        self.waiting: deque[tuple[str, bytes, Future[dict[str, Any]]]] = deque()

    def submit(self, command: str, payload: bytes) -> Future[dict[str, Any]]:
        """For the HTTP thread: the response, once the loop has given it."""
        response: Future[dict[str, Any]] = Future()
        if len(self.waiting) < MOST_WAITING:
            self.waiting.append((command, payload, response))
        else:
            response.set_result({"status": "error", "error": "too many requests are waiting; try again"})
        return response

    def answer(self, obey: Obey) -> None:
        """Answer the oldest, unless its client has given up. It stays if `obey` raises Busy."""
        if self.waiting:
            command, payload, response = self.waiting[0]
            if not response.cancelled():
                with suppress(InvalidStateError):
                    response.set_result(commands.respond(command, payload, partial(_obey_button, obey)))
            self.waiting.popleft()


def _obey_button(obey: Obey, command: str, arguments: dict[str, Any]) -> object:
    if command not in BUTTONS:
        raise InputError(f"the page cannot send {command}; use the command line")
    if (key := BUTTONS[command]) and key not in arguments:
        raise InputError(f"{command} from the page needs its {key}")
    return obey(command, arguments)
