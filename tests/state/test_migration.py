"""States that release 0.1.0 saved go on working. Only behaviour is checked, so these outlast the detector."""

import errno
import io
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from edgewatch import load_monitor
from edgewatch.ingest.message import Message
from edgewatch.pipeline import Pipeline
from edgewatch.state import codec, container
from tests.detect.rig import plant as clustered
from tests.detect.rig import story
from tests.soak.site import OPTIONS, LivePlant
from tests.state import site
from tests.support import sparkplug
from tests.support.broker import wait_for
from tests.support.daemon import Daemon
from tests.support.rig import START, Rig, involves_culprit
from tests.support.saved import interrupted_plant
from tests.support.schema import validate_event

SAVED = Path(__file__).with_name("format-1")
RELEASE = "b36c23d"  # the commit of 0.1.0
OPERATED_UNTIL = 1100  # seconds after START


def upgraded(name, settings, plant):
    """The saved pipeline, as an agent restores it. It has been through the present format too."""
    with (SAVED / name / "model.state").open("rb") as file:
        codec.dump(codec.load(Pipeline, file), again := io.BytesIO())
    pipeline = codec.load(Pipeline, again)
    pipeline.configure(settings)
    pipeline.skip(plant.time)
    return pipeline


def states(pipeline):
    return {sensor.name: sensor.state for sensor in pipeline.snapshot(pipeline.now).sensors}


def steps(events):
    return [(event["id"], event["state"]) for event in events if event["state"] != "updated"]


def format_of(path):
    with path.open("rb") as file:
        return container.verify(file)


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_an_aged_model_watches_at_once_and_raises_nothing_false(seed):
    plant = site.Site(seed, site.AGE + 12, late=True)
    pipeline = upgraded("aged", site.AGED, plant)
    assert (pipeline.phase, pipeline.snapshot(plant.time).groups[0].tick) == ("watching", site.TICK)
    assert plant.feed(pipeline, 5) == []
    assert states(pipeline) == dict.fromkeys([*plant.plant.names, site.LATE], "watching")
    assert pipeline.snapshot(plant.time).samples > site.AGE - 20
    assert plant.feed(pipeline, 1500) == []


@pytest.mark.parametrize("healthy", [20, 600])
@pytest.mark.parametrize("late", [False, True], ids=["old sensor", "late sensor"])
def test_an_aged_model_finds_and_names_the_next_fault(late, healthy):
    plant = site.Site(2, site.AGE + 12, late=True)
    pipeline = upgraded("aged", site.AGED, plant)
    assert plant.feed(pipeline, healthy) == []
    if late:
        plant.offset = 0.3
    else:
        plant.plant.fail()
    raised = [event for event in plant.feed(pipeline, 100) if event.state == "raised"]
    assert [event.sensors[0].name for event in raised] == [site.LATE if late else plant.plant.culprit]


def test_a_model_that_is_learning_goes_on_from_where_it_was():
    plant = site.Site(2, site.YOUNG + 12)
    pipeline = upgraded("learning", site.LEARNING, plant)
    assert pipeline.snapshot(plant.time).progress == pytest.approx(site.YOUNG / site.LEARN, abs=0.02)
    assert plant.feed(pipeline, site.LEARN - site.YOUNG + 20) == []
    assert set(states(pipeline).values()) == {"watching"}
    assert plant.feed(pipeline, 300) == []
    plant.plant.fail()
    assert involves_culprit(plant.feed(pipeline, 200)[0].to_json())


def test_an_open_incident_stays_open_until_the_repair(broker, tmp_path):
    shutil.copytree(SAVED / "incident", tmp_path / "state")
    with Rig(broker, tmp_path) as rig:
        rig.plant, messages = interrupted_plant()
        rig.wall = messages[-1].time + 60
        status = rig.start().status()
        assert (status["phase"], status["sensors"]) == ("watching", len(rig.plant.names))
        (incident,) = status["incidents"]
        rig.feed(400)
        assert [event.id for event in rig.pipeline.incidents] == [incident["id"]]
        rig.plant.repair()
        rig.feed_until(lambda: not rig.pipeline.incidents)
        assert steps(rig.events()) == [(incident["id"], "raised"), (incident["id"], "cleared")]
        rig.fault()
        assert not rig.daemon.store.damaged


@pytest.fixture
def operated(broker, tmp_path):
    shutil.copytree(SAVED / "operated", tmp_path / "state")
    with Rig(broker, tmp_path, **site.OPERATED) as rig:
        rig.wall = START + OPERATED_UNTIL + 60
        yield rig


def test_the_outbox_seq_and_acknowledgements_carry_over(operated):
    incidents = sorted(operated.start().status()["incidents"], key=lambda each: each["type"])
    assert [(each["type"], each["acknowledged"]) for each in incidents] == [
        ("change", True),
        ("silence", True),
    ]
    operated.send(site.yard(operated.wall, 0))
    operated.request("resume")
    for _ in range(10):
        operated.feed(1)
        operated.send(site.yard(operated.wall, 0))
    events = operated.events()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    for event in events:
        validate_event(event)
        assert re.sub("[-:Z]", "", event["raised"]) == event["id"].partition("-")[0]
    change, silence = (each["id"] for each in incidents)
    assert steps(events[:4]) == [(change, "raised"), (silence, "raised")]
    assert (silence, "cleared") in steps(events)


