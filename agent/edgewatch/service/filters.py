"""How MQTT topic filters overlap."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest


def covers(wide: str, narrow: str) -> bool:
    """Whether the filter `wide` matches every topic that `narrow` does."""
    if wide[0] in "#+" and narrow[0] == "$":
        return False
    for ours, theirs in zip_longest(wide.split("/"), narrow.split("/")):
        if ours == "#":
            return True
        if theirs in (None, "#") or ours not in ("+", theirs):
            return False
    return True


def widest(topics: Sequence[str]) -> list[str]:
    """The filters that no other covers. The rest would only bring second copies."""
    distinct = dict.fromkeys(topics)
    return [one for one in distinct if not any(other != one and covers(other, one) for other in distinct)]
