"""The contents of a file of format 1.

    length of the JSON (u64) | JSON | the arrays' bytes

In the JSON an object is its fields by name, a dict is a list of [key, value], a tuple or set is a list, and
an array is [dtype, shape, order, offset of its bytes after the JSON].
"""

from __future__ import annotations

import json
import re
from typing import Any, BinaryIO, cast

import numpy as np

Tree = dict[str, Any]


def read_tree(file: BinaryIO) -> Tree:
    """The JSON, with the arrays in their places."""
    text = file.read(int.from_bytes(file.read(8), "little"))
    start = file.tell()

    def with_arrays(fields: Tree) -> Tree:
        for name, value in fields.items():
            match value:
                case [str(dtype), list(shape), "C" | "F" as order, int(offset)]:
                    if not re.fullmatch(r"[<|][biuf]\d", dtype):
                        raise ValueError(f"{name} is an array of {dtype:.20}")
                    array = fields[name] = np.empty(shape, dtype, order)
                    file.seek(start + offset)
                    cast(Any, file).readinto(array.ravel(order).view(np.uint8).data)
        return fields

    return cast(Tree, json.loads(text, object_hook=with_arrays))
