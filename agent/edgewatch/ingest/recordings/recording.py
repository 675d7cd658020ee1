"""The three kinds of recording. Each can be iterated once, oldest first, and that may raise InputError."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass

from edgewatch.ingest.columns import Floats
from edgewatch.ingest.message import Description, Kind, Message, Reading

Progress = Callable[[], float | None]  # the share that has been read; None for a pipe


@dataclass
class Table:
    """Rows of (time, values), with the values in the order of `names` and NaN for a gap."""

    names: list[str]
    kinds: Mapping[str, Kind]  # of the sensors whose cells show one
    descriptions: MutableMapping[str, Description]
    rows: Iterator[tuple[float, Floats]]
    progress: Progress

    def __iter__(self) -> Iterator[tuple[float, Floats]]:
        return self.rows

    def readings(self) -> Iterator[tuple[float, Reading]]:
        for time, values in self.rows:
            for name, value in zip(self.names, values.tolist(), strict=True):
                if value == value:
                    yield time, Reading(name, value, self.kinds.get(name))


@dataclass
class Readings:
    """Rows of (time, reading). `descriptions` is complete once the first has come."""

    descriptions: MutableMapping[str, Description]
    rows: Iterator[tuple[float, Reading]]
    progress: Progress

    def __iter__(self) -> Iterator[tuple[float, Reading]]:
        return self.rows

    def readings(self) -> Iterator[tuple[float, Reading]]:
        return self.rows


@dataclass
class Capture:
    messages: Iterator[Message]
    progress: Progress

    def __iter__(self) -> Iterator[Message]:
        return self.messages


Recording = Table | Readings | Capture
