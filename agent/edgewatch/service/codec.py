"""The layout of a state file. Nothing in one is ever run.

    magic | format (u32) | length of the JSON (u64) | JSON | the arrays' bytes, in order | CRC-32 (u32)

Numbers are little-endian. Arrays go between memory and the file directly, so neither way copies the state.
"""

from __future__ import annotations

import json
import struct
import zlib
from itertools import chain
from typing import Any, BinaryIO, TypeVar, cast

from edgewatch.service.packing import Arrays, memory, packer

T = TypeVar("T")

MAGIC = b"edgewatch state\n"
FORMAT = 1  # after a release, a change to any saved field needs the next one, and a migration in `load`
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
    text = json.dumps(packer(cast(Any, type(value))).pack(value, arrays), separators=(",", ":")).encode()
    checksum = 0
    head = memoryview(HEAD.pack(MAGIC, FORMAT, len(text)) + text)
    for chunk in chain([head], map(memory, arrays.values())):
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
        value = packer(cast(Any, kind)).unpack(json.loads(file.read(length)), arrays)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Damaged(f"it does not hold a {kind.__name__}: {error!r}") from None
    for offset, array in arrays.items():
        file.seek(HEAD.size + length + offset)
        cast(Any, file).readinto(memory(array))
    return cast(T, value)
