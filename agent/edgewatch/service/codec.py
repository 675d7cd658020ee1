"""Turns a tree of dataclasses into bytes and back, by their type hints. Nothing in a file is ever run.

    magic | format (u32) | length of the JSON (u64) | JSON | the arrays' bytes, in order | CRC-32 (u32)

Numbers are little-endian. Arrays go between memory and the file directly, so neither way copies the state.
A field that the file lacks takes its default, and one that the class lacks is dropped. A field with
`metadata={"saved": False}` is a cache, and comes back as its default.
"""

from __future__ import annotations

import dataclasses
import json
import operator
import struct
import zlib
from base64 import b64decode, b64encode
from collections import OrderedDict, deque
from collections.abc import Callable
from functools import cache
from itertools import chain
from types import NoneType, UnionType
from typing import (
    Any,
    BinaryIO,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Arrays = dict[int, NDArray[Any]]  # by where their bytes start, after the JSON

MAGIC = b"edgewatch state\n"
FORMAT = 1
HEAD = struct.Struct(f"<{len(MAGIC)}sIQ")
CHECKSUM = struct.Struct("<I")
BLOCK = 256 << 10  # bytes read at a time to check a file


class Damaged(Exception):
    """The bytes are not what was saved."""


class NewerFormat(Exception):
    """A later version of edgewatch wrote the file."""


def dump(value: object, file: BinaryIO) -> None:
    """Write the dataclass `value` to `file`."""
    arrays: Arrays = {}
    text = json.dumps(_codec(cast(Any, type(value))).pack(value, arrays), separators=(",", ":")).encode()
    checksum = 0
    head = memoryview(HEAD.pack(MAGIC, FORMAT, len(text)) + text)
    for chunk in chain([head], map(_memory, arrays.values())):
        file.write(chunk)
        checksum = zlib.crc32(chunk, checksum)
    file.write(CHECKSUM.pack(checksum))


def verify(file: BinaryIO) -> int:
    """Check the whole file without holding it. Leaves it at the JSON, and returns that text's length."""
    remaining = file.seek(0, 2) - CHECKSUM.size
    file.seek(0)
    if remaining < HEAD.size:
        raise Damaged("it is cut short")
    magic, version, length = HEAD.unpack(file.read(HEAD.size))
    if magic != MAGIC:
        raise Damaged("it is not a saved state")
    if version > FORMAT:
        raise NewerFormat(f"it has format {version}, and this version reads up to {FORMAT}")
    file.seek(0)
    checksum = 0
    while block := file.read(min(BLOCK, remaining)):
        checksum, remaining = zlib.crc32(block, checksum), remaining - len(block)
    if file.read() != CHECKSUM.pack(checksum):
        raise Damaged("its checksum is wrong")
    file.seek(HEAD.size)
    return int(length)


def load(kind: type[T], file: BinaryIO) -> T:
    """Read what `dump` wrote. Raises Damaged or NewerFormat."""
    length = verify(file)
    arrays: Arrays = {}
    try:
        value = _codec(cast(Any, kind)).unpack(json.loads(file.read(length)), arrays)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Damaged(f"it does not hold a {kind.__name__}: {error!r}") from None
    for offset, array in arrays.items():
        file.seek(HEAD.size + length + offset)
        cast(Any, file).readinto(_memory(array))
    return cast(T, value)


def _memory(array: NDArray[Any]) -> memoryview:
    """The array's bytes in the order of `_order`: a view, unless the array has gaps."""
    return array.ravel(_order(array)).view(np.uint8).data


def _order(array: NDArray[Any]) -> Literal["C", "F"]:
    """The layout is kept, because BLAS rounds differently on the other one."""
    return "F" if np.isfortran(array) else "C"


class _Codec(NamedTuple):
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


def _scalar(convert: Callable[[Any], Any]) -> _Codec:
    return _Codec(lambda value, _: convert(value), lambda data, _: convert(data))


_LEAVES: dict[Any, _Codec] = {
    NoneType: _scalar(lambda _: None),
    bool: _scalar(bool),
    int: _scalar(operator.index),
    float: _scalar(float),
    str: _scalar(str.__str__),
    Literal: _scalar(lambda value: value),
    bytes: _Codec(lambda value, _: b64encode(value).decode(), lambda data, _: b64decode(data)),
    np.ndarray: _Codec(_pack_array, _unpack_array),
}


@cache
def _codec(hint: Any) -> _Codec:
    origin, args = get_origin(hint) or hint, get_args(hint)
    origin = getattr(origin, "__value__", origin)  # newer NumPy makes NDArray an alias
    origin = get_origin(origin) or origin
    if origin in _LEAVES:
        return _LEAVES[origin]
    if origin in (Union, UnionType):
        return _union(args)
    if dataclasses.is_dataclass(origin):
        return _dataclass(origin)
    if hasattr(origin, "_fields"):
        return _row(tuple(get_type_hints(origin).values()), lambda items: origin(*items))
    if origin is tuple and args[-1] is not ...:
        return _row(args, tuple)
    if origin is deque:
        pack, unpack = _many(args[0], list)
        return _Codec(
            lambda value, arrays: [pack(value, arrays), value.maxlen],
            lambda data, arrays: deque(unpack(data[0], arrays), data[1]),
        )
    if origin in (list, tuple, set, frozenset):
        return _many(args[0], origin)
    if origin in (dict, OrderedDict):
        pack, unpack = _many(tuple[args], origin)  # type: ignore[valid-type]
        return _Codec(lambda value, arrays: pack(value.items(), arrays), unpack)
    raise TypeError(f"a field of type {hint} cannot be saved")


def _many(hint: Any, build: Callable[[Any], Any]) -> _Codec:
    pack, unpack = _codec(hint)
    return _Codec(
        lambda value, arrays: [pack(item, arrays) for item in value],
        lambda data, arrays: build([unpack(item, arrays) for item in data]),
    )


def _row(hints: tuple[Any, ...], build: Callable[[Any], Any]) -> _Codec:
    codecs = [_codec(hint) for hint in hints]
    return _Codec(
        lambda value, arrays: [codec.pack(item, arrays) for codec, item in zip(codecs, value, strict=True)],
        lambda data, arrays: build([codec.unpack(x, arrays) for codec, x in zip(codecs, data, strict=False)]),
    )


def _union(hints: tuple[Any, ...]) -> _Codec:
    """`X | None` is saved as X is, so that a field may become optional. A wider union names the type."""
    others = [hint for hint in hints if hint is not NoneType]
    pack, unpack = _codec(others[0]) if len(others) == 1 else _tagged(others)
    return _Codec(
        lambda value, arrays: None if value is None else pack(value, arrays),
        lambda data, arrays: None if data is None else unpack(data, arrays),
    )


def _tagged(hints: list[Any]) -> _Codec:
    codecs = {hint.__name__: _codec(hint) for hint in hints}
    return _Codec(
        lambda value, arrays: [type(value).__name__, codecs[type(value).__name__].pack(value, arrays)],
        lambda data, arrays: codecs[data[0]].unpack(data[1], arrays),
    )


def _dataclass(kind: Any) -> _Codec:
    fields = dataclasses.fields(kind)
    hints = get_type_hints(kind)
    saved = {field.name: _codec(hints[field.name]) for field in fields if field.metadata.get("saved", True)}

    def pack(value: Any, arrays: Arrays) -> Any:
        return {name: codec.pack(getattr(value, name), arrays) for name, codec in saved.items()}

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

    return _Codec(pack, unpack)
