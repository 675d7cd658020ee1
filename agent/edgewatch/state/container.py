"""The layout of a state file. Nothing in one is ever run.

    magic | format (u32) | contents | CRC-32 of all that (u32)

Every format has this frame, so a damaged file can be told from a newer one. Numbers are little-endian.
The contents are NumPy's `.npz`: a zip of `document.json`, and an `.npy` for each array, named by its place in
the document. The checksum is the zip's comment, so `unzip` and `numpy.lib.npyio.NpzFile` read the file.

Unused predictors and unvisited knots leave many zeros, and deflating a model would hold up the loop for
seconds. So a large array with many zeros is *sparse*: its `.npy` has only the other values, its `.mask.npy`
has a bit for each value, and the document has its shape.
"""

from __future__ import annotations

import json
import math
import struct
import zlib
from collections.abc import Iterable
from functools import reduce
from operator import getitem
from tokenize import TokenError
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

MAGIC = b"edgewatch state\n"
FORMAT = 2  # docs/code.md says when to raise it
HEAD = struct.Struct(f"<{len(MAGIC)}sI")
CHECKSUM = struct.Struct("<I")
MEMBER_HEAD = struct.Struct("<26xHH")  # in a zip; the lengths of the two fields between it and the data
BLOCK = 256 << 10  # bytes read at a time to check a file, and values of a sparse array written at a time
SPARSE = 4096  # bytes of zeros, from which an array is saved without them
DOCUMENT, MASK = "document.json", ".mask"
# What zipfile and NumPy raise for contents that are wrong although the checksum is right.
MALFORMED = (BadZipFile, EOFError, RuntimeError, SyntaxError, TokenError, struct.error, zlib.error)

Place = tuple[str | int, ...]  # the keys that lead to a value


class Damaged(Exception):
    """The bytes are not what was saved."""


class NewerFormat(Exception):
    """A later version of edgewatch wrote the file."""


def write(document: dict[str, Any], file: BinaryIO) -> None:
    """Write all but the checksum, which `seal` adds. No array is copied, unless it has gaps."""
    arrays: dict[Place, NDArray[Any]] = {}
    _find_arrays(document, (), arrays)
    sparse = {_member(place): array.shape for place, array in arrays.items() if _is_sparse(array)}
    whole = {"arrays": list(arrays), "sparse": sparse, "state": document}
    file.write(HEAD.pack(MAGIC, FORMAT))
    with ZipFile(file, "w") as archive:
        archive.comment = bytes(CHECKSUM.size)
        with archive.open(DOCUMENT, "w") as member:
            member.write(json.dumps(whole, separators=(",", ":"), default=lambda array: None).encode())
        for place, array in arrays.items():
            if (name := _member(place)) in sparse:
                blocks = np.split(array.ravel(), range(BLOCK, array.size, BLOCK))
                bits = np.concatenate([np.packbits(_bits(block) != 0) for block in blocks])
                _write_array(archive, name + MASK, npy.header_data_from_array_1_0(bits), [bits])
                header = npy.header_data_from_array_1_0(array) | {
                    "shape": (int(np.count_nonzero(_bits(array))),)
                }
                _write_array(archive, name, header, (block[_bits(block) != 0] for block in blocks))
            else:  # the layout is kept, because BLAS rounds differently on the other one
                header = npy.header_data_from_array_1_0(array)
                _write_array(archive, name, header, [array.ravel("F" if header["fortran_order"] else "C")])


def seal(file: BinaryIO) -> None:
    """Finish what `write` began. It reads the whole file, which another thread can do."""
    file.write(_checksum(file))


def verify(file: BinaryIO) -> int:
    """Check the whole file without holding it, and return its format. Leaves it at its contents."""
    if file.seek(0, 2) < HEAD.size + CHECKSUM.size:
        raise Damaged("it is cut short")
    if _checksum(file) != file.read():
        raise Damaged("its checksum is wrong")
    file.seek(0)
    magic, version = HEAD.unpack(file.read(HEAD.size))
    if magic != MAGIC:
        raise Damaged("it is not a saved state")
    if version > FORMAT:
        raise NewerFormat(f"it has format {version}, and this version reads up to {FORMAT}")
    return int(version)


def read(file: BinaryIO) -> Any:
    """The document in a file that `verify` has passed."""
    try:
        with ZipFile(file) as archive:
            whole = json.loads(archive.read(DOCUMENT))
            for place in whole["arrays"]:
                array = _read_array(archive, file, name := _member(place))
                if shape := whole["sparse"].get(name):
                    kept = np.unpackbits(
                        _read_array(archive, file, name + MASK), count=math.prod(shape)
                    ).view(bool)
                    values, array = array, np.zeros(shape, array.dtype)
                    array[kept.reshape(shape)] = values
                reduce(getitem, place[:-1], whole["state"])[place[-1]] = array
    except MALFORMED as error:
        raise Damaged(str(error)) from None
    return whole["state"]


def _write_array(archive: ZipFile, name: str, header: Any, blocks: Iterable[NDArray[Any]]) -> None:
    with archive.open(name + ".npy", "w", force_zip64=True) as member:
        npy.write_array_header_1_0(member, header)
        for block in blocks:
            member.write(block.view(np.uint8).data)


def _read_array(archive: ZipFile, file: BinaryIO, name: str) -> NDArray[Any]:
    """Reading through the archive would copy and check each byte again."""
    file.seek(archive.getinfo(name + ".npy").header_offset)
    file.seek(sum(MEMBER_HEAD.unpack(file.read(MEMBER_HEAD.size))), 1)
    return npy.read_array(file)


def _is_sparse(array: NDArray[Any]) -> bool:
    if array.dtype.kind != "f" or np.isfortran(array):
        return False
    zeros = array.size - int(np.count_nonzero(_bits(array)))
    return zeros * array.itemsize >= SPARSE and zeros > array.size / 16


def _bits(array: NDArray[Any]) -> NDArray[Any]:
    """As whole numbers, so that -0.0 is no zero."""
    return array.view(f"u{array.itemsize}")


def _checksum(file: BinaryIO) -> bytes:
    """Of all before the place for it, where the file is left."""
    checksum, remaining = 0, file.seek(0, 2) - CHECKSUM.size
    file.seek(0)
    while block := file.read(min(BLOCK, remaining)):
        checksum, remaining = zlib.crc32(block, checksum), remaining - len(block)
    return CHECKSUM.pack(checksum)


def _find_arrays(node: dict[str, Any] | list[Any], place: Place, found: dict[Place, NDArray[Any]]) -> None:
    for key, item in node.items() if isinstance(node, dict) else enumerate(node):
        if type(item) is dict or (type(item) is list and set(map(type, item)) != {float}):
            _find_arrays(item, (*place, key), found)
        elif type(item) is np.ndarray:
            found[*place, key] = item


def _member(place: Place) -> str:
    return "/".join(map(str, place))
