"""The small language in which the tables say what a name means."""

from __future__ import annotations

import re
from functools import cached_property
from typing import cast, get_args

from edgewatch.ingest.message import Kind

KINDS: tuple[str, ...] = get_args(Kind)

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_PUNCTUATION = re.compile(r"[^\w/$]+")


def spell(name: str) -> str:
    """A name as the rules see it: lower-case words joined by `_`, with `/` around every level.

    >>> spell("Mill.PLC3/FeedRate (t-h)")
    '/mill/plc3/feed_rate_t_h/'
    """
    words = _PUNCTUATION.sub("_", _HUMP.sub("_", name).lower().replace(".", "/"))
    return f"/{words}/".replace("_/", "/")


def any_of(words: str) -> str:
    """A pattern for any of the space-separated words, each of which is itself a pattern.

    `_` is optional, so `last_seen` matches `lastseen`. `*_` and `_*` stand for any further words.
    """
    pattern = "|".join(words.split()).replace("*_", "<").replace("_*", ">").replace("_", "_?")
    return "(?:" + pattern.replace("<", r"(?:\w*_)?").replace(">", r"(?:_\w*)?") + ")"


def level(words: str) -> str:
    """Matches a name with one of these words as any of its levels, and so all that lies beneath."""
    return f"/{any_of(words)}/"


def leaf(words: str) -> str:
    """Matches the name of a value that ends in one of these words."""
    return f"/{any_of(words)}/(?:state/|value/|val/)?$"


class Rules:
    """Pairs of a verdict and a pattern. A verdict is a sensor's kind, or a reason to set it aside."""

    def __init__(self, *rules: tuple[str, str]) -> None:
        self._rules = rules

    @cached_property
    def _compiled(self) -> list[tuple[str, re.Pattern[str]]]:
        return [(verdict, re.compile(pattern)) for verdict, pattern in self._rules]

    def judge(self, spelt: str) -> str | None:
        """The verdict of the first rule that matches."""
        for verdict, pattern in self._compiled:
            if pattern.search(spelt):
                return verdict
        return None


def as_kind(verdict: str | None) -> Kind | None:
    return cast(Kind, verdict) if verdict in KINDS else None
