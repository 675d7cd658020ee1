"""Captures: one MQTT message a line, as `mosquitto_sub -F %j` prints them."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from edgewatch.events import utc
from edgewatch.ingest.message import Message
from edgewatch.ingest.recordings.dates import read_unix_or_iso
from edgewatch.ingest.recordings.recording import Capture
from edgewatch.ingest.recordings.source import Source, quote

_NOTE = re.compile(r"\s*(?:$|#|//|```)")
_ADVICE = "record it with `edgewatch scan --record FILE` or `mosquitto_sub -v -t '#' -F %j`"


def is_capture(source: Source) -> bool:
    first = next((line for line in source.ahead() if not _NOTE.match(line)), "")
    return bool(re.match(r"\s*(?:\{|\[\s*(?:\{|$))", first))


def read_capture(source: Source) -> Capture:
    return Capture(_messages(source), source.progress)


def _messages(source: Source) -> Iterator[Message]:
    for number, line in enumerate(source.lines(), 1):
        try:
            record = _parse(line)
        except (ValueError, RecursionError):
            if _NOTE.match(line):
                continue
            if line.endswith("\n") or number == 1:
                raise source.error(f"not one whole JSON object; {_ADVICE}", number) from None
            source.warn("skipped, as the recording stopped in the middle of it", number)
            continue
        try:
            message = _message(record)
        except KeyError as error:
            raise source.error(f"the message has no {error}; {_ADVICE}", number) from None
        except (AttributeError, TypeError):
            raise source.error(f"{quote(line)} is not a message; {_ADVICE}", number) from None
        except ValueError as error:
            raise source.error(f"{error}; correct or remove the line", number) from None
        yield message


def _parse(line: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:  # mosquitto_sub prints the bytes of a binary payload as they are
        return json.loads(line, strict=False)


def _message(record: dict[str, Any]) -> Message:
    time, topic = read_unix_or_iso(record["tst"]), record["topic"]
    if not topic.isascii():
        topic = topic.encode(errors="replace").decode()
    if "payload_base64" in record:
        try:
            payload = base64.b64decode(record["payload_base64"], validate=True)
        except ValueError:
            raise ValueError("payload_base64 is not Base64") from None
    elif isinstance(text := record["payload"], str):
        payload = text.encode(errors="surrogatepass")
    else:  # null for an empty payload, or the document itself from `-F %J`
        payload = b"" if text is None else json.dumps(text).encode()
    return Message(time, topic, payload, record.get("retain") in (1, "1", "true"))


def capture_line(message: Message) -> bytes:
    """A message as a line of a capture."""
    time = utc(message.time).strftime("%Y-%m-%dT%H:%M:%S.%fZ%z")
    record = {"tst": time, "topic": message.topic, "retain": int(message.retain)}
    try:
        record["payload"] = message.payload.decode()
    except UnicodeDecodeError:
        record["payload_base64"] = base64.b64encode(message.payload).decode()
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
