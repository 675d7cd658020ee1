"""Opens files as sources of text: plain or compressed files, the files of an archive, and sheets."""

from __future__ import annotations

import gzip
import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, Any
from zipfile import ZipFile

from charset_normalizer import from_bytes

from edgewatch.errors import InputError
from edgewatch.ingest.recordings import sheets
from edgewatch.ingest.recordings.source import DAMAGE, NoTable, Source, damaged, log

GZIP, ZIP, PARQUET, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"  # how they begin
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}  # of xlsx, xlsb and ods
HEAD_BYTES = 2**16  # from which the encoding is told
LOOKAHEAD_BYTES = 2**20  # of a pipe's lines that were read ahead stay in memory; more go to a temporary file
MAX_FILES = 500  # are open at once, and a process may usually have 1,024
MAX_DEPTH = 3  # of archives within archives
MAX_WORKBOOK = 2**29  # bytes once unpacked; a sheet is held in memory, and takes about as much there
# A header's few letters fit many code pages, so one of the usual encodings is taken if it fits.
USUAL = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
RARER = ["cp1251", "cp932", "gb18030"]


class Files(ExitStack):
    """Keeps what it opens open until the `with` block ends. `encoding` is that of text files, if given."""

    def __init__(self, encoding: str | None) -> None:
        super().__init__()
        self._encoding, self._count = encoding, 0
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding {encoding!r} is not known; give one like cp1250") from None

    def open(self, path: str | Path) -> list[Source]:
        """The sources in a file, or in standard input for `-`."""
        piped = str(path) == "-"
        name = "standard input" if piped else str(path)
        try:
            where = sys.stdin.fileno() if piped else path
            file = self.enter_context(open(where, "rb", closefd=not piped))  # noqa: SIM115
        except OSError as error:
            raise InputError(f"{name}: {error.strerror or error}; give the path of a recording") from None
        return list(self._unpack(name, file, file, 0))

    def _unpack(self, name: str, file: Any, stored: IO[bytes], depth: int) -> Iterator[Source]:
        """`file` is a buffered reader of bytes, which come from `stored`."""
        if depth > MAX_DEPTH:
            raise InputError(f"{name}: it is packed more than {MAX_DEPTH} times over; unpack it first")
        try:
            head = file.read(HEAD_BYTES) if stored.seekable() else file.peek(HEAD_BYTES)
            if stored.seekable():
                file.seek(0)
            if head.startswith(GZIP):
                yield from self._unpack(name, gzip.GzipFile(fileobj=file), stored, depth + 1)
            elif head.startswith((ZIP, PARQUET, OLD_EXCEL)):
                whole = file if file is stored and stored.seekable() else self._copy(file)
                yield from self._container(name, head, whole, depth)
            else:
                yield self._text(name, head, file, stored)
        except (*DAMAGE, RuntimeError) as error:  # the last is zipfile's for a password or an unknown method
            raise damaged(name, error) from None

    def _container(self, name: str, head: bytes, file: IO[bytes], depth: int) -> Iterator[Source]:
        if head.startswith(PARQUET):
            yield self._table(name, sheets.parquet(name, file))
            return
        if head.startswith(ZIP):
            archive = ZipFile(file)
            if WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                yield from self._members(name, archive, file, depth)
                return
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK:
                raise InputError(f"{name}: it unpacks to over {MAX_WORKBOOK >> 20} MiB; save it as CSV")
        for sheet, chunks in sheets.workbook(name, file):
            yield self._table(sheet, chunks)

    def _members(self, name: str, archive: ZipFile, stored: IO[bytes], depth: int) -> Iterator[Source]:
        for member in sorted(archive.namelist()):
            if not (member.endswith("/") or PurePosixPath(member).name.startswith(".")):
                try:
                    yield from self._unpack(f"{name}/{member}", archive.open(member), stored, depth + 1)
                except NoTable as error:
                    log.warning("skipped %s", error)

    def _text(self, name: str, head: bytes, file: Any, stored: IO[bytes]) -> Source:
        if (
            b'"tst"' in head
        ):  # a capture is UTF-8, but for the payloads that `mosquitto_sub` prints as they are
            text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape")
        else:
            text = io.TextIOWrapper(file, self._encoding or _encoding(name, head), "replace")
        if stored.seekable():
            return self._counted(Source(name, text, stored))
        seen = SpooledTemporaryFile(LOOKAHEAD_BYTES, "w+", encoding="utf-8", errors="surrogateescape")  # noqa: SIM115
        return self._counted(Source(name, text, stored, self.enter_context(seen)))

    def _table(self, name: str, chunks: Iterator[bytes]) -> Source:
        file = self.enter_context(TemporaryFile())  # noqa: SIM115
        file.writelines(chunks)
        file.flush()
        return self._counted(Source(name, io.TextIOWrapper(file, "utf-8", "replace"), file, separator=","))

    def _copy(self, file: IO[bytes]) -> IO[bytes]:
        copy = self.enter_context(TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        return copy

    def _counted(self, source: Source) -> Source:
        self._count += 1
        if self._count > MAX_FILES:
            raise source.error(f"more than {MAX_FILES} files and sheets are given; join some of them first")
        return source


def _encoding(name: str, head: bytes) -> str:
    # The head may end within a character, and a wide table's within its first line.
    end = head.rfind(b"\n") + 1 or max(map(head.rfind, b",;\t| ")) + 1
    whole = head[: end & ~1] or head  # an even length suits UTF-16 too
    fitting = from_bytes(whole, steps=1, cp_isolation=USUAL + RARER, preemptive_behaviour=False)
    found = [encoding for match in fitting for encoding in match.could_be_from_charset]
    if not (encoding := next((each for each in USUAL + found if each in found), None)):
        raise NoTable(f"{name}: it is not text, Excel, Parquet, gzip or zip; if it is text, give --encoding")
    if not encoding.startswith("utf"):
        log.warning("%s: read as %s; if names look wrong, give --encoding", name, encoding)
    return "utf-8-sig" if encoding == "utf_8" else encoding
