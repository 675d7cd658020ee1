"""From the trees of format 1 to documents of the present format. Fields not named here are unchanged."""

from __future__ import annotations

from base64 import b64decode

from edgewatch.state.checkpoint import LONGEST, SERIES, UNDO_LIMIT
from edgewatch.state.format1 import events
from edgewatch.state.format1.monitor import monitor
from edgewatch.state.format1.tree import Tree


def births(old: Tree) -> Tree:
    return old | {"births": {name: _dicts(birth, "aliases", "types") for name, birth in old["births"]}}


def journal(old: Tree) -> Tree:
    """Format 1 did not say when it was saved. So `time` is zero, and `by_running` is what is left."""
    pause, undo = old["paused_until"], old["undo_time"]
    lengths = {"series": SERIES, "undo": UNDO_LIMIT, "longest": LONGEST}
    deadlines = {name: _deadline((undo or 0) + length, length) for name, length in lengths.items()}
    return _dicts(old, "latest") | {
        "time": 0.0,
        "outbox": [[seq, events.payload(b64decode(payload))] for seq, payload in old["outbox"][0]],
        "pause": None if pause is None else _deadline(pause, old["paused_for"]),
        "checkpoint": None if undo is None else deadlines | {"relearning": old["undo_learned"]},
    }


def pipeline(old: Tree) -> Tree:
    pause = old["paused_until"]
    site = {
        "reader": _reader(old["reader"]),
        "roster": _roster(old["roster"]),
        "pause": None if pause is None else _deadline(pause, pause),
    }
    return old | {"site": old | site, "seq": {"last": old["seq"], "open": dict(old["seqs"])}}


def _reader(old: Tree) -> Tree:
    return _dicts(old, "refused") | {
        "sparkplug": births(old["sparkplug"]),
        "homie": _dicts(old["homie"], "verdicts"),
        "numbering": _dicts(old["numbering"], "runs"),
    }


def _roster(old: Tree) -> Tree:
    registry, silences = old["registry"], old["silences"]
    return _dicts(old, "refused") | {
        "registry": _dicts(registry, "members", "candidates") | {"fingerprints": registry["door"]},
        "groups": [group | {"monitor": monitor(group["monitor"])} for _, group in old["groups"]],
        "silences": _dicts(silences, "ended") | {"open": list(map(_silence, silences["open"]))},
    }


def _silence(old: Tree) -> Tree:
    event = old["event"]
    stage = "accepted" if event["state"] == "accepted" else "showing"
    start = {"stage": stage, "since": event["onset"], "recovering": {}, "longest": 0.0, "harmless": 0.0}
    return _dicts(old, "scores") | start | {"dropouts": 1}


def _deadline(by_clock: float, by_running: float) -> Tree:
    return {"by_clock": by_clock, "by_running": by_running}


def _dicts(old: Tree, *names: str) -> Tree:
    """`old`, with the lists of pairs in these fields turned into dicts."""
    return old | {name: dict(old[name]) for name in names}
