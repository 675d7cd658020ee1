"""What the pipeline adds to a monitor's incidents: labels, requests, the snapshot and saving."""

import io

import numpy as np
import pytest

from edgewatch.errors import InputError
from edgewatch.pipeline import Pipeline
from edgewatch.settings import Settings
from edgewatch.state import codec
from tests.detect.rig import plant
from tests.support.streams import HOUR, Run, stream

SETTINGS = {"tick": HOUR, "learn_samples": 800}


def feed(run, rows, start, end):
    times = (np.arange(start, end) * HOUR).tolist()
    return run.feed(*(stream(f"s{k}", times, [f"{x:.2f} bar" for x in rows[start:end, k]]) for k in range(4)))


def restart(run):
    codec.dump(run.pipeline, file := io.BytesIO())
    run.pipeline = codec.load(Pipeline, file)
    run.pipeline.configure(Settings(**SETTINGS))


@pytest.mark.parametrize("at", [1015, 1200], ids=["open", "cleared"])
def test_a_dismissed_change_stays_quiet_after_a_restart(at):
    rows = plant(1700, clusters=1)
    rows[[*range(1000, 1030), *range(1500, 1530)], 1] += 3
    run = feed(Run(**SETTINGS), rows, 0, at)
    restart(run)
    run.events += run.pipeline.dismiss(run.pipeline.now, run.events[0].id)
    restart(run)
    feed(run, rows, at, 1700)
    states = [event.state for event in run.events if event.state != "updated"]
    assert states == ["raised", "accepted" if at < 1030 else "cleared"]
    with pytest.raises(InputError, match="has already ended"):
        run.pipeline.accept(run.pipeline.now, run.events[0].id)


def test_a_standing_incident_has_its_unit_and_outlasts_restarts():
    rows, run = plant(2800, clusters=1), Run(**SETTINGS)
    rows[1000:2500, 1] += 3
    for start in range(0, 2800, 200):
        restart(feed(run, rows, start, start + 200))
    assert [event.state for event in run.events if event.state != "updated"] == ["raised", "cleared"]
    assert (run.events[0].sensors[0].unit, " bar higher" in run.events[0].summary) == ("bar", True)
    assert run.events == feed(Run(**SETTINGS), rows, 0, 2800).events


def test_the_snapshot_has_the_departure_once_there_is_a_reference():
    rows, run = plant(3000, clusters=1), Run(**SETTINGS)
    rows[1000:, 1] += np.linspace(0, 0.2, 2000)
    assert feed(run, rows, 0, 600).sensors["s1"].departure is None
    assert feed(run, rows, 600, 3000).sensors["s1"].departure == pytest.approx(0.18, abs=0.06)


def test_a_sensor_that_never_changes_is_not_shown_as_learning_for_ever():
    rows, run = plant(2200, clusters=1), Run(**SETTINGS)
    rows[:1200, 3] = 20
    sensor = feed(run, rows, 0, 1200).sensors["s3"]
    assert (sensor.state, "never changed" in sensor.reason) == ("context", True)
    assert feed(run, rows, 1200, 1300).sensors["s3"].state == "learning"
    assert feed(run, rows, 1300, 2200).sensors["s3"].state == "watching"
