"""The tree of names seen so far, each judged once. It is a cache: dropping it changes no result."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from edgewatch.ingest.message import Kind
from edgewatch.ingest.payloads import dialects
from edgewatch.ingest.payloads.dialects import Dialect
from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH, TOO_LONG
from edgewatch.ingest.payloads.rules import as_kind, spell
from edgewatch.ingest.payloads.shapes import Shape
from edgewatch.ingest.payloads.vocabulary import KIND_OF_NAME, NAMES, OWN, TOPICS

CACHE_BYTES = 6 * 2**20  # holds the largest message allowed; when it is full it starts afresh
ENTRY_BYTES = 330  # one cached name or shape, without its text
KEY_BYTES = 60  # one key of a cached shape, without its text

# A field's key, an array's index, the names of a device, or the dialect that a payload revealed.
Step = str | int | tuple[str, ...] | Dialect


class Name:
    """A topic, or a place in its payloads.

    `closed` is the reason to set aside all that lies beneath it, and `aside` the reason to set aside a value
    found at it. Both are worked out when first needed, since most names are only a branch or only a leaf.
    """

    __slots__ = ("aside", "below", "closed", "dialect", "kind", "path", "text")

    def __init__(self, path: str, dialect: Dialect, closed: str | None = None) -> None:
        self.path = self.text = path
        self.dialect = dialect
        self.closed = closed
        self.aside: str | None = UNJUDGED
        self.kind: Kind | None = None
        self.below: dict[Step, Name] | None = None


UNJUDGED = "not judged yet"
_TOO_LONG = Name("(a name that is too long)", dialects.GENERAL, TOO_LONG)
_TOO_LONG.aside = TOO_LONG


class Names:
    """Finds and judges names. `keep` lists globs for names to read although a rule sets them aside."""

    def __init__(self, keep: Sequence[str] = ()) -> None:
        self.keep = list(keep)
        self.topics: dict[str, Name] = {}
        self.shapes: dict[tuple[str, ...], tuple[Shape, Dialect]] = {}
        self.size = 0

    def add_topic(self, topic: str, declared: str | None) -> Name:
        """`declared` is the verdict that follows from what the publisher said about this topic."""
        if len(topic) > MAX_NAME_LENGTH:
            return _TOO_LONG
        dialect, spelt = dialects.by_topic(topic), spell(topic)
        kind = as_kind(declared)
        closed = None if dialect is dialects.SPARKPLUG else TOPICS.judge(spelt)
        closed = closed or (None if kind else declared) or _closing(dialect, spelt)
        # A broad glob must not let commands in, so it takes one that spells the topic out.
        if closed != OWN and any(glob.startswith(topic) for glob in self.keep):
            closed = None
        name = self.topics[topic] = Name(topic, dialect, closed)
        name.kind = kind
        self.size += ENTRY_BYTES + 2 * len(topic)
        return name

    def add_shape(self, keys: tuple[str, ...]) -> tuple[Shape, Dialect]:
        found = self.shapes[keys] = Shape(keys), dialects.by_keys(set(keys))
        self.size += 2 * ENTRY_BYTES + sum(KEY_BYTES + len(key) for key in keys)
        return found

    def open(self, name: Name) -> dict[Step, Name]:
        """The names beneath one that turns out to be a branch."""
        if not (name.closed or self.keep):
            name.closed = _closing(name.dialect, spell(name.path))
        name.below = {}
        self.size += ENTRY_BYTES
        return name.below

    def step(self, name: Name, step: Step) -> Name:
        below = self.open(name) if name.below is None else name.below
        if (found := below.get(step)) is not None:
            return found
        if name is _TOO_LONG:
            return name
        if isinstance(step, Dialect):
            found = Name(name.path, step)
        else:
            parts = _lacking(name.path, step) if isinstance(step, tuple) else [str(step)]
            found = Name("/".join([name.path, *parts]), name.dialect, name.closed)
        if len(found.path) > MAX_NAME_LENGTH:
            return _TOO_LONG
        below[step] = found
        self.size += ENTRY_BYTES + 2 * len(found.path)
        return found

    def judge(self, name: Name) -> str | None:
        """Settles the final text and the kind of a name that turns out to hold a value."""
        for pattern, replacement in name.dialect.renames:
            name.text = re.sub(pattern, replacement, name.text)
        # Wrappers are taken off by renaming, while the route that a value took shows in its path.
        spelt = spell(name.text)
        verdict = name.dialect.rules.judge(spelt if name.text is name.path else spell(name.path))
        if verdict is None or as_kind(verdict):
            verdict = NAMES.judge(spelt) or verdict or KIND_OF_NAME.judge(spelt)
        name.kind = name.kind or as_kind(verdict)
        kept = as_kind(verdict) or any(fnmatchcase(name.text, glob) for glob in self.keep)
        name.aside = None if kept else verdict
        return name.aside


def _closing(dialect: Dialect, spelt: str) -> str | None:
    """The reason to set aside a whole branch. The added character keeps the rules for leaves from matching."""
    verdict = dialect.rules.judge(spelt + "*")
    return None if as_kind(verdict) else verdict


def _lacking(path: str, device: tuple[str, ...]) -> list[str]:
    """The parts of a device's name that the path does not already give. A short part may be there by chance."""
    levels = set(map(_squash, path.split("/")))
    given = [_squash(part.rpartition("=")[2]) in levels for part in device]
    return [
        part
        for part, there in zip(device, given, strict=True)
        if not (there and (len(part) > 3 or all(given)))
    ]


def _squash(text: str) -> str:
    """One spelling for `02:A4:C1` and `02a4c1`."""
    return text.replace(":", "").lower()
