"""What happens in the demo: learning, a fault, the alert and the repair, told as they go."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from edgewatch.demo.rig import LEARN_SAMPLES, TICK, Rig
from edgewatch.errors import EdgewatchError

# In steps of the plant, so that a slower machine gets more time.
CALM = round(2 / TICK)  # of healthy watching before the first fault
PATIENCE = round(20 / TICK)  # for the alert
INTERVAL = round(30 / TICK)  # that a fault lasts, and between faults: time to look at the page


@dataclass
class Story:
    """`say` takes the narration, and `show` each event that the agent publishes."""

    rig: Rig
    say: Callable[[str], None]
    show: Callable[[dict[str, Any]], None]
    _blamed: str | None = None  # by the latest change event, if that left its incident open
    _explained: bool = False  # that event names a broken relationship too

    def first_fault(self) -> None:
        """Return once the agent has named the faulty sensor, and raise EdgewatchError if it does not."""
        rig, plant = self.rig, self.rig.plant
        self.say(f"A simulated cooling loop sends {len(plant.names)} sensors to {rig.settings.broker}")
        self.say(f"Watch it live at http://{rig.settings.listen}/")
        self.say(f"Learning what is normal, for about {LEARN_SAMPLES * TICK:.0f} seconds...")
        if not self._run(10 * LEARN_SAMPLES, lambda: rig.status["phase"] == "watching"):
            raise EdgewatchError("the demo's agent did not finish learning; try again on a less busy machine")
        self.say("Learned. Watching.")
        self._run(CALM)
        if self._blamed:
            raise EdgewatchError(
                f"the demo's agent blamed {self._blamed} before any fault; please report this"
            )
        self._fail()
        self._run(PATIENCE, lambda: self._blamed == plant.culprit and self._explained)
        if self._blamed != plant.culprit:
            blamed = self._blamed or "no sensor"
            raise EdgewatchError(f"the demo's agent blamed {blamed}, not {plant.culprit}; please report this")
        self.say("That is the faulty sensor. No limit on a single reading would have caught it.")

    def go_on(self) -> None:
        """Repair and break the plant in turn, for ever."""
        self.say("The meter will be repaired in half a minute. Ctrl-C ends the demo. Meanwhile, try:")
        self.say(f"  edgewatch status --broker {self.rig.settings.broker} --name {self.rig.settings.name}")
        self.say("The page's history then shows the incident from its alert to its repair. So does:")
        self.say(f"  edgewatch history --broker {self.rig.settings.broker} --name {self.rig.settings.name}")
        while True:
            self._run(INTERVAL)
            self.rig.plant.repair()
            self.say("Repair: the flow meter reads its own pipe again.")
            self._run(INTERVAL)
            self._fail()

    def _fail(self) -> None:
        self.rig.plant.fail()
        self.say("Fault: the flow meter now reads another pipe. Every value stays inside its usual range.")

    def _run(self, steps: int, until: Callable[[], bool] = bool) -> bool:
        """Run the plant for so many steps, or until the condition holds. Returns whether it does."""
        for _ in range(steps):
            self.rig.step()
            while self.rig.events:
                event = self.rig.events.popleft()
                self.show(event)
                if event["type"] == "change":
                    still_open = event["state"] in ("raised", "updated")
                    self._blamed = event["sensors"][0]["name"] if still_open else None
                    self._explained = bool(event["edges"])
            if until():
                return True
        return False
