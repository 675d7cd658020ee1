"""The part of Sparkplug B's protobuf schema that carries values. Importing this loads protobuf."""

from __future__ import annotations

import zlib
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from edgewatch.ingest.payloads.limits import MAX_PAYLOAD_BYTES, TOO_LARGE, UNREADABLE, Refused

# Each field is "number type name", where [] repeats it and | puts it in the one-of `value`. Strings are
# bytes so that a bad one spoils nothing else, and `int_value` is wide because some encoders sign-extend it.
SCHEMA = {
    "Payload": "1 uint64 timestamp, 2 Metric[] metrics, 3 uint64 seq, 4 bytes uuid, 5 bytes body",
    "Metric": "1 bytes name, 2 uint64 alias, 3 uint64 timestamp, 4 uint32 datatype, 5 bool is_historical,"
    " 7 bool is_null, 9 PropertySet properties, 10 uint64| int_value, 11 uint64| long_value,"
    " 12 float| float_value, 13 double| double_value, 14 bool| boolean_value, 15 bytes| string_value,"
    " 16 bytes| bytes_value, 18 Template| template_value",
    "Template": "2 Metric[] metrics, 4 bytes template_ref, 5 bool is_definition",
    "PropertySet": "1 bytes[] keys, 2 PropertyValue[] values",
    "PropertyValue": "1 uint32 type, 3 uint64| int_value, 4 uint64| long_value, 8 bytes| string_value",
}


def _payload_class() -> Any:
    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    for name, fields in SCHEMA.items():
        described = file.message_type.add(name=name)
        if "|" in fields:
            described.oneof_decl.add(name="value")
        for number, marked, label in map(str.split, fields.split(",")):
            form = marked.rstrip("[]|")
            described.field.add(
                name=label,
                number=int(number),
                label=Field.LABEL_REPEATED if "[" in marked else Field.LABEL_OPTIONAL,
                type=Field.TYPE_MESSAGE if form in SCHEMA else getattr(Field, f"TYPE_{form.upper()}"),
                type_name=f".{form}" if form in SCHEMA else None,
                oneof_index=0 if "|" in marked else None,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def parse(data: bytes) -> Any:
    try:
        payload = Payload.FromString(data)
        if payload.uuid != b"SPBV1.0_COMPRESSED":
            return payload
        data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(payload.body, MAX_PAYLOAD_BYTES + 1)
        if len(data) > MAX_PAYLOAD_BYTES:
            raise Refused(TOO_LARGE)
        return Payload.FromString(data)
    except (message.DecodeError, zlib.error):
        raise Refused(UNREADABLE) from None
