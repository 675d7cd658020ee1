"""Whether a table is long, with one reading a row, and which of its columns then name the sensor."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from edgewatch.ingest.payloads.rules import spell
from edgewatch.ingest.payloads.shapes import VALUES, Shape, Test
from edgewatch.ingest.recordings.layout import Layout, Row, time_text
from edgewatch.ingest.recordings.timeline import Timeline

INFLUX_OWN = ("", "result", "table", "_start", "_stop", "_time", "time", "_value", "_measurement", "_field")
UNNAMED = ("_value", "state", *VALUES.split())  # columns of values whose title adds nothing to a name
ID_TITLE = re.compile(r"[/_](?:id|channel|ch|serial|address|addr|slave)/")
ROW_ID = re.compile(r"[/_]id/$")  # if it names no sensor, it numbers the rows
QUANTITY = re.compile(r"[-+]?\d[\d.,]* \D")  # with a unit that is not known
REPEATS = 0.2  # of the rows; more that share their time and name are another series
TURNS = 0.3  # of the rows; a column that changes more often names series, and one that lasts is a state


class Series(NamedTuple):
    """A sensor's name is its cells under `naming`, each after its label, and then the title of its value."""

    naming: list[tuple[int, str]]
    values: list[int]


def find_series(layout: Layout, timeline: Timeline | None) -> Series | None:
    """None for a table with one column a sensor. With a `timeline` it looks beyond the first rows."""
    if not layout.time:
        return None
    lower = [title.lower() for title in layout.header]
    if influx_time(layout.header) is not None and (lower[0] != "name" or 0 in layout.text):
        return influx_series(layout.header, layout.text + _numbered_tags(layout))
    if entities := [k for k, title in enumerate(layout.header) if spell(title) == "/entity_id/"]:
        # Home Assistant; a thermostat has further columns
        states = [k for k in layout.text if lower[k] in UNNAMED]
        return Series([(entities[0], "")], states + layout.numeric)
    return _general(layout, timeline)


def influx_time(row: Row) -> int | None:
    """The time's column, if the row is a header from InfluxDB 2 or 1."""
    if "_time" in row and ("_field" in row or "_measurement" in row):
        return row.index("_time")
    return row.index("time") if row[0] == "name" and "time" in row[1:3] else None


def _recurs(layout: Layout, k: int, least: int) -> bool:
    cells = layout.column(k)
    return least <= len(set(cells)) <= len(cells) / 2


def _numbered_tags(layout: Layout) -> list[int]:
    """Columns of whole numbers that name a series: by their title, or by telling apart rows of one time."""
    whole = [
        k
        for k in layout.numeric
        if layout.header[k].lower() not in INFLUX_OWN + UNNAMED
        and all(map(str.isdigit, layout.column(k)))
        and _recurs(layout, k, 1)
    ]
    tags = [k for k in whole if ID_TITLE.search(spell(layout.header[k]))]

    def distinct(*more: int) -> int:
        return len({time_text(row, [*layout.time, *layout.text, *tags, *more]) for row in layout.sample})

    if 3 * distinct() > 2 * len(layout.sample):  # a few repeated rows are no second series
        return tags
    whole.sort(key=lambda k: len(set(layout.column(k))))
    return tags + [k for k in whole if distinct(k) == len(layout.sample)][:1]


def influx_series(header: Row, text: list[int]) -> Series:
    """`text` has the columns that are tags, unless the export has one value a row and so needs no telling."""
    rest = [k for k, title in enumerate(header) if title not in INFLUX_OWN and (k or title != "name")]
    if "_value" in header:
        values, tags = [header.index("_value")], rest
    else:
        tags = [k for k in rest if header[k] == "tags" or (k in text and header[k] not in UNNAMED)]
        values = [k for k in rest if k not in tags]
    first = [
        (k, "") for k, title in enumerate(header) if title == "_measurement" or (k, title) == (0, "name")
    ]
    labelled = [
        (k, "" if header[k] == "tags" else f"{header[k]}=") for k in sorted(tags, key=header.__getitem__)
    ]
    return Series(first + labelled + [(k, "") for k, title in enumerate(header) if title == "_field"], values)


