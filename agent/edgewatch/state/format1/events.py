"""The events of format 1, which do not say when their incident was raised. Its id does, to the second."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

import orjson

from edgewatch.events import iso


def add_raised(tree: Any) -> None:
    """Give `raised` to every event in a tree."""
    if isinstance(tree, dict) and {"id", "onset", "summary"} <= tree.keys():
        tree["raised"] = _raised(tree["id"])
    elif isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            add_raised(branch)


def payload(old: bytes) -> str:
    """An undelivered event, with the fields that subscribers now expect."""
    event = orjson.loads(old)
    sensors = [suspect | {"value": None, "expected": None, "unit": None} for suspect in event["sensors"]]
    added = {"raised": iso(_raised(event["id"])), "size": None, "sensors": sensors}
    return orjson.dumps(event | added).decode()


def _raised(incident: str) -> float:
    return datetime.fromisoformat(incident.partition("-")[0]).replace(tzinfo=UTC).timestamp()
