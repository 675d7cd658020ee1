"""Writing for people, in a terminal that users' text must not control."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from itertools import cycle
from pathlib import Path
from typing import Self

from edgewatch.errors import InputError

BAR_WIDTH = 30  # characters
REDRAW = 0.2  # seconds


def printable(text: str) -> str:
    """The text on one line, with control characters spelt out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def tell(text: str) -> None:
    """Say one line on standard error."""
    print(printable(text), file=sys.stderr)


def check_output(flag: str, path: Path, sources: Iterable[str]) -> None:
    """Refuse a file to write before the work starts, if that would fail or destroy the input."""
    if path.exists() and any(Path(source).exists() and path.samefile(source) for source in sources):
        raise InputError(f"{flag} {path} is the recording itself; choose another name")
    if (
        path.is_dir()
        or not path.parent.is_dir()
        or not os.access(path if path.exists() else path.parent, os.W_OK)
    ):
        raise InputError(f"{flag} {path} cannot be written; choose a file in a writable folder")


class Progress:
    """A bar on standard error, if that is a terminal. A thread draws it, so the work pays nothing for it."""

    def __init__(self, share: Callable[[], float | None]) -> None:
        self._share, self._shown = share, sys.stderr.isatty()
        self._done, self._lock = threading.Event(), threading.Lock()
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def __enter__(self) -> Self:
        if self._shown:
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._shown:
            self._painter.join()
        self._draw("")

    def print(self, line: str) -> None:
        """Write a line of output, clear of the bar."""
        with self._lock:
            self._draw("")
            print(line, flush=True)

    def _paint(self) -> None:
        for spinner in cycle("|/-\\"):
            share = self._share()
            bar = (
                spinner if share is None else f"[{'#' * round(share * BAR_WIDTH):-<{BAR_WIDTH}}] {share:4.0%}"
            )
            with self._lock:
                self._draw(bar)
            if self._done.wait(REDRAW):
                return

    def _draw(self, text: str) -> None:
        if self._shown:
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
