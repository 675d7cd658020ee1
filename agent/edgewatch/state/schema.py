"""The types in which a schema is written. Each turns a value into a document and back, checking it.

A document holds JSON's types and NumPy arrays. Its keys are the schema's and not the code's, so an
attribute can be renamed without changing a file:

>>> from types import SimpleNamespace
>>> point = Record(SimpleNamespace, names=Many(TEXT, size="sensors"), mean=Attribute("mu", floats("sensors")))
>>> point.dump(SimpleNamespace(names=["a"], mu=np.ones(1)))
{'names': ['a'], 'mean': array([1.])}
>>> point.load({"names": ["a"], "mean": np.ones(2)}, {})
Traceback (most recent call last):
edgewatch.state.schema.Mismatch: mean: has the shape (2,), not (1,)
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

Sizes = dict[str, int]  # the named lengths that a record, or one around it, has met so far
Length = int | str | Callable[[Sizes], int]  # a name takes the first length that it meets


class Mismatch(ValueError):
    """A document does not fit its schema."""


class Type(Protocol):
    def dump(self, value: Any) -> Any: ...

    def load(self, data: Any, sizes: Sizes) -> Any: ...


def _expect(data: Any, *kinds: type) -> Any:
    if type(data) not in kinds:
        raise Mismatch(f"is {type(data).__name__}, not {kinds[0].__name__}")
    return data


def _length(length: Length, found: int, sizes: Sizes) -> int:
    if isinstance(length, str):
        return sizes.setdefault(length, found)
    return length if isinstance(length, int) else length(sizes)


@dataclass(frozen=True)
class Scalar:
    kind: type
    choices: tuple[str, ...] = ()

    def dump(self, value: Any) -> Any:
        return self.kind(value)

    def load(self, data: Any, sizes: Sizes) -> Any:
        if self.choices and data not in self.choices:
            raise Mismatch(f"is {data!r:.40}, not one of {', '.join(self.choices)}")
        return _expect(data, self.kind)


FLAG, INTEGER, NUMBER, TEXT = Scalar(bool), Scalar(int), Scalar(float), Scalar(str)


@dataclass(frozen=True)
class Array:
    """Floats keep their precision. Indices are saved in 32 bits, and loaded as the machine's np.intp."""

    dtype: type[np.generic]
    shape: tuple[Length, ...]

    def dump(self, value: Any) -> Any:
        return value.astype(np.int32) if self.dtype is np.intp else value

    def load(self, data: Any, sizes: Sizes) -> Any:
        wanted = np.dtype(self.dtype)
        if _expect(data, np.ndarray).dtype.kind != wanted.kind or data.ndim != len(self.shape):
            raise Mismatch(f"has {data.ndim} axes of {data.dtype}, not {len(self.shape)} of {wanted}")
        shape = tuple(_length(*axis, sizes) for axis in zip(self.shape, data.shape, strict=True))
        if data.shape != shape:
            raise Mismatch(f"has the shape {data.shape}, not {shape}")
        return data if wanted.kind == "f" else data.astype(wanted, copy=False)


def floats(*shape: Length) -> Array:
    return Array(np.float64, shape)


def mask(*shape: Length) -> Array:
    return Array(np.bool_, shape)


def indices(*shape: Length) -> Array:
    return Array(np.intp, shape)


@dataclass(frozen=True)
class Symmetric:
    """A symmetric matrix, of which the lower triangle is saved."""

    size: Callable[[Sizes], int]

    def dump(self, value: Any) -> Any:
        return value[np.tri(len(value), dtype=bool)]

    def load(self, data: Any, sizes: Sizes) -> Any:
        size = self.size(sizes)
        values, lower = floats(size * (size + 1) // 2).load(data, sizes), np.tri(size, dtype=bool)
        matrix = np.empty((size, size), values.dtype)
        matrix[lower] = matrix.T[lower] = values
        return matrix


@dataclass(frozen=True)
class Nullable:
    item: Type

    def dump(self, value: Any) -> Any:
        return None if value is None else self.item.dump(value)

    def load(self, data: Any, sizes: Sizes) -> Any:
        return None if data is None else self.item.load(data, sizes)


@dataclass(frozen=True)
class Many:
    """A list, which `build` turns into the collection that the code wants."""

    item: Type
    build: Callable[[list[Any]], Any] = list
    size: Length | None = None

    def dump(self, value: Any) -> Any:
        return list(map(self.item.dump, value))

    def load(self, data: Any, sizes: Sizes) -> Any:
        found = len(_expect(data, list))
        if self.size is not None and found != (wanted := _length(self.size, found, sizes)):
            raise Mismatch(f"has {found} items, not {wanted}")
        return self.build([self.item.load(item, sizes) for item in data])


@dataclass(frozen=True)
class Row:
    """A tuple with a type for each place."""

    items: tuple[Type, ...]

    def dump(self, value: Any) -> Any:
        return [kind.dump(item) for kind, item in zip(self.items, value, strict=True)]

    def load(self, data: Any, sizes: Sizes) -> Any:
        return tuple(kind.load(x, sizes) for kind, x in zip(self.items, _expect(data, list), strict=True))


@dataclass(frozen=True)
class Table:
    """A dict whose keys are data, such as sensors' names. It keeps their order."""

    item: Type
    key: Callable[[str], Any] = str

    def dump(self, value: Any) -> Any:
        return {str(key): self.item.dump(item) for key, item in value.items()}

    def load(self, data: Any, sizes: Sizes) -> Any:
        return {self.key(key): self.item.load(item, sizes) for key, item in _expect(data, dict).items()}


@dataclass(frozen=True)
class Converted:
    """A value that is saved as another, as bytes are as text."""

    item: Type
    before_saving: Callable[[Any], Any]
    after_loading: Callable[[Any], Any]

    def dump(self, value: Any) -> Any:
        return self.item.dump(self.before_saving(value))

    def load(self, data: Any, sizes: Sizes) -> Any:
        return self.after_loading(self.item.load(data, sizes))


class Attribute(NamedTuple):
    """A record's field, and the attribute that holds it."""

    name: str
    kind: Type


@dataclass(frozen=True)
class Added:
    """A record's field that older files lack. There it starts as `empty(sizes)`, and the rest goes on."""

    item: Type
    empty: Callable[[Sizes], Any]

    def dump(self, value: Any) -> Any:
        return self.item.dump(value)

    def load(self, data: Any, sizes: Sizes) -> Any:
        return self.item.load(data, sizes)


class Record:
    """An object, saved as the named `fields` and loaded by `build(**attributes)`.

    A field is the attribute of the same name, unless it is an `Attribute`. Other keys are ignored.
    """

    def __init__(self, build: Callable[..., Any], /, **fields: Type | Attribute) -> None:
        self.build = build
        self.fields = {
            key: field if isinstance(field, Attribute) else Attribute(key, field)
            for key, field in fields.items()
        }

    def dump(self, value: Any) -> Any:
        return {key: kind.dump(getattr(value, name)) for key, (name, kind) in self.fields.items()}

    def load(self, data: Any, sizes: Sizes) -> Any:
        data, sizes, attributes = _expect(data, dict), dict(sizes), {}
        for key, (name, kind) in self.fields.items():
            try:
                if key in data:
                    attributes[name] = kind.load(data[key], sizes)
                elif isinstance(kind, Added):
                    attributes[name] = kind.empty(sizes)
                else:
                    raise Mismatch("is missing")
            except ValueError as error:
                raise Mismatch(f"{key}: {error}") from None
        return self.build(**attributes)
