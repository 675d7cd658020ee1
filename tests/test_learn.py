"""A model that is learned from an export, and then given live readings."""

import io
from dataclasses import replace

import numpy as np
import pytest

from edgewatch.demo.plant import Plant
from edgewatch.errors import InputError
from edgewatch.ingest.message import Reading
from edgewatch.ingest.recordings import open_recording
from edgewatch.learn import learn
from edgewatch.pipeline import Pipeline
from edgewatch.settings import Settings
from edgewatch.state import codec
from tests.support.exports import NAMES, steps, write_export
from tests.support.streams import DAY, START

STEP = 10.0  # seconds of one step of the plant
SETTINGS = Settings(learn_samples=1200)


def learned(path, **options):
    with open_recording(path) as recording:
        return learn(recording, SETTINGS, **options)


def reloaded(pipeline, time, settings=SETTINGS):
    codec.dump(pipeline, file := io.BytesIO())
    pipeline = codec.load(Pipeline, file)
    pipeline.configure(settings)
    pipeline.skip(time)
    return pipeline


def feed(pipeline, plant, count, every=1, names=NAMES):
    """The incidents that `count` live reports raise, which come at every so many steps."""
    events = []
    for _ in range(count):
        values = zip(names, steps(plant, every)[-1].tolist(), strict=True)
        readings = [Reading(name, value) for name, value in values if name]
        events += pipeline.receive_readings(pipeline.now + every * STEP, readings)
    return [event for event in events if event.state == "raised"]


def finds_the_fault(pipeline, plant, count=100, **options):
    plant.fail()
    raised = feed(pipeline, plant, count, **options)
    return bool(raised) and Plant.culprit in [suspect.name for suspect in raised[0].sensors]


