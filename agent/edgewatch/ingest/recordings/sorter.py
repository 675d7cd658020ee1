"""Puts rows in the order of their times."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from edgewatch.errors import EdgewatchError


class Sorter:
    """Sorts (time, key, value) by time in a temporary file, so memory stays flat. Ties keep their order."""

    def __init__(self, reading: Callable[[], float | None]) -> None:
        self._reading = reading
        self._total = self._given = 0

    def progress(self) -> float:
        """Reading the rows counts for a fifth, and taking them in order for the rest."""
        return (1 + 4 * self._given / self._total) / 5 if self._total else (self._reading() or 0.0) / 5

    def sort(self, items: Iterable[tuple[float, Any, Any]]) -> Iterator[tuple[float, Any, Any]]:
        import sqlite3

        try:
            with closing(sqlite3.connect("")) as database:
                database.execute("CREATE TABLE items (time, key, value)")
                self._total = database.executemany("INSERT INTO items VALUES (?, ?, ?)", items).rowcount
                for item in database.execute("SELECT * FROM items ORDER BY time, rowid"):
                    self._given += 1
                    yield item
        except sqlite3.OperationalError as error:
            raise EdgewatchError(f"cannot sort the rows: {error}; set TMPDIR to a folder with room") from None
