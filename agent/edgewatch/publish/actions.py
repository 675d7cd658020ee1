"""An action: a request that the agent has carried out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from edgewatch.events import SCHEMA, duration, iso

SOURCES = {"mqtt": "over MQTT", "page": "on the page", "learn": "by edgewatch learn"}
# The sentence for each command, and what stands for a target that was left out.
WORDING = {
    "ack": ("Acknowledged {}", "all open incidents"),
    "accept": ("Accepted {} as the new normal", "all open incidents"),
    "dismiss": ("Dismissed {} as harmless", ""),
    "mute": ("Muted {}", ""),
    "unmute": ("Unmuted {}", "all sensors"),
    "undo": ("Undid the last series of requests", ""),
    "pause": ("Paused all alerts and learning", ""),
    "resume": ("Resumed watching", ""),
    "relearn": ("Began to learn {} anew", "all groups"),
    "forget": ("Forgot {}", ""),
    "learn": ("Took over a model that was learned from recordings", ""),
}


@dataclass(frozen=True)
class Action:
    time: float
    command: str
    source: str  # a key of SOURCES
    target: str | None = None  # an incident's id, a pattern or a group
    seconds: float | None = None

    @property
    def summary(self) -> str:
        sentence, everything = WORDING[self.command]
        target = everything if self.target is None else self.target or "the default group"
        length = "" if self.seconds is None else f" for {duration(self.seconds)}"
        return f"{sentence.format(target)}{length}, as requested {SOURCES[self.source]}"

    def to_json(self) -> dict[str, Any]:
        return {"schema": SCHEMA, **vars(self), "time": iso(self.time), "summary": self.summary}