@pytest.mark.parametrize(
    ("row", "averaged", "report", "days", "tick"),
    [
        pytest.param(1, False, 1, 0, 10, id="the same readings"),
        pytest.param(1, False, 1, 45, 10, id="an export that ended weeks ago"),
        pytest.param(1, False, 1, -0.25, 10, id="an export in a zone further east"),
        pytest.param(6, True, 1, 0, 60, id="averages of faster readings"),
        pytest.param(6, True, 6, 0, 60, id="averages at the pace of the readings"),
        pytest.param(6, False, 1, 0, 60, id="a slower export"),
        pytest.param(1, False, 6, 0, 60, id="a faster export"),
        pytest.param(3, True, 12, 20, 120, id="old averages, faster than the readings"),
    ],
)
def test_it_watches_at_once_and_raises_only_the_fault(tmp_path, row, averaged, report, days, tick):
    plant = Plant(1)
    blocks = steps(plant, 1500 * row).reshape(1500, row, -1)
    path = write_export(tmp_path / "a.csv", START, row * STEP, blocks.mean(1) if averaged else blocks[:, -1])
    pipeline = reloaded(learned(path).pipeline, START + days * DAY)
    assert pipeline.phase == "watching"
    reports = max(1, row // report)  # in a tick
    assert feed(pipeline, plant, 20 * reports, report) == []
    pipeline = reloaded(pipeline, pipeline.now)  # a restart during the trial
    assert feed(pipeline, plant, 600 * reports, report) == []
    assert [(group.tick, group.history) for group in pipeline.roster.groups.values()] == [(tick, None)]
    assert finds_the_fault(pipeline, plant, 100 * reports, every=report)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write_export(tmp_path_factory.mktemp("export") / "a.csv", START, STEP, steps(Plant(2), 1500))


@pytest.mark.parametrize("healthy", [0, 20])
def test_a_fault_in_the_first_samples_is_not_taken_for_normal(export, healthy):
    pipeline, plant = reloaded(learned(export).pipeline, START), Plant(3)
    assert feed(pipeline, plant, healthy) == []
    assert finds_the_fault(pipeline, plant)


@pytest.mark.parametrize(("offset", "alerts"), [(0.15, 0), (1.5, 1)])
def test_an_old_export_excuses_a_small_offset_and_no_large_one(export, offset, alerts):
    pipeline, plant = reloaded(learned(export).pipeline, START + 40 * DAY), Plant(3)
    step = plant.step
    plant.step = lambda: step() + offset * (np.array(NAMES) == Plant.culprit)
    assert len(feed(pipeline, plant, 600)) == alerts


def test_a_given_tick_is_followed_and_loses_nothing(export):
    pipeline, plant = reloaded(learned(export).pipeline, START, replace(SETTINGS, tick=30)), Plant(3)
    assert (feed(pipeline, plant, 900), pipeline.roster.dormant) == ([], [])
    assert finds_the_fault(pipeline, plant, 300)


@pytest.mark.parametrize("lasts", [False, True])
def test_a_fault_in_the_history_is_listed_and_not_learned(tmp_path, lasts):
    plant = Plant(4)
    rows = [steps(plant, 1500)]
    plant.fail()
    rows.append(steps(plant, 1500))
    plant.repair()
    rows.append(steps(plant, 10 if lasts else 600)[: 0 if lasts else None])
    model, [(event, ended)] = learned(write_export(tmp_path / "a.csv", START, STEP, np.vstack(rows)))
    assert (event.sensors[0].name, ended is None, model.incidents) == (Plant.culprit, lasts, [])
    pipeline = reloaded(model, START)
    assert feed(pipeline, plant, 300) == []
    assert finds_the_fault(pipeline, plant)


def test_a_name_that_is_never_heard_raises_nothing_and_a_later_rename_finds_it(export):
    pipeline, plant = reloaded(learned(export).pipeline, START), Plant(3)
    live = ["meter" if name == Plant.culprit else "" if "outdoor" in name else name for name in NAMES]
    assert feed(pipeline, plant, 400, names=live) == []
    assert f"not heard yet: {Plant.culprit}, plant/outdoor" in " ".join(
        pipeline.snapshot(pipeline.now).notices
    )
    pipeline = reloaded(pipeline, pipeline.now, replace(SETTINGS, rename={"meter": Plant.culprit}))
    assert feed(pipeline, plant, 100, names=live) == []
    assert finds_the_fault(pipeline, plant, names=live)


def test_a_sensor_that_was_heard_can_fall_silent(export):
    pipeline, plant = reloaded(learned(export).pipeline, START), Plant(3)
    feed(pipeline, plant, 50)
    [event] = feed(pipeline, plant, 50, names=["", *NAMES[1:]])
    assert (event.type, event.sensors[0].name) == ("silence", NAMES[0])


def test_a_lull_that_the_history_had_is_no_silence(tmp_path):
    rows = steps(plant := Plant(2), 1500)
    rows[np.arange(1500) % 12 > 5, 0] = np.nan
    pipeline = reloaded(learned(write_export(tmp_path / "a.csv", START, STEP, rows)).pipeline, START)
    assert feed(pipeline, plant, 50) + feed(pipeline, plant, 12, names=["", *NAMES[1:]]) == []


def test_a_long_table_is_learned_under_the_live_names(tmp_path):
    plant = Plant(5)
    rows = [
        f"sensor.s{n},{value},{START - STEP * (1500 - k)}"
        for k, row in enumerate(steps(plant, 1500).tolist())
        for n, value in enumerate(row)
    ]
    (path := tmp_path / "history.csv").write_text("\n".join(["entity_id,state,last_changed", *rows]))
    pipeline = reloaded(learned(path, source_of=lambda name: NAMES[int(name[8:])]).pipeline, START)
    assert feed(pipeline, plant, 300) == []
    assert finds_the_fault(pipeline, plant)


def test_a_stretch_is_chosen_and_an_empty_one_refused(export):
    model = learned(export, start=START - 1000 * STEP, end=START - 501 * STEP).pipeline
    assert (model.snapshot(START).samples, model.phase) == (500, "learning")
    with pytest.raises(InputError, match="between --from and --to"):
        learned(export, start=START + 1)
