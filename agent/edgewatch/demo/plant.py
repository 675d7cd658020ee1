"""A simulated cooling-water loop: a pump sends water through a furnace's jacket and a cooling tower."""

from __future__ import annotations

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from edgewatch.ingest.message import Message

# Topic, path in its JSON payload (none for a plain number), noise, and the unit of both value and noise.
SENSORS = (
    ("plant/pump", "speed", 3.0, "rpm"),
    ("plant/pump", "power", 0.09, "kW"),
    ("plant/pump", "pressure", 0.022, "bar"),
    ("plant/pump", "flow", 0.12, "m³/h"),
    ("plant/filter/pressure_drop", "", 0.3, "kPa"),
    ("plant/furnace", "power", 3.0, "kW"),
    ("plant/furnace", "wall/temperature", 1.2, "°C"),
    ("plant/furnace", "water/temperature", 0.1, "°C"),
    ("plant/tower", "fan/speed", 6.0, "rpm"),
    ("plant/tower", "fan/current", 0.12, "A"),
    ("plant/tower", "basin/temperature", 0.08, "°C"),
    ("plant/outdoor/temperature", "", 0.1, "°C"),
)
NOISE = np.array([noise for _, _, noise, _ in SENSORS])
MEMORY = 0.85  # share of a disturbance that is left after a step
INERTIA = 0.4  # share of a temperature's distance from its balance that is left after a step
WATER = 1.163  # kW that warm 1 m³/h by 1 K
FADE = 0.2  # share of the fault that comes or goes in a step, so that no reading jumps


class Plant:
    """After `fail`, the flow meter reads a sister line's flow: as plausible as ever, and wrong."""

    culprit = "plant/pump/flow"

    def __init__(self, seed: int = 0) -> None:
        self.names = [f"{topic}/{path}".rstrip("/") for topic, path, _, _ in SENSORS]
        self._random = np.random.default_rng(seed)
        self._disturbances = self._random.normal(size=6)
        self._basin, self._water, self._wall = 24.0, 32.6, 310.0
        self._failed, self._fault = False, 0.0
        for _ in range(20):  # until the temperatures have settled
            self.step()

    def fail(self) -> None:
        self._failed = True

    def repair(self) -> None:
        self._failed = False

    def step(self) -> NDArray[np.float64]:
        """Move on by one step, and return the readings in the order of `names`."""
        self._disturbances *= MEMORY
        self._disturbances += np.sqrt(1 - MEMORY**2) * self._random.normal(size=6)
        demand, valve, load, weather, wind, sister = np.tanh(self._disturbances / 2)  # each within ±1

        speed = 1 + 0.06 * demand + 0.025 * load  # as a share of normal, like flow and fan
        flow = speed * (1 + 0.04 * valve)
        heat = 420 * (1 + 0.15 * load)
        outdoor = 16 + 3 * weather
        fan = 1 + 0.1 * weather + 0.03 * load - 0.06 * wind
        self._basin += (1 - INERTIA) * (outdoor + 8 / fan - self._basin)
        self._water += (1 - INERTIA) * (self._basin + heat / (WATER * 42 * flow) - self._water)
        self._wall += (1 - INERTIA) * (self._water + 0.66 * heat - self._wall)

        self._fault = float(np.clip(self._fault + (FADE if self._failed else -FADE), 0, 1))
        metered = flow + self._fault * (1 + 0.06 * sister - flow)
        pump = (1450 * speed, 7.5 * speed**2 * flow, 4.2 * speed**2 - flow**2, 42 * metered, 35 * flow**2)
        rest = (heat, self._wall, self._water, 900 * fan, 11 * fan**2, self._basin, outdoor)
        return np.asarray(self._random.normal(pump + rest, NOISE)).round(3)

    def messages(self, time: float) -> list[Message]:
        """Move on by one step, and return the readings as the plant's devices publish them."""
        payloads: dict[str, Any] = {}
        for (topic, path, _, _), value in zip(SENSORS, self.step().tolist(), strict=True):
            *parents, key = [topic, *path.split("/")] if path else [topic]
            branch = payloads
            for parent in parents:
                branch = branch.setdefault(parent, {})
            branch[key] = value
        return [Message(time, topic, orjson.dumps(payload)) for topic, payload in payloads.items()]