@pytest.mark.parametrize("clock_is_set", [True, False])
def test_the_pause_carries_over(operated, clock_is_set):
    now = operated.wall
    operated.wall = now if clock_is_set else 0.0
    assert operated.start().status()["phase"] == "paused"
    operated.wall = now
    operated.idle(1)
    assert operated.daemon.snapshot().paused_until == START + OPERATED_UNTIL - 1 + 7200


def test_the_groups_names_and_checkpoint_carry_over(operated):
    before = operated.start().status()
    assert [(group["name"], group["progress"]) for group in before["groups"]] == [("", 1), ("yard", 1)]
    assert operated.request("undo")["data"]["sensors"] == before["sensors"] + 1
    assert {"plant/tower/fan/current", "yard/temperature"} <= states(operated.pipeline).keys()
    assert "nothing to undo" in operated.request("undo")["error"]


def test_births_carry_over(operated):
    data = sparkplug.payload(sparkplug.metric(alias=1, double=2.5), time=int(operated.wall))
    operated.start().send([Message(operated.wall, "spBv1.0/site/NDATA/node", data)])
    assert "spBv1.0/site/node/flow" in states(operated.pipeline)


def test_the_old_files_stay_until_the_new_ones_are_saved(operated, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "the card is full")

    folder = operated.settings.state_dir
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    with monkeypatch.context() as disk:
        disk.setattr(container, "seal", refuse)
        operated.start().stop()
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    operated.start().stop()
    assert format_of(folder / "model.state") == container.FORMAT
    assert (folder / "model.previous").read_bytes() == before["model.state"]


@pytest.fixture
def release(request, tmp_path):
    """Where the released package can be imported from."""
    command = ["git", "-C", request.config.rootpath, "archive", RELEASE, "agent"]
    if not shutil.which("git") or (done := subprocess.run(command, capture_output=True)).returncode:
        pytest.skip("the release is taken from the git history, which this copy lacks")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path / "release")
    return str(tmp_path / "release/agent")


# For the release: learn from TABLE into FOLDER, over so many SAMPLES.
SAVE_TABLE = """
import sys
from pathlib import Path
from edgewatch.ingest.recordings import open_recording
from edgewatch.pipeline import Pipeline
from edgewatch.replay import replay
from edgewatch.service.store import Store
from edgewatch.settings import Settings
pipeline, store = Pipeline(Settings(learn_samples=int(sys.argv[3]))), Store(Path(sys.argv[2]))
with open_recording(sys.argv[1]) as recording:
    list(replay(recording, pipeline))
store.save("model", pipeline)
store.close()
"""


def test_a_large_model_is_split_between_its_machines_and_goes_on_with_its_incident(release, tmp_path):
    order = np.random.default_rng(0).permutation(160)
    rows, times = clustered(3000, clusters=40)[:, order], START + 60 * np.arange(3000)
    rows[1300:2000, 0] += 2
    rows[2700:, 1] += 2
    header = ",".join(["time", *(f"s{k}" for k in range(160))])
    np.savetxt(
        tmp_path / "table.csv", np.column_stack((times, rows))[:1500], "%.4f", ",", header=header, comments=""
    )
    subprocess.run(
        [sys.executable, "-c", SAVE_TABLE, tmp_path / "table.csv", tmp_path, "1000"],
        env={"PYTHONPATH": release},
        check=True,
    )
    assert format_of(tmp_path / "model.state") == 1

    monitor = load_monitor(tmp_path / "model.state")
    machines = [order[[int(edge.a[1:]), int(edge.b[1:])]] // 4 for edge in monitor.graph().edges]
    assert monitor.watched.all() and len(machines) == 120 and all(a == b for a, b in machines)
    events = [(t, event) for t in range(1500, 3000) for event in monitor.update(times[t], rows[t])]
    assert story(events) == [("cleared", "s0"), ("raised", "s1")]


def test_a_running_release_is_upgraded_in_the_middle_of_an_incident(release, broker, tmp_path):
    def open_incidents():
        return [each for each in client.request("status")["data"]["incidents"] if involves_culprit(each)]

    with Daemon(broker, tmp_path, *OPTIONS, env={"PYTHONPATH": release}) as daemon, LivePlant(broker) as live:
        client, model = daemon.client, daemon.state_dir / "model.state"
        wait_for(lambda: client.status.get("phase") == "watching", 120)
        live.plant.fail()
        incident = wait_for(open_incidents)[0]["id"]
        samples = client.request("ack")["data"]["samples"]
        assert (daemon.stop(), format_of(model)) == (0, 1)

        del daemon.env["PYTHONPATH"]
        status = daemon.start().client.request("status")["data"]
        assert (status["phase"], status["sensors"]) == ("watching", len(live.plant.names))
        assert status["samples"] >= samples
        assert [(each["id"], each["acknowledged"]) for each in open_incidents()] == [(incident, True)]
        live.expect_fault_found(daemon)
        assert (daemon.stop(), format_of(model)) == (0, container.FORMAT)
        events = {event["seq"]: event for event in client.events}
        assert list(events) == list(range(1, len(events) + 1))
        assert [state for each, state in steps(events.values()) if each == incident] == ["raised", "cleared"]

        saved, daemon.env["PYTHONPATH"] = model.read_bytes(), release
        daemon.spawn()
        assert (daemon.process.wait(30), model.read_bytes()) == (2, saved)
        assert "upgrade edgewatch" in daemon.log
        assert "damaged" not in daemon.log
