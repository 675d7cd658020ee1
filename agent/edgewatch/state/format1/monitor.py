"""From a monitor of format 1 to the document that `state/monitor.py` describes."""

from __future__ import annotations

from edgewatch.state.format1.tree import Tree


def monitor(old: Tree) -> Tree:
    run, false_alerts_per_month = old["_detector"]["aim"]
    detector = old["_detector"] | {"aim": {"run": run, "false_alerts_per_month": false_alerts_per_month}}
    return old | {"detector": detector, "incidents": old["_incidents"], "learning": old["_learning"]}
