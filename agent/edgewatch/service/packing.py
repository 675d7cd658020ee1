"""Turns a tree of dataclasses into JSON's types and a list of arrays, and back, by their type hints.

A field that the data lacks takes its default, and one that the class lacks is dropped. A field with
`metadata={"saved": False}` is a cache, and comes back as its default.
"""

from __future__ import annotations

import dataclasses
import operator
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Arrays = dict[int, NDArray[Any]]  # by where their bytes start, after the JSON


def memory(array: NDArray[Any]) -> memoryview:
    """The array's bytes in the order of `_order`: a view, unless the array has gaps."""
    return array.ravel(_order(array)).view(np.uint8).data


def _order(array: NDArray[Any]) -> Literal["C", "F"]:
    """The layout is kept, because BLAS rounds differently on the other one."""
    return "F" if np.isfortran(array) else "C"


class Packer(NamedTuple):
    """From a value to JSON's types and back. Both note the arrays that they meet."""

    pack: Callable[[Any, Arrays], Any]
    unpack: Callable[[Any, Arrays], Any]


def _pack_array(array: NDArray[Any], arrays: Arrays) -> Any:
    offset = next((start + last.nbytes for start, last in reversed(arrays.items())), 0)
    if array.size:
        arrays[offset] = array
    return [_plain(array.dtype).str, array.shape, _order(array), offset]


def _unpack_array(data: Any, arrays: Arrays) -> NDArray[Any]:
    dtype, shape, order, offset = data
    array: NDArray[Any] = np.empty(shape, _plain(np.dtype(dtype)), order)
    if array.size:
        arrays[offset] = array
    return array


def _plain(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "biuf":
        raise TypeError(f"an array of {dtype} cannot be saved")
    return dtype


def _scalar(convert: Callable[[Any], Any]) -> Packer:
    return Packer(lambda value, _: convert(value), lambda data, _: convert(data))


_LEAVES: dict[Any, Packer] = {
    bool: _scalar(bool),
    int: _scalar(operator.index),
    float: _scalar(float),
    str: _scalar(str.__str__),
    Literal: _scalar(lambda value: value),
    bytes: Packer(lambda value, _: b64encode(value).decode(), lambda data, _: b64decode(data)),
    np.ndarray: Packer(_pack_array, _unpack_array),
}


@cache
def packer(hint: Any) -> Packer:
    """The packer of a type. Raises TypeError if that cannot be saved."""
    origin, args = get_origin(hint) or hint, get_args(hint)
    origin = getattr(origin, "__value__", origin)  # newer NumPy makes NDArray an alias
    origin = get_origin(origin) or origin
    if origin in _LEAVES:
        return _LEAVES[origin]
    if origin in (Union, UnionType) and args[1:] == (NoneType,):
        return _optional(args[0])
    if dataclasses.is_dataclass(origin):
        return _dataclass(origin)
    if hasattr(origin, "_fields"):
        return _row(tuple(get_type_hints(origin).values()), lambda items: origin(*items))
    if origin is tuple and args[-1] is not ...:
        return _row(args, tuple)
    if origin is deque:
        pack, unpack = _many(args[0], list)
        return Packer(
            lambda value, arrays: [pack(value, arrays), value.maxlen],
            lambda data, arrays: deque(unpack(data[0], arrays), data[1]),
        )
    if origin in (list, tuple, set, frozenset):
        return _many(args[0], origin)
    if origin is dict:
        pack, unpack = _many(tuple[args], origin)  # type: ignore[valid-type]
        return Packer(lambda value, arrays: pack(value.items(), arrays), unpack)
    raise TypeError(f"a field of type {hint} cannot be saved")


def _many(hint: Any, build: Callable[[Any], Any]) -> Packer:
    pack, unpack = packer(hint)
    return Packer(
        lambda value, arrays: [pack(item, arrays) for item in value],
        lambda data, arrays: build([unpack(item, arrays) for item in data]),
    )


def _row(hints: tuple[Any, ...], build: Callable[[Any], Any]) -> Packer:
    parts = [packer(hint) for hint in hints]
    return Packer(
        lambda value, arrays: [part.pack(item, arrays) for part, item in zip(parts, value, strict=True)],
        lambda data, arrays: build([part.unpack(x, arrays) for part, x in zip(parts, data, strict=False)]),
    )


def _optional(hint: Any) -> Packer:
    """`X | None` is saved as X is, so that a field may become optional."""
    pack, unpack = packer(hint)
    return Packer(
        lambda value, arrays: None if value is None else pack(value, arrays),
        lambda data, arrays: None if data is None else unpack(data, arrays),
    )


def _dataclass(kind: Any) -> Packer:
    fields = dataclasses.fields(kind)
    hints = get_type_hints(kind)
    saved = {field.name: packer(hints[field.name]) for field in fields if field.metadata.get("saved", True)}

    def pack(value: Any, arrays: Arrays) -> Any:
        return {name: part.pack(getattr(value, name), arrays) for name, part in saved.items()}

    def unpack(data: Any, arrays: Arrays) -> Any:
        value = object.__new__(kind)
        for field in fields:
            if field.name in saved and field.name in data:
                item = saved[field.name].unpack(data[field.name], arrays)
            elif field.default_factory is not dataclasses.MISSING:
                item = field.default_factory()
            elif field.default is not dataclasses.MISSING:
                item = field.default
            elif field.name in saved:
                raise LookupError(f"{kind.__name__}.{field.name} is missing")
            else:
                continue
            object.__setattr__(value, field.name, item)
        return value

    return Packer(pack, unpack)
