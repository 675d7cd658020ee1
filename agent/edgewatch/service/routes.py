"""What the agent serves over HTTP."""

from __future__ import annotations

from collections.abc import Callable
from http import HTTPStatus

from edgewatch.publish import page
from edgewatch.service.web import Answer
from edgewatch.snapshot import Health, Snapshot

BUSY = Answer(HTTPStatus.SERVICE_UNAVAILABLE, b"the main loop does not answer\n")


def routes(
    look: Callable[[bool], tuple[Snapshot, Health] | None], trouble: Callable[[], str]
) -> dict[str, Callable[[], Answer]]:
    """`look` gives the agent's state unless its loop is stuck, and `trouble` says why it is not healthy."""

    def home() -> Answer:
        state = look(False)
        return Answer(HTTPStatus.OK, page.render_page(*state), page.HEADERS) if state else BUSY

    def scrape() -> Answer:
        from edgewatch.publish import metrics  # 2 MiB that an agent which nobody scrapes need not carry

        state = look(True)
        return Answer(HTTPStatus.OK, metrics.render_metrics(*state), metrics.HEADERS) if state else BUSY

    def healthz() -> Answer:
        cause = trouble()
        return Answer(
            HTTPStatus.SERVICE_UNAVAILABLE if cause else HTTPStatus.OK, f"{cause or 'ok'}\n".encode()
        )

    return {"/": home, "/metrics": scrape, "/healthz": healthz}
