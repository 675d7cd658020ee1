"""The general reader: collects the values in a decoded payload, under names that no order affects."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from edgewatch.ingest.message import Reading
from edgewatch.ingest.payloads import dialects
from edgewatch.ingest.payloads.decode import Points, parse_json
from edgewatch.ingest.payloads.envelopes import Entry, is_senml_after_base_time, is_telegraf_batch
from edgewatch.ingest.payloads.joined import split
from edgewatch.ingest.payloads.limits import BAD_QUALITY, MAX_DEPTH, MAX_FIELDS, TOO_DEEP, TOO_MANY, Refused
from edgewatch.ingest.payloads.names import UNJUDGED, Name, Names
from edgewatch.ingest.payloads.numbering import Numbering, time_in_id
from edgewatch.ingest.payloads.rules import spell
from edgewatch.ingest.payloads.sentinels import is_code
from edgewatch.ingest.payloads.shapes import Shape, is_bad_status
from edgewatch.ingest.payloads.values import LARGEST, read_stamp, read_text
from edgewatch.ingest.payloads.vocabulary import (
    ERROR,
    MAYBE_TIME,
    STATUS,
    TIMESTAMP,
)

LONGEST_ARRAY = 128  # bare numbers; more are a waveform or a spectrum, not one sensor each
CLOCK_WINDOW = 600.0  # seconds; a value this close to the time of arrival is a clock, whatever its name
LONGEST_COUNT = 18  # digits; more do not fit the 64 bits in which a number is saved
WAVEFORM = "waveform"
NO_VALUE = "no number or state"
NO_PROBE = "disconnected probe"
NO_VALUE_CODE = "code for no value"
LARGEST_SHORT = 65535  # the end of a 16-bit register

Fields = dict[str, Any]
Identity = dict[str, str]  # the fields that name an object, in the order of its name

_new = tuple.__new__  # makes a Reading in half the time of its constructor


class Walk:
    """One pass over one payload. Afterwards `found` has its readings and `aside` the rest, with reasons."""

    __slots__ = ("aside", "batched", "fields", "found", "names", "now", "numbering", "remember")

    def __init__(self, names: Names, now: float, numbering: Numbering, remember: bool) -> None:
        self.names = names
        self.numbering = numbering
        self.remember = remember
        self.now = now
        self.found: list[Reading] = []
        self.aside: list[tuple[Name, str]] = []
        self.fields = 0
        self.batched = False

    def document(self, topic: Name, document: Any) -> None:
        """Reads a whole payload, in the dialect that its topic or its keys reveal."""
        if type(document) is str and document.startswith(("{", "[")):  # encoded twice
            document = parse_json(document)
        shape, dialect, first = None, topic.dialect, document
        if type(document) is dict and "metrics" in document and is_telegraf_batch(document):
            first = document["metrics"]
        if type(first) is list and first:
            if is_senml_after_base_time(first):
                dialect = dialects.SENML
            first = first[0]
        if type(first) is dict:
            shape, keyed = self.shape(first)
            if dialect is dialects.GENERAL or (keyed.unwrap and not dialect.unwrap):
                dialect = keyed
        elif type(document) is Points:
            dialect = dialects.LINE_PROTOCOL
        if dialect is not topic.dialect:
            topic = self.names.step(topic, dialect)
        if dialect.unwrap and (shape or dialect is dialects.LINE_PROTOCOL):
            self.entries(topic, dialect.unwrap(document, self.now))
        elif shape and first is document:
            self._object(topic, document, shape, None, 1)
        else:
            self._value(topic, document, None, 0)

    def entries(self, topic: Name, entries: Iterable[Entry]) -> None:
        step = self.names.step
        for count, (device, key, value, stamp) in enumerate(entries):
            self.batched |= count > 0
            self._count(1, 0)
            name = step(topic, device) if device else topic
            self._value(name if key is None else step(name, key), value, stamp, 1)

    def _value(self, name: Name, value: Any, stamp: float | None, depth: int) -> None:
        form = type(value)
        if form is dict:
            self._object(name, value, self.shape(value)[0], stamp, depth + 1)
            return
        if form is list:
            self._array(name, value, stamp, depth + 1)
            return
        aside = self.names.judge(name) if name.aside is UNJUDGED else name.aside
        if form is str and not aside:
            text, value = value, read_text(value)
            if value is None and (joined := split(text)):
                self._value(name, joined, stamp, depth)
                return
        if aside or value is None or form is Refused:
            self.aside.append((name, aside or (NO_VALUE if value is None else value.args[0])))
        elif type(value) is bool:
            self.found.append(_new(Reading, (name.text, float(value), "state", stamp)))
        elif name.low < value < name.high or not (aside := self._suspect(name, value)):
            self.found.append(_new(Reading, (name.text, float(value), name.kind, stamp)))
        else:
            self.aside.append((name, aside))

    def _suspect(self, name: Name, value: float) -> str | None:
        """Why a value outside the sensor's range is no reading. If it is one, the range grows."""
        if not abs(value) < LARGEST:
            return NO_VALUE
        if value in name.sentinels.values:
            return NO_PROBE
        if is_bad_status(value) and re.search(STATUS, spell(name.text)):
            return ERROR
        time = read_stamp(value)
        if time and (abs(time - self.now) < CLOCK_WINDOW or re.search(MAYBE_TIME, spell(name.text))):
            return TIMESTAMP
        common = value in name.sentinels.jumps
        if not name.least < value < name.most and (common or value in name.sentinels.codes or is_code(value)):
            # With no reading to compare it to, a count may well stand at the end of 16 bits.
            # Sparkplug has its own way to say that there is no value.
            common |= name.dialect is dialects.SPARKPLUG
            believed = common or (name.kind == "counter" and 0 < value <= LARGEST_SHORT)
            return None if believed and name.least > name.most else NO_VALUE_CODE
        if self.remember:
            name.widen(value)
        return None

    def _object(self, name: Name, fields: Fields, shape: Shape, stamp: float | None, depth: int) -> None:
        if shape.stamp:
            stamp = read_stamp(fields[shape.stamp]) or stamp
        if shape.plain:
            self._fields(name, fields, stamp, depth)
        else:
            self._record(name, fields, shape, self._identity(name, fields, shape, listed=False), stamp, depth)

    def _fields(self, name: Name, fields: Fields, stamp: float | None, depth: int) -> None:
        below = self.names.open(name) if name.below is None else name.below
        if name.closed:
            self.aside.append((name, name.closed))
            return
        self._count(len(fields), depth)
        append = self.found.append
        for key, value in fields.items():
            child = below.get(key) or self.names.step(name, key)
            if type(value) is float and child.aside is None and child.low < value < child.high:
                append(_new(Reading, (child.text, value, child.kind, stamp)))
            else:
                self._value(child, value, stamp, depth)

    def _array(self, name: Name, items: list[Any], stamp: float | None, depth: int) -> None:
        """An element is named by its own fields, or is one of a timed series, or else gets its index."""
        if len(items) > LONGEST_ARRAY and type(items[0]) not in (dict, list):
            self.aside.append((name, WAVEFORM))
            return
        self._count(len(items), depth)
        step = self.names.step
        seen: set[tuple[object, ...]] = set()
        for index, item in enumerate(items):
            if type(item) is list and len(item) == 2 and (pair_stamp := read_stamp(item[0])):
                self.batched = True
                self._value(name, item[1], pair_stamp, depth)
                continue
            if type(item) is not dict:
                self._value(step(name, index), item, stamp, depth)
                continue
            shape = self.shape(item)[0]
            identity = self._identity(name, item, shape, listed=True)
            time = item[shape.stamp] if shape.stamp else None
            if type(time) is not str or ":" not in time:  # a small number under `t` is a temperature
                time = read_stamp(time)
            mark = (*identity.values(), time, shape.keys)
            owner = step(name, index) if mark in seen or not (identity or time) else name
            seen.add(mark)
            self.batched |= bool(time)
            self._record(owner, item, shape, identity, read_stamp(time) or stamp, depth + 1)

    def _record(
        self, name: Name, fields: Fields, shape: Shape, identity: Identity, stamp: float | None, depth: int
    ) -> None:
        """Reads an object in which some fields name, describe or vouch for the others."""
        step = self.names.step
        if identity:
            names = tuple(identity.values())
            # The last name of a record says what is measured, so it stays even if the topic has that word.
            name = step(step(name, names[:-1]), names[-1]) if shape.value else step(name, names)
        if shape.qualities and shape.is_bad(fields):
            self.aside.append((name, BAD_QUALITY))
        elif shape.variant and shape.is_text(fields):
            self.aside.append((name, NO_VALUE))
        elif identity and shape.value:
            self._count(len(fields), depth)
            self._value(name, fields[shape.value], stamp, depth)
            if rest := shape.unread(fields, identity, shape.value):
                self._fields(name, rest, stamp, depth)
        else:
            self.aside += [(step(name, key), reason) for key, reason in shape.aside.items()]
            self._fields(name, shape.unread(fields, identity), stamp, depth)

    def _identity(self, name: Name, fields: Fields, shape: Shape, listed: bool) -> Identity:
        if not name.dialect.records:
            return {}
        identity = shape.identity(fields, listed)
        if not listed and shape.id in identity and self._is_message_id(name, identity, shape, shape.id):
            del identity[shape.id]
        for key in shape.holders:
            if type(holder := fields[key]) is dict:
                held = self.shape(holder)[0].identity(holder, listed=key.startswith("device"))
                identity = {f"{key}/{inner}": value for inner, value in held.items()} | identity
        if shape.resorts and not identity:
            identity = shape.last_resort(fields)
        return identity | shape.label(fields) if shape.labels else identity

    def _is_message_id(self, name: Name, identity: Identity, shape: Shape, key: str) -> bool:
        """Whether the `id` tells the time or has only ever risen. `keep` says that it names devices."""
        text = identity[key]
        if (time := time_in_id(text)) and abs(time - self.now) < CLOCK_WINDOW:
            return True
        if not (text.isdecimal() and len(text) <= LONGEST_COUNT):
            return False
        place = self.names.step(name, tuple([value for k, value in identity.items() if k != key])).path
        counting = place in self.numbering.counting
        if self.remember and not counting:
            self.numbering.note(place, int(text), self.now, shape.addressed)
        return (counting or self.numbering.is_presumed(place)) and f"{place}/{key}" not in self.names.keep

    def shape(self, fields: Fields) -> tuple[Shape, dialects.Dialect]:
        if len(fields) > MAX_FIELDS:
            raise Refused(TOO_MANY)
        keys = tuple(fields)
        return self.names.shapes.get(keys) or self.names.add_shape(keys)

    def _count(self, fields: int, depth: int) -> None:
        self.fields += fields
        if self.fields > MAX_FIELDS or depth > MAX_DEPTH:
            raise Refused(TOO_DEEP if depth > MAX_DEPTH else TOO_MANY)
