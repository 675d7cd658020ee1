"""Encodes Sparkplug B by hand from the specification's field numbers, independently of the product."""

import struct

INT8, INT16, INT32, INT64, UINT32, UINT64, FLOAT, DOUBLE, BOOLEAN, STRING, DATE = (
    1, 2, 3, 4, 7, 8, 9, 10, 11, 12, 13,
)  # fmt: skip
TEMPLATE, INT16_ARRAY, FLOAT_ARRAY, BOOLEAN_ARRAY = 19, 23, 30, 32
FIELDS = {"alias": 2, "timestamp": 3, "datatype": 4, "historical": 5, "null": 7, "int": 10, "long": 11}
FIELDS |= {"float": 12, "double": 13, "boolean": 14, "string": 15, "bytes": 16, "template": 18}


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, float):
        wire, code = (5, "<f") if number == FIELDS["float"] else (1, "<d")
        return varint(number << 3 | wire) + struct.pack(code, value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def metric(name=None, quality=None, unit=None, **fields):
    """A metric as it stands in a payload or a template."""
    data = (field(1, name) if name else b"") + b"".join(field(FIELDS[k], v) for k, v in fields.items())
    if quality is not None:
        data += field(9, field(1, "Quality") + field(2, field(1, INT32) + field(3, quality)))
    elif unit is not None:
        data += field(9, field(1, "engUnit") + field(2, field(1, STRING) + field(8, unit)))
    return field(2, data)


def payload(*metrics, time=1780000000):
    return field(1, time * 1000) + b"".join(metrics)
