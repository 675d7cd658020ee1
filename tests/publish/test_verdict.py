from dataclasses import replace

import pytest

from edgewatch.publish.metrics import render_metrics
from edgewatch.publish.topics import status
from edgewatch.publish.verdict import judge
from tests.support.snapshots import HEALTH, NOW, plant_names, snapshot

NAMES = plant_names(10)
HEALTHY = snapshot(NAMES, trouble=False)


def with_states(number, state, reason=""):
    changed = (replace(sensor, state=state, reason=reason) for sensor in HEALTHY.sensors[:number])
    return replace(HEALTHY, sensors=(*changed, *HEALTHY.sensors[number:]))


@pytest.mark.parametrize(
    ("state", "health", "level", "codes", "watched"),
    [
        (HEALTHY, {}, "ok", [], 10),
        (HEALTHY, {"connected": False}, "failure", ["broker"], 0),
        (HEALTHY, {"failures": {"clash": "Two agents have this name"}}, "failure", ["clash"], 10),
        (HEALTHY, {"save_error": "disk full"}, "warning", ["save"], 10),
        (with_states(5, "learning"), {}, "learning", ["unlearned"], 5),
        (with_states(10, "silent"), {}, "warning", ["silent"], 0),
        (with_states(10, "context"), {}, "warning", ["nothing_watched"], 0),
        (with_states(1, "muted"), {}, "warning", ["muted"], 9),
        (with_states(1, "set aside", "raise max_sensors"), {}, "warning", ["full"], 9),
        (snapshot(NAMES, phase="paused", paused_until=NOW + 60), {}, "alert", ["incidents", "paused"], 0),
        (snapshot(NAMES, phase="learning", progress=0.5), {}, "alert", ["incidents", "learning"], 9),
    ],
)
def test_status_and_metrics_are_ok_only_when_all_is_watched(state, health, level, codes, watched):
    health = replace(HEALTH, **health)
    verdict = status(state, health)["verdict"]
    assert (verdict["level"], [r["code"] for r in verdict["reasons"]]) == (level, codes)
    assert verdict["watched"] == watched
    metrics = render_metrics(state, health).decode()
    assert f'edgewatch_verdict{{level="{level}"}} 1.0' in metrics
    assert f"edgewatch_sensors_watched {watched}.0" in metrics
    assert all(f'reason="{code}"}} 1.0' in metrics for code in codes)


def test_a_failure_of_the_agent_comes_before_an_incident():
    health = replace(HEALTH, connected=False)
    assert status(snapshot(NAMES), health)["summary"] == judge(HEALTHY, health).headline
