"""An agent's MQTT topics, and the payloads that it publishes on them. docs/events.md describes both."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import asdict
from typing import Any

import orjson

from edgewatch.events import SCHEMA, Event, iso
from edgewatch.publish.verdict import Verdict, judge
from edgewatch.snapshot import Health, Snapshot


class Topics:
    """The topics under `edgewatch/NAME/`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.prefix = f"edgewatch/{name}/"
        self.availability = self.prefix + "availability"
        self.status = self.prefix + "status"
        self.graph = self.prefix + "graph"
        self.events = self.prefix + "events"
        self.actions = self.prefix + "actions"

    def request(self, command: str) -> str:
        return f"{self.prefix}request/{command}"

    def response(self, command: str) -> str:
        return f"{self.prefix}response/{command}"


def headline(snapshot: Snapshot, verdict: Verdict) -> str:
    """What matters most, in one line: the first of the ranked incidents, unless the agent itself fails."""
    if snapshot.incidents and verdict.level != "failure":
        others = len(snapshot.incidents) - 1
        return snapshot.summary(snapshot.ranked[0]) + (f" (and {others} more)" if others else "")
    if verdict.reasons and verdict.reasons[0].code == "muted":
        return f"No open incident, but {verdict.headline}"
    return verdict.headline


def status(snapshot: Snapshot, health: Health) -> dict[str, Any]:
    """The agent's state. Its size does not grow with the number of healthy sensors."""
    states, verdict = Counter(sensor.state for sensor in snapshot.sensors), judge(snapshot, health)
    return {
        "schema": SCHEMA,
        "name": health.name,
        "time": iso(snapshot.time),
        "phase": snapshot.phase,
        "progress": _progress(snapshot.progress),
        "seconds_left": _seconds_left(snapshot),
        "paused_until": _moment(snapshot.paused_until),
        "summary": headline(snapshot, verdict),
        "verdict": asdict(verdict),
        "messages": snapshot.messages,
        "samples": snapshot.samples,
        "sensors": len(snapshot.sensors) - states["set aside"],
        "sensor_states": states,
        "dormant": snapshot.dormant,
        "notices": snapshot.notices,
        "mutes": [{**vars(mute), "until": _moment(mute.until)} for mute in snapshot.mutes],
        "incidents": [
            event.to_json()
            | {"summary": snapshot.summary(event), "acknowledged": event.id in snapshot.acknowledged}
            for event in snapshot.ranked
        ],
        "groups": [
            {
                "name": group.name,
                "phase": group.phase,
                "progress": _progress(group.progress),
                "seconds_left": math.ceil(group.time_left),
                "samples": group.samples,
                "tick": group.tick,
                "expected_false_alerts": group.expected_false_alerts,
            }
            for group in snapshot.groups
        ],
        "refused": dict(snapshot.refused),
        "shed": health.shed,
        "outbox": health.outbox,
        "outbox_dropped": health.outbox_dropped,
        "notifications": health.notifications,
        "saved": _moment(health.save_time),
        "save_error": health.save_error,
    }


def edges(snapshot: Snapshot) -> list[dict[str, Any]]:
    """The learned edges of every group."""
    return [
        {**vars(edge), "partial_correlation": round(edge.partial_correlation, 3), "group": group.name}
        for group in snapshot.groups
        for edge in group.graph.edges
    ]


def status_payload(snapshot: Snapshot, health: Health) -> bytes:
    return encode(status(snapshot, health))


def graph_payload(snapshot: Snapshot) -> bytes:
    """It holds no time, so equal graphs give equal bytes."""
    return encode(
        {
            "schema": SCHEMA,
            "sensors": [sensor.name for sensor in snapshot.sensors if sensor.state != "set aside"],
            "edges": edges(snapshot),
            "groups": [
                {"name": group.name, "lambda": group.graph.penalty, "exact": group.graph.exact}
                for group in snapshot.groups
            ],
        }
    )


def event_payload(event: Event) -> bytes:
    return encode(event.to_json())


def encode(data: object) -> bytes:
    """JSON, in which a number that is not finite is null."""
    return orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY)


def _progress(share: float) -> float:
    return int(1000 * share) / 1000  # rounded down, so that 1 means done


def _seconds_left(snapshot: Snapshot) -> int | None:
    """Until the first group watches, at most; None until one has its tick."""
    return min((math.ceil(group.time_left) for group in snapshot.groups), default=None)


def _moment(time: float | None) -> str | None:
    return None if time is None else iso(time)
