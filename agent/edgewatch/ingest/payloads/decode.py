"""From bytes that are not strict JSON to a document: firmware's JSON, bare values or line protocol."""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

import orjson

from edgewatch.ingest.payloads.joined import split
from edgewatch.ingest.payloads.limits import MAX_FIELDS, TOO_DEEP, TOO_MANY, UNREADABLE, Refused
from edgewatch.ingest.payloads.values import GAPS, read_text

_PADDING = "\ufeff\0 \t\r\n"  # from Windows scripts, C strings and shell pipes
# Repeats are possessive, since remembering where to backtrack would take 300 bytes a character.
_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*+"?|[^\s",:\[\]{}]+')

_NAME = r"(?:[^\\ ,=]+|\\.)++"
_FIELD = rf'({_NAME})=("(?:[^"\\]+|\\.)*+"|[^ ,"]+)'
_TAG = re.compile(rf",({_NAME})=({_NAME})")
_FIELDS = re.compile(_FIELD)
_LINE = re.compile(
    rf"(?P<name>{_NAME})(?P<tags>(?:{_TAG.pattern})*) (?P<fields>{_FIELD}(?:,{_FIELD})*)"
    r"(?: (?P<stamp>-?\d+))?"
)
_ESCAPE = re.compile(r"\\([ ,=])")
_BOOLEANS = {"t": True, "true": True, "f": False, "false": False}


class Point(NamedTuple):
    """A line of InfluxDB's line protocol."""

    name: str
    tags: dict[str, Any]
    fields: dict[str, Any]
    stamp: object


class Points(tuple[Point, ...]):
    """A payload in line protocol."""


def decode(payload: bytes) -> Any:
    """The JSON document, number, state or Points in a payload; None for a gap."""
    text = payload.decode(errors="replace").strip(_PADDING)
    if text.startswith(("{", "[", '"')):
        return parse_json(text)
    if (value := read_text(text)) is not None:
        return value
    if text.lower() in GAPS or text.lower() in ("online", "offline"):
        return None
    if (fields := text.count("=")) > MAX_FIELDS:
        raise Refused(TOO_MANY)
    lines = (_LINE.fullmatch(line.strip()) for line in text.split("\n") if not line.startswith("#"))
    if fields and (found := Points(_point(line) for line in lines if line)):
        return found
    if joined := split(text):
        return joined
    raise Refused(UNREADABLE)


def spelt_document(payload: bytes) -> Any:
    """The document in any payload, in which a bare value stays text, with its unit."""
    text = payload.decode(errors="replace").strip(_PADDING)
    document = text if read_text(text) is not None else decode(payload)
    return parse_json(document) if type(document) is str and document.startswith(("{", "[")) else document


def parse_json(text: str) -> Any:
    """JSON, also with the `nan`, `ovf` or `007` that firmware prints, and with Python's single quotes.

    Only single values are mended. A message that was cut off stays unreadable.
    """
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise Refused(TOO_DEEP) from None
    if text.count(",") > MAX_FIELDS:
        raise Refused(TOO_MANY)
    try:
        return orjson.loads(
            _TOKEN.sub(_mend, text if '"' in text else text.replace("'", '"'), 2 * MAX_FIELDS)
        )
    except orjson.JSONDecodeError:
        raise Refused(UNREADABLE) from None


def _mend(token: re.Match[str]) -> str:
    return token[0] if token[0][0] == '"' else orjson.dumps(_literal(token[0])).decode()


def _literal(text: str) -> float | int | bool | None:
    try:
        number = float(text)
    except ValueError:
        return _BOOLEANS.get(text.lower())
    if not math.isfinite(number):
        return None
    return int(number) if text.isdigit() and number < 2**53 else number  # an id stays an integer


def _point(line: re.Match[str]) -> Point:
    tags = {_unescape(key): _unescape(value) for key, value in _TAG.findall(line["tags"])}
    fields = {
        _unescape(key): _literal(value[:-1] if value[-1] in "iu" else value)
        for key, value in _FIELDS.findall(line["fields"])
    }
    return Point(_unescape(line["name"]), tags, fields, line["stamp"])


def _unescape(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text
