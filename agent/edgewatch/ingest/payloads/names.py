"""The tree of names seen so far, each judged once. It is a cache: dropping it changes no name."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from edgewatch.ingest.message import Kind
from edgewatch.ingest.payloads import dialects
from edgewatch.ingest.payloads.dialects import Dialect
from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH, TOO_LONG
from edgewatch.ingest.payloads.rules import as_kind, spell
from edgewatch.ingest.payloads.sentinels import ANYWHERE, LEAST_REACH, NEAR, sentinels_of
from edgewatch.ingest.payloads.shapes import Shape
from edgewatch.ingest.payloads.sparkplug import original_topic
from edgewatch.ingest.payloads.vocabulary import KIND_OF_NAME, NAMES, OWN, TOPICS

CACHE_BYTES = 6 * 2**20  # holds a message with the most fields allowed; when it is full it starts afresh
SENSOR_BYTES = 4096  # what it may hold for each sensor, if that is more: a topic of its own with six fields
ENTRY_BYTES = 340  # one cached name or table of names, without its text
SHAPE_BYTES = 800  # one cached shape, without its keys
KEY_BYTES = 180  # one key of a cached shape, without its text
UNJUDGED = "not judged yet"

# A field's key, an array's index, the names of a device, or the dialect that a payload revealed.
Step = str | int | tuple[str, ...] | Dialect


class Name:
    """A topic, or a place in its payloads.

    `left_out` is the reason to set aside all that lies beneath it, and `closed` the same unless `keep` may
    want some of that. `aside` is the reason to set aside a value found at it, whose sensor is called `text`.
    Its readings so far, and what is near them, lie between `least` and `most`. A value between `low` and
    `high` is in that range and none of the `sentinels`, and so needs no second look.
    Each is worked out when first needed, since most names are only a branch or only a leaf.
    A topic's units are looked for again at the time `review`.
    """

    __slots__ = (
        "aside",
        "below",
        "closed",
        "dialect",
        "high",
        "kind",
        "least",
        "left_out",
        "low",
        "most",
        "path",
        "review",
        "sentinels",
        "text",
    )

    def __init__(self, path: str, dialect: Dialect, left_out: str | None = None) -> None:
        self.path = self.text = path
        self.dialect = dialect
        self.left_out = left_out
        self.closed: str | None = None
        self.aside: str | None = UNJUDGED
        self.kind: Kind | None = None
        self.below: dict[Step, Name] | None = None
        self.review = -math.inf
        self.sentinels = ANYWHERE
        self.low = self.least = math.inf
        self.high = self.most = -math.inf

    def widen(self, value: float) -> None:
        """Take a reading into the range."""
        reach = NEAR * abs(value) + LEAST_REACH
        self.least, self.most = min(self.least, value - reach), max(self.most, value + reach)
        self.low, self.high = max(self.least, self.sentinels.low), min(self.most, self.sentinels.high)


_TOO_LONG = Name("(a name that is too long)", dialects.GENERAL)
_TOO_LONG.aside = _TOO_LONG.closed = TOO_LONG
_TOO_LONG.below = {}


class Names:
    """Finds and judges names. `keep` lists globs for names to read although a rule sets them aside."""

    def __init__(self, keep: Sequence[str] = ()) -> None:
        self.keep = keep[:]
        self._kept_stems = [re.split(r"[*?[]", glob)[0] for glob in keep]
        self.topics: dict[str, Name] = {}
        self.shapes: dict[tuple[str, ...], tuple[Shape, Dialect]] = {}
        self.kept: set[str] = set()  # sensors that only `keep` lets through
        self.size = 0

    def add_topic(self, topic: str, declared: str | None) -> Name:
        """`declared` is the verdict that follows from what the publisher said about this topic."""
        if len(topic) > MAX_NAME_LENGTH:
            return _TOO_LONG
        path = original_topic(topic)
        name = self.topics[topic] = Name(path, dialects.by_topic(path))
        name.kind = as_kind(declared)
        if name.dialect is not dialects.SPARKPLUG:  # whose levels are all names, apart from the verb
            name.left_out = TOPICS.judge(spell(topic)) or (None if name.kind else declared)
        self._close(name)
        self.size += ENTRY_BYTES + 2 * len(topic)
        return name

    def add_shape(self, keys: tuple[str, ...]) -> tuple[Shape, Dialect]:
        shape = Shape(keys)
        found = self.shapes[keys] = shape, dialects.by_keys(shape.keys)
        self.size += SHAPE_BYTES + sum(KEY_BYTES + len(key) for key in keys)
        return found

    def open(self, name: Name) -> dict[Step, Name]:
        """The names beneath one that turns out to be a branch."""
        self._close(name)
        name.below = {}
        self.size += ENTRY_BYTES
        return name.below

    def step(self, name: Name, step: Step) -> Name:
        below = self.open(name) if name.below is None else name.below
        if (found := below.get(step)) is not None:
            return found
        if isinstance(step, Dialect):
            found = Name(name.path, step, name.left_out)
        else:
            parts = _lacking(name.path, step) if isinstance(step, tuple) else [str(step)]
            found = Name("/".join([name.path, *parts]), name.dialect, name.left_out)
        if name is _TOO_LONG or len(found.path) > MAX_NAME_LENGTH:
            return _TOO_LONG
        below[step] = found
        self.size += ENTRY_BYTES + len(found.path) + len(str(step))
        return found

    def judge(self, name: Name) -> str | None:
        """Settles the final text and the kind of a name that turns out to hold a value."""
        for pattern, replacement in name.dialect.renames:
            name.text = re.sub(pattern, replacement, name.text)
        # The route that a value took shows in its path, while renaming takes wrappers off its last word.
        spelt = spell(name.text)
        verdict = name.dialect.rules.judge(spelt if name.text == name.path else spell(name.path))
        if verdict is None or as_kind(verdict):
            verdict = NAMES.judge(spelt) or verdict or KIND_OF_NAME.judge(spelt)
        name.kind = name.kind or as_kind(verdict)
        name.sentinels = sentinels_of(spelt)
        name.aside = name.left_out or (None if as_kind(verdict) else verdict)
        if name.aside and any(fnmatchcase(name.text, glob) for glob in self.keep):
            name.aside = None
            self.kept.add(name.text)
        return name.aside

    def _close(self, name: Name) -> None:
        if not name.left_out:
            verdict = name.dialect.rules.judge(spell(name.path) + "*")  # so that no rule for a leaf matches
            name.left_out = None if as_kind(verdict) else verdict
        wanted = any(stem.startswith(name.path) or name.path.startswith(stem) for stem in self._kept_stems)
        name.closed = None if wanted and name.left_out != OWN else name.left_out


def _lacking(path: str, device: tuple[str, ...]) -> list[str]:
    """The parts of a device's name that the path lacks. A short part may be there by chance."""
    levels = set(_squash(path).split("/"))
    given = [_squash(part.rpartition("=")[2]) in levels for part in device]
    if all(given):
        return []
    return [part for part, there in zip(device, given, strict=True) if not there or len(part) <= 3]


def _squash(text: str) -> str:
    """One spelling for `02:A4:C1` and `02a4c1`."""
    return text.replace(":", "").lower()
