"""The demo's verdict, given an agent that is wrong."""

from collections import deque

import pytest

from edgewatch.demo.plant import Plant
from edgewatch.demo.story import CALM, Story
from edgewatch.errors import EdgewatchError
from edgewatch.settings import Settings


class ScriptedRig:
    def __init__(self, phase, step, kind, sensor):
        self.settings, self.plant, self.status, self.events = Settings(), Plant(), {"phase": phase}, deque()
        self.countdown, self.event = (
            step,
            {"type": kind, "state": "raised", "sensors": [{"name": sensor}], "edges": []},
        )

    def step(self):
        self.countdown -= 1
        if self.countdown == 0:
            self.events.append(self.event)


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (("watching", CALM + 9, "change", "plant/pump/speed"), "blamed plant/pump/speed, not"),
        (("watching", CALM + 9, "silence", Plant.culprit), "blamed no sensor"),
        (("watching", 9, "change", Plant.culprit), "before any fault"),
        (("learning", 0, "change", Plant.culprit), "did not finish learning"),
    ],
)
def test_only_the_right_alert_at_the_right_time_succeeds(script, complaint):
    with pytest.raises(EdgewatchError, match=complaint):
        Story(ScriptedRig(*script), print, print).first_fault()
