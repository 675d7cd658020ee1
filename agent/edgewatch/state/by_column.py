"""A table of many records, saved a field at a time. That takes a fraction of the memory and the bytes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Any, cast

import numpy as np

from edgewatch.state.schema import INTEGER, NUMBER, TEXT, Added, Many, Record, Sizes, Table, Type, floats


@dataclass(frozen=True)
class ByColumn:
    """A dict of records, saved as its keys and a list for each field. Lists of numbers share one array.

    >>> from types import SimpleNamespace as Sensor
    >>> table = ByColumn(Record(Sensor, unit=TEXT, times=Many(NUMBER)))
    >>> table.dump({"a": Sensor(unit="V", times=[1.0, 2.0]), "b": Sensor(unit="A", times=[3.0])})
    [['a', 'b'], {'unit': ['V', 'A'], 'times': [[2, 1], array([1., 2., 3.])]}]
    >>> table.load(_, {})["b"]
    namespace(unit='A', times=[3.0])
    """

    item: Record

    def dump(self, value: Any) -> Any:
        return [list(value), _column(self.item, list(value.values()))]

    def load(self, data: Any, sizes: Sizes) -> Any:
        if isinstance(data, dict):  # format 1 has a record for each key
            return Table(self.item).load(data, sizes)
        keys, columns = data
        rows = zip(Many(TEXT).load(keys, sizes), _rows(self.item, columns), strict=True)
        return {key: self.item.load(row, sizes) for key, row in rows}


def _column(kind: Type, values: list[Any]) -> Any:
    kind = kind.item if isinstance(kind, Added) else kind
    if isinstance(kind, Record):
        fields = kind.fields.items()
        return {
            key: _column(inner, [getattr(each, name) for each in values]) for key, (name, inner) in fields
        }
    if isinstance(kind, Many) and kind.item is NUMBER:
        return [list(map(len, values)), np.fromiter(chain.from_iterable(values), float)]
    return list(map(kind.dump, values))


def _rows(kind: Type, column: Any) -> Iterable[Any]:
    """The documents that `kind.dump` would have given, one at a time."""
    kind = kind.item if isinstance(kind, Added) else kind
    if isinstance(kind, Record):
        columns = {key: _rows(inner, column[key]) for key, (_, inner) in kind.fields.items() if key in column}
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    if isinstance(kind, Many) and kind.item is NUMBER:
        return _lists(*column)
    return cast(list[Any], column)


def _lists(lengths: Any, numbers: Any) -> Iterator[list[float]]:
    ends = [0, *accumulate(Many(INTEGER).load(lengths, {}))]
    numbers = floats(ends[-1]).load(numbers, {})
    return (numbers[start:end].tolist() for start, end in pairwise(ends))
