"""Matches the names in an export to those of the sensors on a broker."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import orjson

from edgewatch.ingest.census import MOST_NAMES
from edgewatch.ingest.message import Description, Message
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.payloads.declarations import STEP, declared
from edgewatch.ingest.payloads.limits import MAX_PAYLOAD_BYTES
from edgewatch.ingest.payloads.rules import spell
from edgewatch.ingest.payloads.units import split_title
from edgewatch.settings import Settings

LIKELY = 0.5  # share of their words that two names must have in common
FILLERS = {"sensor", "state", "value", "pv"}  # words that tell no sensor from another
STEM = 4  # letters by which words are compared, so that temp is temperature

Worded = list[tuple[str, frozenset[str]]]  # names, each with its words


@dataclass
class LiveNames:
    """The sensors that a broker's messages have, or that Home Assistant's discovery announces."""

    settings: Settings
    sources: dict[str, Description] = field(default_factory=dict)
    entities: dict[str, set[str]] = field(
        default_factory=lambda: defaultdict(set)
    )  # sources, by an entity's id

    def __post_init__(self) -> None:
        self._reader = PayloadReader(list(self.settings.keep))
        self._givers = {name: source for source, name in self.settings.rename.items()}

    def receive(self, message: Message) -> None:
        if len(self.sources) >= MOST_NAMES:
            return
        if message.topic.endswith("/config") and len(message.payload) <= MAX_PAYLOAD_BYTES:
            with suppress(AttributeError, TypeError, ValueError):  # it is no discovery
                for topic, path, fields in declared(message.topic, message.payload):
                    self._discover(topic, path, fields)
        if self.settings.subscribes(message.topic):
            new = [reading for reading in self._reader.read(message) if reading.name not in self.sources]
            self.sources |= self._reader.describe(message, new)

    def source_of(self, name: str) -> str:
        """The sensor that a name is certain to mean, by the settings or by discovery. Otherwise the name."""
        if name in self.sources or name in self.settings.rename or name in self._givers:
            return self._givers.get(name, name)
        sources = self.entities.get(_slug(re.sub(r"^[a-z_]+\.", "", name)), ())
        return next(iter(sources)) if len(sources) == 1 else name

    def likely(self, names: Iterable[str]) -> dict[str, str]:
        """For `names` that are not live, the free sensor that is most alike, if no other name is more so."""
        given = dict.fromkeys(names)
        wanted = [(name, _words(name)) for name in given if name not in self.sources]
        free = [
            (source, _words(spelling))
            for source, description in self.sources.items()
            if source not in given and not self.settings.left_out(source)
            for spelling in (source, description.title or "")
        ]
        pairs = [*_within(wanted, free), *((b, a, score) for a, b, score in _within(free, wanted))]
        scores: dict[tuple[str, str], float] = {}
        for name, source, score in sorted(pairs):  # the better spelling comes last
            if score >= LIKELY:
                scores[name, source] = score
        return _mutual_best(scores)

    def _discover(self, topic: str, path: str, fields: Mapping[str, str | None]) -> None:
        """Its sensor may not report for an hour, so its name is that in a payload made up for it."""
        document: object = 0.5
        for key in reversed(path.split(STEP)[1:]):
            document = {key: document}
        readings = PayloadReader(self._reader.keep).read(Message(0.0, topic, orjson.dumps(document)))
        if len(readings) == 1 and self.settings.subscribes(topic):
            self.sources[readings[0].name] = Description(fields.get("title"), fields.get("unit"), topic)
            for name in filter(None, (fields.get("entity"), fields.get("title"))):
                self.entities[_slug(name)].add(readings[0].name)


def _slug(name: str) -> str:
    """A name as Home Assistant spells it in an entity's id.

    >>> _slug("Küche: Temp. 2")
    'kuche_temp_2'
    """
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c)
    )
    return "_".join(re.findall(r"[^\W_]+", letters))


def _words(name: str) -> frozenset[str]:
    parts = split_title(name)
    words = re.findall(r"\d+|[^\W\d_]+", _slug(spell(parts[0] if parts and parts[1] else name)))
    return frozenset(w.lstrip("0") or "0" if w.isdigit() else w[:STEM] for w in words if w not in FILLERS)


def _within(parts: Worded, wholes: Worded) -> Iterator[tuple[str, str, float]]:
    """Each pair whose second has all the words of the first, with Dice's coefficient: pump 1 is not pump 2.

    Only the names that have a part's rarest word are tried.
    """
    having = defaultdict[str, Worded](list)
    for whole, words in wholes:
        for word in words:
            having[word].append((whole, words))
    for part, words in parts:
        for whole, others in min((having[word] for word in words), key=len, default=[]):
            if words <= others:
                yield part, whole, 2 * len(words) / (len(words) + len(others))


def _mutual_best(scores: Mapping[tuple[str, str], float]) -> dict[str, str]:
    best: dict[tuple[int, str], float] = defaultdict(float)
    for pair, score in scores.items():
        for end in enumerate(pair):
            best[end] = max(best[end], score)
    ties = Counter(end for pair, score in scores.items() for end in enumerate(pair) if score == best[end])
    return dict(
        pair
        for pair, score in scores.items()
        if all(score == best[e] and ties[e] == 1 for e in enumerate(pair))
    )