def _general(layout: Layout, timeline: Timeline | None) -> Series | None:
    """Any table with columns like `sensor` and `value`, or with several devices' rows at each time."""
    header = plain_titles(layout.header)
    shape = Shape(tuple(header))

    def names(k: int, test: Test) -> bool:
        if k in layout.text and test(layout.column(k)[0]):
            return True
        if not _recurs(layout, k, 1):
            return False
        numbered = shape.value and all(cell.isdecimal() and test(int(cell)) for cell in layout.column(k))
        return bool(numbered) or header[k].lower().endswith(("id", "channel"))

    naming = [k for title, test in shape.naming if names(k := header.index(title), test)]
    if not naming:
        naming = [k for title, _ in shape.resorts if _recurs(layout, k := header.index(title), 2)][:1]
    values = [
        k
        for k in layout.numeric
        if not (k in naming or header[k] in shape.aside or ROW_ID.search(spell(header[k])))
        and k not in layout.numbering
    ]
    others = sorted((k for k in layout.text if k not in naming), key=lambda k: header[k] in shape.aside)
    naming += _telling(layout, naming, others)
    if numbered := _numbered(
        layout, naming, [k for k in values if header[k] != shape.value][: len(values) - 1]
    ):
        naming, values = naming + numbered, [k for k in values if k not in numbered]
    if timeline and others and not timeline.in_order:
        naming += [k for k in others if k not in naming and _restarts(layout, timeline, naming, k)][:1]
    if not naming and len(values) == 1:
        naming = [k for k in others if header[k] not in shape.aside and _takes_turns(layout, k)]
    if shape.value:
        values = sorted({*values, header.index(shape.value)})
    elif len(values) > 1 and not any(_varies(layout, k) for k in naming):
        return None
    return Series([(k, "") for k in naming], values) if naming else None


def plain_titles(header: Row) -> Row:
    """The titles, with a pair like VarName and VarValue as `name` and `value`, and Validity as `valid`."""
    spelt = [spell(title).strip("/").replace("_", "") for title in header]
    stems = [title.removesuffix("value") for title in spelt if title.endswith("value")]
    plain = {"validity": "valid"}
    if len(stems) == 1 and stems[0] and f"{stems[0]}name" in spelt:
        plain |= {f"{stems[0]}name": "name", f"{stems[0]}value": "value"}
    return [plain.get(spelling, title) for spelling, title in zip(spelt, header, strict=True)]


def _telling(layout: Layout, naming: list[int], others: list[int]) -> list[int]:
    """The fewest of the `others` that tell apart the rows which share a time and a name."""
    chosen: list[int] = []
    recurring = [k for k in others if _recurs(layout, k, 2)]
    while recurring and (left := _repeats(layout, naming + chosen)) > REPEATS * len(layout.sample):
        best = min(recurring, key=lambda k: _repeats(layout, [*naming, *chosen, k]))
        if left - _repeats(layout, [*naming, *chosen, best]) <= REPEATS * left:
            break
        chosen.append(best)
    return sorted(chosen)


def _numbered(layout: Layout, naming: list[int], others: list[int]) -> list[int]:
    """One of the `others`, if its few whole numbers tell apart all the rows that share a time and a name."""
    if _repeats(layout, naming) <= REPEATS * len(layout.sample):
        return []
    whole = (k for k in others if all(map(str.isdecimal, layout.column(k))) and _recurs(layout, k, 2))
    times = len(layout.sample) - _repeats(layout, naming)
    full = (k for k in whole if len(set(layout.column(k))) * (times - 1) <= len(layout.sample))
    return [k for k in full if not _repeats(layout, [*naming, k])][:1]


def _repeats(layout: Layout, columns: list[int]) -> int:
    """How many of the first rows have an earlier one's time, and its cells in `columns`."""
    return len(layout.sample) - len({time_text(row, [*layout.time, *columns]) for row in layout.sample})


def _restarts(layout: Layout, timeline: Timeline, naming: list[int], k: int) -> bool:
    """Whether the table is sorted by column `k`: when its cell changes, the same times come again."""
    if _takes_turns(layout, k):
        return False
    read, spans = timeline.reader(), []
    rows = filter(layout.is_timed, layout.survey(max(k, *naming, *layout.time)))
    for (name, _), run in islice(groupby(rows, lambda row: (time_text(row, naming), row[k : k + 1])), 2):
        first, last = math.inf, -math.inf
        for row in run:
            with suppress(ValueError):  # reading the row will report it
                time = read(time_text(row, layout.time))
                first, last = min(first, time), max(last, time)
        spans.append((name, first, last))
    if len(spans) < 2:
        return False
    names, firsts, lasts = zip(*spans, strict=True)
    return names[0] == names[1] and bool(2 * (min(lasts) - max(firsts)) > max(lasts) - min(firsts))


def _takes_turns(layout: Layout, k: int) -> bool:
    cells = layout.column(k)
    if any(QUANTITY.match(cell) for cell in cells):
        return False
    return _recurs(layout, k, 2) and sum(a != b for a, b in pairwise(cells)) > TURNS * len(cells)


def _varies(layout: Layout, k: int) -> bool:
    """Whether a column has two different cells, however far down."""
    first = layout.column(k)[:1]
    return any(
        layout.is_timed(row) and [c.strip() for c in row[k : k + 1]] not in (first, [""], [])
        for row in layout.survey(k)
    )
