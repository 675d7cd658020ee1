"""The lines of a file or a pipe, which can be looked at ahead of reading them."""

from __future__ import annotations

import logging
import os
import zlib
from collections.abc import Iterator
from typing import IO
from zipfile import BadZipFile

from edgewatch.errors import InputError

MAX_LINE = 4 * 2**20  # characters; the largest payload allowed fits even if every byte is escaped
DAMAGE = EOFError, OSError, zlib.error, BadZipFile, UnicodeError  # what reading a damaged file raises

log = logging.getLogger(__name__)


class NoTable(InputError):
    """A file holds no table at all. Such a sheet, or such a file in an archive, is skipped."""


class Source:
    """`ahead()` starts at the first line as often as needed. `lines()` does so once, and keeps nothing.

    `stored` is the file on the disk that `text` comes from. A pipe needs `seen`, to keep what was read ahead.
    `separator` is given if it is known.
    """

    def __init__(
        self,
        name: str,
        text: IO[str],
        stored: IO[bytes],
        seen: IO[str] | None = None,
        separator: str | None = None,
    ) -> None:
        self.name, self.separator, self.is_pipe = name, separator, seen is not None
        self._text, self._stored, self._seen = text, stored, seen
        self._size = 0 if self.is_pipe else os.fstat(stored.fileno()).st_size
        self._fresh = self._read()
        self._warned: set[tuple[str, int | None]] = set()

    def ahead(self) -> Iterator[str]:
        return self._from_start(keep=True)

    def lines(self) -> Iterator[str]:
        return self._from_start(keep=False)

    def is_empty(self) -> bool:
        return all(line.isspace() for line in self.ahead())

    def progress(self) -> float | None:
        """The share that has been read; None for a pipe."""
        if self._stored.closed:
            return 1.0
        return min(os.lseek(self._stored.fileno(), 0, os.SEEK_CUR) / self._size, 1.0) if self._size else None

    def error(self, cause: str, line: int | None = None, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{self._place(line)}: {cause}")

    def warn(self, cause: str, line: int | None = None) -> None:
        """Each warning is given once, however often the file is read."""
        if (cause, line) not in self._warned:
            self._warned.add((cause, line))
            log.warning("%s: %s", self._place(line), cause)

    def _place(self, line: int | None) -> str:
        return self.name if line is None else f"{self.name}, line {line}"

    def _from_start(self, keep: bool) -> Iterator[str]:
        if self._seen is None:
            self._text.seek(0)
            yield from self._read()
            return
        self._seen.seek(0)
        yield from iter(self._seen.readline, "")
        for line in self._fresh:
            if keep:
                self._seen.write(line)
            yield line

    def _read(self) -> Iterator[str]:
        number, readline = 0, self._text.readline
        try:
            while line := readline(MAX_LINE):
                number += 1
                if len(line) == MAX_LINE:
                    self.warn(f"skipped, as it has more than {MAX_LINE:,} characters", number)
                    while line and not line.endswith("\n"):
                        line = readline(MAX_LINE)
                    line = "\n"
                yield line
        except DAMAGE as error:
            raise damaged(self.name, error) from None


def damaged(name: str, error: BaseException) -> InputError:
    cause = " ".join(str(error).split())[:200]
    return InputError(f"{name}: it cannot be read ({cause}); export or download it again")


def quote(text: str) -> str:
    """A user's text, short and harmless enough for a one-line message."""
    text = text.strip()
    return repr(text if len(text) <= 40 else text[:39] + "…")
