"""A saved state in the middle of a fault."""

import shutil
from contextlib import closing

from edgewatch.demo.plant import Plant
from edgewatch.pipeline import Pipeline
from edgewatch.state.journal import Journal
from edgewatch.state.store import Store
from tests.support.rig import LEARN, SETTINGS, START, involves_culprit


def interrupted_plant():
    """A plant in the middle of a fault, and what it has sent so far."""
    plant, messages = Plant(1), []
    for second in range(LEARN + 300):
        if second == LEARN + 200:
            plant.fail()
        messages += plant.messages(START + second)
    return plant, messages


def save_state(folder):
    """A model with an open incident, and a journal whose events are still undelivered."""
    pipeline, journal = Pipeline(SETTINGS), Journal()
    journal.record([event for message in interrupted_plant()[1] for event in pipeline.receive(message)])
    assert [involves_culprit(incident.to_json()) for incident in pipeline.incidents] == [True]
    shutil.rmtree(folder, ignore_errors=True)
    with closing(Store(folder)) as store:
        assert store.save("model", pipeline)
        assert store.save("journal", journal)
