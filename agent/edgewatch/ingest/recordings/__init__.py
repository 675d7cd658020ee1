"""Recordings: tables, long tables and captures, all streamed."""

from __future__ import annotations

import base64
import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from edgewatch.ingest.message import Message, Reading


@dataclass
class Table:
    names: list[str]
    rows: Iterator[tuple[float, NDArray[np.float64]]]

    def __iter__(self) -> Iterator[tuple[float, NDArray[np.float64]]]:
        return self.rows

    def progress(self) -> float | None:
        return None


@dataclass
class Readings:
    rows: Iterator[tuple[float, Reading]]

    def __iter__(self) -> Iterator[tuple[float, Reading]]:
        return self.rows

    def progress(self) -> float | None:
        return None


@dataclass
class Capture:
    rows: Iterator[Message]

    def __iter__(self) -> Iterator[Message]:
        return self.rows

    def progress(self) -> float | None:
        return None


Recording = Table | Readings | Capture


def _time(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        moment = datetime.fromisoformat(text.replace("Z+", "+"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _message(line: str) -> Message:
    r = orjson.loads(line)
    payload = base64.b64decode(r["payload_base64"]) if "payload_base64" in r else r["payload"].encode()
    return Message(_time(r["tst"]), r["topic"], payload, bool(r.get("retain")))


@contextmanager
def open_recording(path: str | Path, *, day_first: bool | None = None) -> Iterator[Recording]:
    with sys.stdin if str(path) == "-" else Path(path).open() as file:
        first = next(file)
        if first.startswith("{"):
            yield Capture(map(_message, chain([first], file)))
        else:
            rows = csv.reader(chain([first], file), delimiter=";" if ";" in first else ",")
            names = next(rows)[1:]
            yield Table(names, ((_time(r[0]), np.array([float(c or "nan") for c in r[1:]])) for r in rows))


def read_matrix(path: str | Path) -> tuple[list[str], NDArray[np.float64]]:
    with open_recording(path) as table:
        assert isinstance(table, Table)
        return table.names, np.array([values for _, values in table])


def capture_line(message: Message) -> bytes:
    time = datetime.fromtimestamp(message.time, UTC).isoformat()
    payload = base64.b64encode(message.payload).decode()
    record = {"tst": time, "topic": message.topic, "retain": int(message.retain), "payload_base64": payload}
    return orjson.dumps(record) + b"\n"
