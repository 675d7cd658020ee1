"""Finds the table in a delimited file: its separator, its header and what each column holds."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise
from math import inf

from edgewatch.ingest.payloads.rules import any_of, spell
from edgewatch.ingest.payloads.units import as_unit, known_unit
from edgewatch.ingest.payloads.values import EARLIEST_STAMP
from edgewatch.ingest.payloads.vocabulary import IDENTIFIER, NAMES
from edgewatch.ingest.recordings import dates
from edgewatch.ingest.recordings.cells import (
    decimal_mark,
    is_ambiguous,
    is_gap,
    is_list,
    is_number,
    read_cell,
)
from edgewatch.ingest.recordings.source import NoTable, Source, quote

HEAD_LINES = 100  # looked at to find the layout; titles and notes may fill half of them
SAMPLE_ROWS = 24  # of the head that show what a column holds; more would only slow wide tables down
SAMPLE_TIMES = 4  # different times among the first rows, so that each sensor of a long table recurs in them
SAMPLE_CELLS = 2**18  # in the first rows at most: three readings of 10,000 sensors, in eight columns
BLOCK = 256, 2**17  # lines and characters read at once: enough to spread the cost of a call
SEPARATORS = "\t;|, "  # rarest first, since a decimal comma or a date's space may stand inside a cell
CODE_DIGITS = 12  # a whole number of this length that recurs is a meter's or a device's code
COUNTED_ROWS = 20  # in which a column counts up by one, to show that it numbers them whatever its title
NOTES = "notes?|comments?|remarks?|messages?|description|bemerkung|kommentar"  # titles

Row = list[str]

TIME_NAME = re.compile(
    "/_?"
    + any_of(
        "time time_stamp date_time date ts tst epoch unix unix_time unix_timestamp last_changed last_updated"
        " date/time seconds elapsed zeit zeitstempel datum tijd fecha temps"
    )
    + r"(?:_(?:utc|gmt|local|iso|unix|epoch|[mun]?s|sec|seconds|min|h|hours))*/"
)
_NUMBERING = re.compile(
    "/"
    + any_of("*_(?:id|no|nr|number|index|idx) row record rec seq sequence entry sample scan unnamed_0")
    + "/+"
)
_ZONE = re.compile("/" + any_of("tz tz_cd time_zone zeitzone utc_offset") + "/")
_CALENDAR = re.compile(
    "/" + any_of("year month day week_day day_of_(?:week|year) hour minute millitm milliseconds?") + "/"
)
_FREE_TEXT = re.compile("/" + any_of(f"*_(?:{NOTES}|status)") + "/")
_FIGURES = re.compile(r'[" ]*\d[\d\WTZ]*')
_NOT_DATA = re.compile(
    r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|```"
    r"|(?:grand |sub)?(?:totals?|sum|summe|gesamt|average|avg|mean|min|max|minimum|maximum)\W*$)",
    re.IGNORECASE,
)


class Layout:
    """`header` names every column, and `sample` has the first rows of data.

    `time` lists the columns that give the time: none, one, or a date and a time of day. `numeric` and `text`
    list the other named columns; one that starts empty counts as numeric, and a long code as text.
    `numbering` lists those of `numeric` that only number the rows, their dates or their device.
    """

    def __init__(self, source: Source, comma: bool | None = None) -> None:
        self.source = source
        if source.is_empty():
            raise source.error("it is empty; export or record it again", kind=NoTable)
        lines = list(islice(source.ahead(), HEAD_LINES))
        self.separator = source.separator or _separator(lines)
        head = [(line, row) for line, row in self._parse(lines) if any(map(str.strip, row))]
        self.anchor, is_data = _anchor([row for _, row in head])
        self._is_data = is_data
        header, start = _find_header([row for _, row in head], is_data)
        if start is None:
            raise source.error(
                "no rows of numbers found; give a table with a header and one row a sample", kind=NoTable
            )
        self._start, first = head[start]
        self.header_line, self._titles = head[header] if header is not None else (self._start, [])
        self.header = [cell.strip() for cell in self._titles] or [
            f"column {k + 1}" for k in range(len(first))
        ]
        self.header[0] = self.header[0].lstrip("# ")
        most = max(SAMPLE_ROWS, SAMPLE_CELLS // len(self.header))
        self.sample = [row for _, row in head[start:] if is_data(row)][:most]
        self._subtitles = [row for _, row in head[header + 1 : start]] if header is not None else []
        self._cells: dict[int, list[str]] = {}
        timely = {k for k in range(len(self.header)) if self._is_time(k)}
        if any(dates.is_date(self.column(k)[0]) for k in timely):
            timely -= {
                k for k in timely if self._is_code(k) and not TIME_NAME.fullmatch(spell(self.header[k]))
            }
        self.time = self._time_columns(sorted(timely))
        self._check_own_times(timely)
        if self.time and len(lines) == HEAD_LINES:
            self._extend_sample(most)
        self.numeric: list[int] = []
        self.text: list[int] = []
        for k, name in enumerate(self.header):
            cells = self.column(k)[:SAMPLE_ROWS]
            index = k == 0 and not name  # as pandas and R write it
            if not (k in timely or k in self.time or index) and (name or cells):
                self.header[k] = name or f"column {k + 1}"
                (self.text if self._is_text(k) else self.numeric).append(k)
        self.numbering = [k for k in self.numeric if self._is_numbering(k)] if len(self.numeric) > 1 else []
        self._free = {k for k in self.numeric if _FREE_TEXT.fullmatch(spell(self.header[k]))}
        uses = Counter(self.header[k] for k in self.numeric + self.text)
        for k in self.numeric + self.text:
            if uses[self.header[k]] > 1:
                self.header[k] += f" (column {k + 1})"
        self.mark = self._decimal_mark() if comma is None else ".,"[comma]

    def column(self, k: int) -> list[str]:
        """The first cells of a column that are not gaps."""
        if k not in self._cells:
            self._cells[k] = [row[k].strip() for row in self.sample if k < len(row) and not is_gap(row[k])]
        return self._cells[k]

    def units(self) -> dict[int, str]:
        """The units that a row under the header gives to numeric columns."""
        for row in self._subtitles:
            cells = {k: cell for k in self.numeric if k < len(row) and (cell := row[k].strip("[]() "))}
            if 2 * sum(known_unit(cell) is not None for cell in cells.values()) >= len(cells) > 0:
                return {k: unit for k, cell in cells.items() if (unit := as_unit(cell))}
        return {}

    def read(self, line: int, k: int, cell: str) -> float | bool | None:
        """The number or state in a cell of column `k`. The file's first fraction may yet settle the mark."""
        if k in self._free and cell.count(",") > 1:
            return None
        if self.mark is None and ("." in cell or "," in cell):
            if self._is_doubtful(k, cell):
                raise self.source.error(
                    f"{quote(cell)} could be a fraction or have thousands, and no other number settles it;"
                    " give --decimal-point or --decimal-comma",
                    line,
                )
            self.mark = "." if is_ambiguous(cell) else decimal_mark([cell])
        return read_cell(cell, self.mark)

    def rows(self, ahead: bool = False, headers: bool = False) -> Iterator[tuple[int, Row]]:
        """Each row of data with its line number, without empty rows, notes and totals.

        A repetition of the header is left out too, unless `headers` asks for it and for InfluxDB's `#group`.
        """
        return self._data(
            self._parse(self._body(self.source.ahead() if ahead else self.source.lines())), headers
        )

    def survey(self, last: int) -> Iterator[Row]:
        """A quick look at all the lines of data, up to column `last`. Of a pipe, only the first rows."""
        if self.source.is_pipe:
            yield from self.sample
            return
        separator, last = self.separator, max(last, self.anchor)
        for line in islice(self.source.ahead(), self._start - 1, None):
            row = line.split(separator, last + 1)[: last + 1]
            if separator == " " or ('"' in line and '"' in "".join(row)):
                with suppress(csv.Error):  # reading the row will report it
                    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            yield row

    def is_timed(self, row: Row) -> bool:
        """Whether a row has a time, or without times a number, where the rows of data do."""
        return len(row) > self.anchor and (bool(_FIGURES.fullmatch(row[self.anchor])) or self._is_data(row))

    def blocks(self) -> Iterator[tuple[int, list[str], Iterator[tuple[int, Row]]]]:
        """The data in blocks: the first line's number, the lines, and their rows as `rows` gives them.

        The rows are parsed only on demand. A pipe gives a line a block, so that none waits for the next.
        """
        numbered = islice(enumerate(self._body(self.source.lines()), 1), self._start - 1, None)
        rest = (line for _, line in numbered)
        for first, line in numbered:
            lines, room = [line], 0 if self.source.is_pipe else BLOCK[1]
            while len(lines) < BLOCK[0] and (room := room - len(line)) > 0 and (line := next(rest, "")):
                lines.append(line)
            yield first, lines, self._data(self._parse(chain(lines, rest), first, len(lines)))

    def _extend_sample(self, most: int) -> None:
        """Read on if the first rows share a few times, as those of a long table of many sensors do."""
        times = {time_text(row, self.time) for row in self.sample}
        if len(times) >= SAMPLE_TIMES or len(self.sample) >= most:
            return
        rows = (row for _, row in self.rows(ahead=True) if self._is_data(row))
        for row in islice(rows, len(self.sample), most):
            self.sample.append(row)
            times.add(time_text(row, self.time))
            if len(times) == SAMPLE_TIMES:
                break
        self._cells.clear()

    def _body(self, lines: Iterator[str]) -> Iterator[str]:
        """The lines without the text after the table. Other text is passed on when a row of data follows."""
        yield from islice(lines, self._start)
        separator, anchor, held, number = self.separator, self.anchor, list[str](), self._start
        for line in lines:
            number += 1
            cells = line.split(separator, anchor + 1)
            usual = len(cells) > anchor and _FIGURES.fullmatch(cells[anchor])
            if (
                usual
                or len(held) > HEAD_LINES
                or any(self.is_timed(row) for _, row in self._parse([line], number))
            ):
                if held:
                    yield from held
                    held.clear()
                yield line
            else:
                held.append(line)
        for first, row in islice(self._data(self._parse(held, number + 1 - len(held))), 1):
            self.source.warn(f"left out the text after the table, from {quote(' '.join(row))}", first)

    def _data(self, rows: Iterable[tuple[int, Row]], headers: bool = False) -> Iterator[tuple[int, Row]]:
        anchor = self.anchor
        for line, row in rows:
            if headers and row[:1] == ["#group"]:
                yield line, row
            if line < self._start:
                continue
            usual = len(row) > anchor and row[anchor][:1].isdigit() and row[0][:1].isdigit()
            if usual or not (self._is_furniture(row) or (self._is_header(row) and not headers)):
                yield line, row

    def _is_header(self, row: Row) -> bool:
        return [row[0].lstrip("\ufeff"), *row[1:]] == self._titles

    def _is_furniture(self, row: Row) -> bool:
        if not "".join(row).strip():
            return True
        if any(cell[:1].isdigit() for k in self.time[:1] for cell in row[k : k + 1]):
            return False
        return any(_NOT_DATA.match(cell) for cell in (row[0], *row[self.anchor : self.anchor + 1]))

    def _parse(self, lines: Iterable[str], first: int = 1, count: float = inf) -> Iterator[tuple[int, Row]]:
        """The rows that begin in the first `count` lines, numbered from `first`."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        line = first
        try:
            for row in reader:
                yield line, row
                if reader.line_num >= count:
                    return
                line = first + reader.line_num
        except csv.Error:
            raise self.source.error("a cell never ends; look for a quote that is not closed", line) from None

    def _decimal_mark(self) -> str | None:
        """What the numbers show, however far down. Failing that, semicolons imply a decimal comma."""
        cells = [cell for k in self.numeric for cell in self.column(k)]
        if mark := decimal_mark(cells):
            return mark
        marks = {".", ","}.intersection("".join(cells))
        if self.separator == ";" and marks == {","}:
            return ","
        if not any(self._is_doubtful(k, cell) for k in self.numeric for cell in self.column(k)):
            return "." if "." in marks else None
        rows = ([row[k] for k in self.numeric if k < len(row)] for _, row in self.rows(ahead=True))
        return next(filter(None, map(decimal_mark, rows)), None)

    def _is_doubtful(self, k: int, cell: str) -> bool:
        """1,234 always is. 1.234 is between semicolons, or where its column also has the likes of 987."""
        if "," in cell or self.separator == ";":
            return is_ambiguous(cell)
        if self.separator == "," or not re.fullmatch(r"-?[1-9]\.\d{3}", cell.strip()):
            return False
        return any(re.fullmatch(r"-?\d{3}", other) for other in self.column(k))

    def _is_text(self, k: int) -> bool:
        cells = self.column(k)
        if _most(cells[:SAMPLE_ROWS], lambda cell: read_cell(cell, ".") is None):
            return True
        return bool(cells) and (self._is_code(k) or all(map(is_list, cells)))

    def _is_code(self, k: int) -> bool:
        cells = self.column(k)
        return all(len(c) >= CODE_DIGITS and c.isdecimal() for c in cells) and 2 * len(set(cells)) <= len(
            cells
        )

    def _is_numbering(self, k: int) -> bool:
        cells = self.column(k)
        if len(cells) < max(2, len(self.sample)) or not all(c.isdecimal() and len(c) < 20 for c in cells):
            return False
        title = spell(self.header[k])
        if _CALENDAR.fullmatch(title) and self.time:  # by itself, Day is a meter's tariff
            return title != "/day/" or "/month/" in map(spell, self.header)
        if NAMES.judge(title) == IDENTIFIER and len(set(cells)) == 1:
            return True
        if _NUMBERING.fullmatch(title):  # rows may be missing, or in another order
            return len(set(cells)) == len(cells)
        return len(cells) >= COUNTED_ROWS and {int(b) - int(a) for a, b in pairwise(cells)} in ({1}, {-1})

    def _is_time(self, k: int) -> bool:
        named = TIME_NAME.fullmatch(spell(self.header[k])) or (k == 0 and self.header[k] == "t")
        cells = self.column(k)[:SAMPLE_ROWS]
        if _most(cells, dates.is_date) or _most(cells, dates.is_time_of_day):
            return True
        long_enough = all(len(cell) > 8 for cell in cells) or not k  # a count may have eight digits too
        if (
            cells
            and long_enough
            and all(dates.is_compact(c) and dates.is_date(f"{c[:8]} 00:00") for c in cells)
        ):
            return True
        if named or k:
            return bool(named) and _most(cells, is_number)
        counts = [read_cell(cell, ".") or 0 for cell in cells]
        return min(counts, default=0) >= EARLIEST_STAMP and sorted(counts) in (counts, counts[::-1])

    def _time_columns(self, found: list[int]) -> list[int]:
        clocks = [k for k in found if dates.is_time_of_day(self.column(k)[0])]
        found = [k for k in found if k not in clocks]

        def worth(k: int) -> tuple[bool, bool, bool]:
            first = self.column(k)[0]
            timed = dates.has_time_of_day(first) and not all(map(dates.is_midnight, self.column(k)))
            whole = timed or (read_cell(first, ".") or 0) >= EARLIEST_STAMP
            return whole, dates.is_date(first), bool(TIME_NAME.fullmatch(spell(self.header[k])))

        if not found:
            return []
        best = max(found, key=worth)
        columns = [best] if worth(best)[0] else [best, *clocks[:1]]
        for k in (k for k, title in enumerate(self.header) if _ZONE.fullmatch(spell(title))):
            if self.column(k) and dates.has_time_of_day(" ".join(self.column(j)[0] for j in (*columns, k))):
                return [*columns, k]
        return columns

    def _check_own_times(self, timely: set[int]) -> None:
        """A historian may give each sensor its own column of times. That is a table only if they agree."""
        paired = (
            len(timely) > 1 and timely == set(range(0, len(self.header), 2)) and len(self.header) % 2 == 0
        )
        if paired and len({tuple(self.column(k)) for k in timely}) > 1:
            raise self.source.error(
                "each sensor has its own times; export them at common times, or one a file", self.header_line
            )


def time_text(row: Row, columns: list[int]) -> str:
    if len(columns) == 1 and columns[0] < len(row):  # as in most tables
        return row[columns[0]].strip()
    return " ".join([row[k].strip() for k in columns if k < len(row)])


def _most(cells: Sequence[str], test: Callable[[str], object]) -> bool:
    """Whether more than half of the cells pass, testing no more of them than it must."""
    passed = failed = 0
    for cell in cells:
        passed, failed = (passed + 1, failed) if test(cell) else (passed, failed + 1)
        if 2 * max(passed, failed) > len(cells):
            break
    return passed > failed


def _separator(lines: list[str]) -> str:
    filled = [line for line in lines if line.strip()]
    body = [re.sub(r'"[^"]*"', "", line) for line in filled[len(filled) // 2 :]]
    return next((mark for mark in SEPARATORS if 2 * sum(mark in line for line in body) > len(body)), ",")


def _anchor(rows: list[Row]) -> tuple[int, Callable[[Row], bool]]:
    """The column that best tells data from titles, and the test by it: the dates, or else the fullest one."""
    late, early = rows[len(rows) // 2 :][:SAMPLE_ROWS], rows[:SAMPLE_ROWS]  # text may follow a short table
    width = min(max(map(len, late + early), default=0), 64)
    test: Callable[[str], bool]
    for test, body in (dates.is_date, late), (dates.is_date, early), (is_number, late):
        counts = [sum(k < len(row) and test(row[k]) for row in body) for k in range(width)]
        if 2 * max(counts, default=0) >= len(body) > 0:
            break
    # Beside a column of totals, the times' column is short by one.
    anchor = next((k for k, count in enumerate(counts) if count and count >= max(counts) - 1), 0)
    return anchor, lambda row: anchor < len(row) and test(row[anchor])


def _find_header(rows: list[Row], is_data: Callable[[Row], bool]) -> tuple[int | None, int | None]:
    """The indexes of the header and of the first row of data, among titles, group names and units."""
    filled = [{cell.strip() for cell in row} - {""} for row in rows]
    data = [k for k, row in enumerate(rows) if is_data(row) and (k or not _is_counting(row))]
    if not data:
        return None, None
    wide = len(rows[data[-1]]) / 2
    # A title may begin with a date or a number, but three such rows are data.
    before = range(data[min(2, len(data) - 1)])
    titles = [k for k in before if k not in data and len(filled[k]) >= min(wide, len(filled[data[-1]]))]
    if not titles:
        return None, data[0]
    start = next(k for k in data if k > titles[0])

    def likeness(k: int) -> tuple[bool, int, int]:
        timed = any(TIME_NAME.fullmatch(spell(cell.lstrip("# "))) for cell in filled[k])
        names = sum(not is_number("1" + cell.strip("[]()")) for cell in filled[k])  # not units
        return timed and len(rows[k]) >= len(rows[start]) - 1, names, -k if timed else k

    header = max((k for k in titles if k < start), key=likeness)
    spoilt = (k for k in range(header + 1, start) if 2 * sum(map(is_number, filled[k])) >= len(filled[k]))
    return header, next(spoilt, start)


def _is_counting(row: Row) -> bool:
    """The header that pandas gives to unnamed columns."""
    cells = row[1:] if row[0] == "" else row
    return len(cells) > 2 and cells == list(map(str, range(len(cells))))
