"""Made the states beside it, with the code of release 0.1.0. They stand for users' files: never remake one.

    PYTHONPATH=RELEASE/agent:. python tests/state/format-1/make.py

`incident` was saved by that release too, from the plant of `tests/support/saved.py`.
"""

from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from edgewatch.service.keeper import Keeper
from edgewatch.service.store import Store

from edgewatch.demo.plant import Plant
from edgewatch.ingest.message import Message
from edgewatch.service.clock import Clock
from edgewatch.service.commands import carry_out
from tests.state import site
from tests.support import rig, sparkplug


@contextmanager
def agent(name, settings, now):
    folder = Path(__file__).with_name(name)
    folder.mkdir()
    with closing(Store(folder)) as store:
        keeper = Keeper(settings, store, Clock(now, now))
        yield keeper
        keeper.notice(keeper.pipeline.snapshot(now()))
        keeper.tend(everything=True)
    for older in folder.glob("*.previous"):
        older.unlink()


def aged():
    """Ten weeks old, with a sensor that came a week ago."""
    plant = site.Site(1)
    with agent("aged", site.AGED, lambda: plant.time) as keeper:
        assert not plant.feed(keeper.pipeline, site.LATE_AT)
        plant.late = True
        assert not plant.feed(keeper.pipeline, site.AGE - site.LATE_AT)


def learning():
    plant = site.Site(1)
    with agent("learning", site.LEARNING, lambda: plant.time) as keeper:
        assert not plant.feed(keeper.pipeline, site.YOUNG)


def operated():
    """A change and a silence, both acknowledged and undelivered; a birth; a `forget` to undo; a pause."""
    plant, now = Plant(1), rig.START
    with agent("operated", replace(rig.SETTINGS, **site.OPERATED), lambda: now) as keeper:
        pipeline = keeper.pipeline
        birth = sparkplug.payload(sparkplug.metric("flow", alias=1, datatype=sparkplug.DOUBLE, null=1))
        pipeline.receive(Message(now, "spBv1.0/site/NBIRTH/node", birth))
        for second in range(1100):
            now = rig.START + second
            if second == 1000:
                plant.fail()
            for message in plant.messages(now) + site.yard(now, second, gate=second < 1050):
                if events := pipeline.receive(message):
                    keeper.record(events)
        assert [event.type for event in pipeline.incidents] == ["change", "silence"]
        keeper.notice(pipeline.snapshot(now))
        forget = {"sensor": "plant/tower/fan/current"}
        for request in ("ack", {}), ("forget", forget), ("pause", {"seconds": 7200}):
            assert not carry_out(*request, keeper, now)


if __name__ == "__main__":
    aged()
    learning()
    operated()
