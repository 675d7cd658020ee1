"""Reads a block of plain lines in one call, several times faster than row by row."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from edgewatch.ingest.recordings.layout import Layout
from edgewatch.ingest.recordings.states import States

HIDDEN = "\x01"  # stands in for a point that is not known to be the decimal mark, so that no number has it


class BlockReader:
    """It gives what reading row by row would, or nothing: that way has the rules and the error messages."""

    def __init__(self, layout: Layout, numbers: list[int], states: Mapping[int, States]) -> None:
        """The values of a row are those of the columns `numbers` and `states`, from left to right."""
        self._layout = layout
        self._states = {k: {"": np.nan, "nan": np.nan} | words for k, words in states.items()}
        self._order = np.argsort([*numbers, *states])
        numeric = set(numbers)
        self._numbers: list[str] = []
        fields: list[tuple[str, type, tuple[int, ...]]] = []
        for is_numeric, run in groupby(range(len(layout.header)), numeric.__contains__):
            names = [str(k) for k in run]
            self._numbers += names[:is_numeric]
            fields += [(names[0], float, (len(names),))] if is_numeric else [(k, object, ()) for k in names]
        self._record = np.dtype(fields)
        self._telling = [str(k) for k in {layout.anchor, *layout.time} - numeric]
        # Quotes that open a cell and close on their line. NumPy and `csv` differ on others, and on padding.
        self._quoted = re.compile(rf'[^"]*+(?:(?<![^"{re.escape(layout.separator)}])"[^"]*+"[^"]*+)*+')

    def read(self, lines: list[str]) -> tuple[list[str], NDArray[np.float64]] | None:
        """The text of each line's time, and its values. None if any line is more than numbers and gaps."""
        layout = self._layout
        if not all(line.lstrip('"-')[:1].isdigit() for line in lines):
            return None
        if not all(self._quoted.fullmatch(line) for line in lines if '"' in line):
            return None
        if layout.separator == " " and any("  " in line for line in lines):
            return None
        swaps = {".": [], ",": [(".", HIDDEN), (",", ".")], None: [(".", HIDDEN)]}[layout.mark]
        separator = _replace(layout.separator, swaps)
        records = self._load([_replace(line, swaps) for line in lines] if swaps else lines, separator)
        if records is None or len(records) != len(lines):
            return None
        try:
            coded = [[[states[c.lower()]] for c in records[str(k)]] for k, states in self._states.items()]
        except KeyError:
            return None
        values = np.hstack([*(records[name] for name in self._numbers), *coded])
        values = values.take(self._order, axis=1) if coded else values
        if np.isinf(values).any() or not all(
            cell[:1].isdigit() for k in self._telling for cell in records[k]
        ):
            return None
        parts = [[cell.strip() for cell in records[str(k)]] for k in layout.time] or [[""] * len(lines)]
        times = list(map(" ".join, zip(*parts, strict=True)))
        back = [(new, old) for old, new in reversed(swaps)]
        return [_replace(time, back) for time in times] if swaps else times, values

    def _load(self, lines: list[str], separator: str) -> NDArray[np.void] | None:
        """Try the lines as they are, and then with their empty cells filled."""
        gaps = [(separator + after, f"{separator}nan{after}") for after in (separator, separator, "\n")]
        filled = (_replace(line, gaps) for line in lines)
        for attempt in [lines] if separator == " " else [lines, filled]:  # spaces cannot mark an empty cell
            try:
                return np.loadtxt(attempt, self._record, None, separator, quotechar='"', ndmin=1)
            except ValueError:
                continue
        return None


def _replace(text: str, swaps: list[tuple[str, str]]) -> str:
    for old, new in swaps:
        text = text.replace(old, new)
    return text
