"""Finds the titles and units of a message's sensors. It is not on the path of every message.

A unit belongs to a place in the payload, and each dialect names places in its own way. So the described
places are given marked values and the payload is read again: the sensor that has a mark is that place's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from edgewatch.ingest.message import Description
from edgewatch.ingest.payloads.declarations import STEP
from edgewatch.ingest.payloads.limits import MAX_DEPTH
from edgewatch.ingest.payloads.rules import spell
from edgewatch.ingest.payloads.shapes import Shape
from edgewatch.ingest.payloads.units import as_unit, known_unit, unit_key
from edgewatch.ingest.payloads.values import read_text, unit_in_value

MARK, MARK_STEP = 0.123456789, 1e-7  # the marks are no sentinel, no time and no likely reading
MOST_READS = 16  # of one message
MOST_STEMS = 64  # of one object

Read = Callable[[Any], dict[str, float]]  # a document's values, by sensor
ShapeOf = Callable[[dict[str, Any]], Shape]


class Place(NamedTuple):
    holder: Any  # an object or an array
    key: str | int
    description: Description


def describe(
    document: Any, declared: Mapping[str, Description], read: Read, shape_of: ShapeOf
) -> dict[str, Description]:
    """The sensors that a document, or a declaration for its topic, describes. A declaration counts most."""
    root = [document]
    places = {(id(p.holder), p.key): p for p in _with_units(root, {}, shape_of, 0)}
    for path, description in declared.items():
        if place := _follow(root, path, description):
            own = places.get((id(place.holder), place.key), place).description
            merged = Description(description.title, description.unit or own.unit)
            places[id(place.holder), place.key] = place._replace(description=merged)
    if not places:
        return {}
    found: dict[str, Description] = {}
    before, batches = read(document), [list(places.values())]
    for _ in range(MOST_READS):
        if not batches:
            break
        batch = batches.pop()
        marks = {MARK + k * MARK_STEP: place for k, place in enumerate(batch)}
        after = _read_marked(root, marks, read)
        # Several places at once fail if one of them names a device, or if the format adds to its values.
        changed = {name: value for name, value in after.items() if value != before.get(name, value)}
        if after.keys() >= before.keys() and (len(batch) == 1 or all(map(marks.get, changed.values()))):
            found |= {name: marks.get(value, batch[0]).description for name, value in changed.items()}
        elif len(batch) > 1:
            batches += batch[: len(batch) // 2], batch[len(batch) // 2 :]
    return found


def _read_marked(root: list[Any], marks: Mapping[float, Place], read: Read) -> dict[str, float]:
    values = [place.holder[place.key] for place in marks.values()]
    for mark, (holder, key, _) in marks.items():
        holder[key] = mark
    marked = read(root[0])
    for value, (holder, key, _) in zip(values, marks.values(), strict=True):
        holder[key] = value
    return marked


def _follow(root: list[Any], path: str, description: Description) -> Place | None:
    holder: Any = root
    key: str | int = 0
    try:
        for step in path.split(STEP)[1:]:
            holder = holder[key]
            key = int(step) if type(holder) is list else step
        single = type(holder) in (dict, list) and not isinstance(holder[key], dict | list | tuple)
    except (LookupError, TypeError, ValueError):
        return None
    return Place(holder, key, description) if single else None


def _with_units(holder: Any, stems: Mapping[str, str], shape_of: ShapeOf, depth: int) -> Iterator[Place]:
    """The numbers that have a unit. `stems` has those announced further out, by how their keys begin."""
    own: dict[str, str | None] = {}
    if type(holder) is dict:
        own, announced = _announced(holder, shape_of)
        if announced and len(stems) < MOST_STEMS:
            stems = {**stems, **announced}
    base = None  # SenML's base unit holds for the records that follow
    for key, value in holder.items() if type(holder) is dict else enumerate(holder):
        if type(value) in (dict, list) and depth <= MAX_DEPTH:
            if type(value) is dict and (base := as_unit(value.get("bu")) or base) and "v" in value:
                yield Place(value, "v", Description(unit=base))
            yield from _with_units(value, stems, shape_of, depth + 1)
        elif _is_number(value):
            unit = as_unit(unit_in_value(value)) if type(value) is str else None
            if unit := unit or own.get(str(key)) or (_by_stem(str(key), stems) if stems else None):
                yield Place(holder, key, Description(unit=unit))


def _announced(fields: dict[str, Any], shape_of: ShapeOf) -> tuple[dict[str, str | None], dict[str, str]]:
    """The units that an object's fields give: to others of its keys, and to keys that begin some way."""
    own: dict[str, str | None] = {}
    stems: dict[str, str] = {}
    for key, value in fields.items():
        if type(value) not in (str, dict) or (stem := "" if key == "u" else unit_key(key)) is None:
            continue
        if type(value) is dict:  # {"flow": 2, "units": {"flow": "l/s"}}
            own |= {name: as_unit(unit) for name, unit in value.items()}
        elif stem:  # {"Temperature": 21, "TempUnit": "C"}
            if len(stems) < MOST_STEMS and (unit := known_unit(value)):
                stems[stem] = unit
        elif holds := (shape := shape_of(fields)).value or ("v" if "v" in fields and key == "u" else None):
            own[holds] = as_unit(value)  # {"value": 2, "unit": "l/s"}
        else:  # {"flow": 2, "unit": "l/s"}
            others = {shape.stamp, *dict(shape.naming), *dict(shape.resorts)}
            numbers = [name for name, each in fields.items() if name not in others and _is_number(each)]
            own |= {numbers[0]: known_unit(value)} if len(numbers) == 1 else {}
    return own, stems


def _by_stem(key: str, stems: Mapping[str, str]) -> str | None:
    spelt = spell(key)[1:]
    return next(
        (stems[stem] for stem in sorted(stems, key=len, reverse=True) if spelt.startswith(stem)), None
    )


def _is_number(value: object) -> bool:
    return type(read_text(value) if type(value) is str else value) in (int, float)
