"""Numbers as spreadsheets save them."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

from edgewatch.ingest.payloads.values import GAPS, read_text, unit_in_value

VOTES = 200  # numbers that decide the decimal mark; enough to outvote a few mistyped ones
LIKE_SIZE = 1.5  # the largest reading in a list over its smallest

# What spreadsheets and historians write for a missing value, beyond what devices do.
_GAP = re.compile(
    r"#.*|\[-?\d+\].*|\\n|nat|missing|no ?data|bad(?: .*)?|i/o timeout|comm fail|offline|[-–—.*]+"
)
_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_SPACED = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}(?![\d.,eE]).*")  # a fraction, or thousands
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})+")
_MARK = re.compile(r"[-+−]?[\d.,]*([.,])\d+[^.,]*")


def is_gap(cell: str) -> bool:
    cell = cell.strip().lower()
    return cell in GAPS or (not cell[0].isdigit() and bool(_GAP.fullmatch(cell)))


def is_number(cell: str) -> bool:
    return type(read_cell(cell, ".")) is float


def read_cell(cell: str, mark: str | None) -> float | bool | None:
    """The number or state in a cell, if any. `mark` is the file's decimal mark, which settles 1,234."""
    if mark != "," or "." not in cell:
        try:
            number = float(cell.replace(",", ".") if mark == "," else cell)
            return number if math.isfinite(number) else None
        except ValueError:
            pass
    cell = _plain(cell)
    if grouped := _THOUSANDS.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    elif mark and (either := _EITHER.fullmatch(cell)):
        cell = cell.replace(",", ".") if either[1] == mark else cell.replace(either[1], "")
    return read_text(cell)


def unit_in_cell(cell: str) -> str | None:
    """The unit that follows a cell's number."""
    if cell[-1:].isdecimal() and cell[-2:-1] != "m":  # as most cells do, but not 5 m3
        return None
    return unit_in_value(cell) or unit_in_value(_plain(cell))


def is_list(cell: str) -> bool:
    """Whether a cell that could be a number with thousands looks like three or more readings of one size."""
    if not _THOUSANDS.fullmatch(cell):
        return False
    parts = [abs(int(part)) for part in re.split("[.,]", cell.replace("−", "-"))]
    return len(parts) > 2 and max(parts) <= LIKE_SIZE * min(parts)


def is_ambiguous(cell: str) -> bool:
    return bool(_EITHER.fullmatch(_plain(cell)))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the unambiguous numbers use; None if there are none."""
    plain = (
        cell for cell in map(_plain, cells) if not (_EITHER.fullmatch(cell) or _THOUSANDS.fullmatch(cell))
    )
    marks = list(
        islice((found[1] for cell in plain if (found := _MARK.fullmatch(cell)) and is_number(cell)), VOTES)
    )
    return max(".,", key=marks.count) if marks else None


def _plain(cell: str) -> str:
    """Without wide digits, spaces between thousands and the accountants' ways of writing a minus."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    if negative := _NEGATIVE.fullmatch(cell):
        cell = "-" + (negative[1] or negative[2])
    return _SPACED.sub("", cell)
