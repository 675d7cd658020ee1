"""Columns of a few words, such as Duty and Standby, as numbered states."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

from edgewatch.ingest.payloads.rules import any_of, spell
from edgewatch.ingest.recordings.cells import is_gap, read_cell
from edgewatch.ingest.recordings.layout import NOTES, Layout

MOST_STATES = 6  # more are names, notes or the days of the week
BLOCK_CELLS = 2**14  # counted at once

_WORD = re.compile(r"[^\W\d_][\w /-]{0,23}")
# These say something of another column, and nothing of the plant.
_ABOUT = re.compile(
    "/"
    + any_of(
        f"*_(?:{NOTES}|quality|validity|flags?|units?|uom|einheit|estimated?|(?:week_)?day|month|zone)_*"
    )
    + "/"
)

States = dict[str, float]  # by the word in lower case


def find_states(layouts: Iterable[Layout]) -> dict[str, States]:
    """The states of each title that has some. All the tables are read to their ends, to number them alike."""
    counts = defaultdict[str, Counter[str]](Counter)
    for layout in layouts:
        columns = {k: counts[layout.header[k]] for k in _candidates(layout)}
        rows = filter(layout.is_timed, layout.survey(max(columns, default=0)))
        while columns and (block := list(islice(rows, 1 + BLOCK_CELLS // len(layout.header)))):
            for k, words in list(columns.items()):
                words.update([row[k].strip().lower() for row in block if k < len(row)])
                if len(words) > 4 * MOST_STATES:  # with room for the ways to write a gap
                    del columns[k]
    return {title: states for title, words in counts.items() if (states := _number(words))}


def _candidates(layout: Layout) -> list[int]:
    def is_switch(k: int) -> bool:
        return bool(cells := layout.column(k)) and not any(type(read_cell(c, ".")) is float for c in cells)

    worded = [k for k in layout.text if not _ABOUT.fullmatch(spell(layout.header[k]))]
    return worded + [k for k in layout.numeric if is_switch(k)]


def _number(counts: Counter[str]) -> States:
    """Words like on and off keep their 1 and 0. Others are numbered in the order of the alphabet."""
    words = sorted(word for word in counts if not is_gap(word))
    known = {word: read_cell(word, ".") for word in words}
    if all(type(value) is bool for value in known.values()):
        return {word: float(value or 0) for word, value in known.items()}
    recurring = sum(counts[word] > 1 for word in words)
    if recurring < 2 or len(words) > MOST_STATES or not all(map(_WORD.fullmatch, words)):
        return {}
    return {word: float(k) for k, word in enumerate(words)}
