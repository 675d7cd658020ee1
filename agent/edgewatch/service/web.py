"""A small HTTP server: one thread, a bounded number of clients, and a time limit for each."""

from __future__ import annotations

import asyncio
import socket
import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from edgewatch.errors import EdgewatchError
from edgewatch.publish.topics import encode
from edgewatch.service import wire
from edgewatch.service.hosts import Hosts, is_loopback

MAX_CLIENTS = 64  # a further one takes the place of the oldest, so idle ones cannot lock anyone out
TIME_LIMIT = 20.0  # seconds for a client to ask and to take the answer
MAX_REQUEST = 16 << 10  # bytes of request line and headers
PIECE = 32 << 10  # bytes written at a time, so that a slow client holds no copy of the answer
REUSE = 5  # an answer is reused for this many times as long as it took, which bounds the CPU that clients get
PLAIN = {"Content-Type": "text/plain; charset=utf-8"}
JSON = {"Content-Type": "application/json", "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
REQUESTS = "/request/"  # and a command

Submit = Callable[[str, bytes], Future[dict[str, Any]]]


class Answer(NamedTuple):
    status: HTTPStatus
    body: bytes
    headers: Mapping[str, str] = PLAIN


FOREIGN = Answer(
    HTTPStatus.FORBIDDEN,
    b"This host name is not the agent's. Use localhost, or add it to the setting hosts\n",
)


def _refusal(status: HTTPStatus, error: str) -> Answer:
    return Answer(status, encode({"status": "error", "error": error}), JSON)


def _parse(head: bytes) -> tuple[str, str, dict[str, str]]:
    """A request's method, its path, and its headers by their names in lower case."""
    first, *lines = head.decode("latin-1").split("\r\n")
    method, _, rest = first.partition(" ")
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return method, rest.partition(" ")[0].partition("?")[0], headers


class Server:
    """Serves `routes`, whose functions run on the server's thread, until it is closed.

    `submit` takes the command and body of a POST from the page. `names` are further ones for the Host header.
    """

    def __init__(
        self,
        address: str,
        routes: Mapping[str, Callable[[], Answer]],
        submit: Submit | None = None,
        names: Collection[str] = (),
    ) -> None:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname or "", parts.port
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, TypeError) as error:  # the latter for a host name that cannot be encoded
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise EdgewatchError(f"cannot listen on {address}: {cause}; choose another --listen") from None
        self.address = f"{address.rpartition(':')[0]}:{self._socket.getsockname()[1]}"  # port 0 is any
        bound = self._socket.getsockname()[0]
        self.hosts = Hosts(is_loopback(bound), names, host)
        self._routes, self._submit = routes, submit
        self._recent: dict[str, Answer] = {}
        self._clients: list[asyncio.WriteTransport] = []
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="http", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self) -> None:
        with self._runner:
            self._runner.run(self._listen())

    async def _listen(self) -> None:
        server = await asyncio.start_server(self._serve, sock=self._socket, limit=MAX_REQUEST)
        await self._closing.wait()
        server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = writer.transport
        client.set_write_buffer_limits(0)
        self._clients.append(client)
        if len(self._clients) > MAX_CLIENTS:
            self._clients.pop(0).abort()
        try:
            with suppress(OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
                async with asyncio.timeout(TIME_LIMIT):
                    method, path, asked = _parse(await reader.readuntil(b"\r\n\r\n"))
                    if not self.hosts.may_read(asked):
                        status, body, headers = FOREIGN
                    elif method == "POST" and path.startswith(REQUESTS):
                        status, body, headers = await self._act(path.removeprefix(REQUESTS), asked, reader)
                    else:
                        status, body, headers = self._answer(method, path)
                    fields = {**headers, "Content-Length": len(body), "Connection": "close"}
                    lines = [
                        f"HTTP/1.1 {status.value} {status.phrase}",
                        *(f"{k}: {v}" for k, v in fields.items()),
                    ]
                    writer.write("\r\n".join([*lines, "", ""]).encode())
                    for start in range(0, len(body) if method != "HEAD" else 0, PIECE):
                        writer.write(body[start : start + PIECE])
                        await writer.drain()
        finally:
            client.abort()
            with suppress(ValueError):
                self._clients.remove(client)

    async def _act(self, command: str, headers: Mapping[str, str], reader: asyncio.StreamReader) -> Answer:
        length = headers.get("content-length", "")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= wire.MAX_REQUEST):
            return _refusal(HTTPStatus.BAD_REQUEST, f"a request has at most {wire.MAX_REQUEST} bytes")
        payload = await reader.readexactly(int(length))
        if not (self._submit and self.hosts.may_act(headers)):
            return _refusal(HTTPStatus.FORBIDDEN, "only the agent's own page on a loopback address may ask")
        response = await asyncio.wrap_future(self._submit(command, payload))
        self._recent.clear()
        status = HTTPStatus.OK if response["status"] == "ok" else HTTPStatus.BAD_REQUEST
        return Answer(status, encode(response), JSON)

    def _answer(self, method: str, path: str) -> Answer:
        if path not in self._routes:
            return Answer(HTTPStatus.NOT_FOUND, f"Try {', '.join(self._routes)}\n".encode())
        if method not in ("GET", "HEAD"):
            return Answer(HTTPStatus.METHOD_NOT_ALLOWED, b"Read-only\n", {**PLAIN, "Allow": "GET, HEAD"})
        if path not in self._recent:
            started = time.thread_time()
            self._recent[path] = self._routes[path]()
            self._loop.call_later(REUSE * (time.thread_time() - started), self._recent.pop, path, None)
        return self._recent[path]
