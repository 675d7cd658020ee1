"""What the agent serves over HTTP."""

from __future__ import annotations

from collections.abc import Callable
from http import HTTPStatus
from typing import Any, Protocol

from edgewatch.publish import metrics, page
from edgewatch.publish.topics import encode
from edgewatch.service.web import JSON, Answer
from edgewatch.snapshot import Health, Snapshot

BUSY = Answer(HTTPStatus.SERVICE_UNAVAILABLE, b"the main loop does not answer\n")


class Agent(Protocol):
    """Its methods are called on the HTTP thread. They give None while the main loop is stuck."""

    def look(self, totals: bool) -> tuple[Snapshot, Health] | None: ...

    def look_back(self, whole: bool) -> dict[str, Any] | None: ...

    def controls(self) -> page.Controls: ...

    def trouble(self) -> str: ...


def routes(agent: Agent) -> dict[str, Callable[[], Answer]]:
    def home() -> Answer:
        if not ((state := agent.look(False)) and (history := agent.look_back(False))):
            return BUSY
        return Answer(HTTPStatus.OK, page.render_page(*state, history, agent.controls()), page.HEADERS)

    def history() -> Answer:
        whole = agent.look_back(True)
        return Answer(HTTPStatus.OK, encode(whole), JSON) if whole else BUSY

    def scrape() -> Answer:
        state = agent.look(True)
        return Answer(HTTPStatus.OK, metrics.render_metrics(*state), metrics.HEADERS) if state else BUSY

    def healthz() -> Answer:
        cause = agent.trouble()
        return Answer(
            HTTPStatus.SERVICE_UNAVAILABLE if cause else HTTPStatus.OK, f"{cause or 'ok'}\n".encode()
        )

    return {"/": home, "/history": history, "/metrics": scrape, "/healthz": healthz}
