"""Makes the saved state that the tests keep: `python -m tests.service.make_format_1`.

Once a release has written format 1, the fixture stands for users' files and must never be made again.
"""

import shutil
from contextlib import closing
from pathlib import Path

from edgewatch.demo.plant import Plant
from edgewatch.pipeline import Pipeline
from edgewatch.service.journal import Journal
from edgewatch.service.store import Store
from tests.support.rig import LEARN, SETTINGS, START, involves_culprit

FIXTURE = Path(__file__).with_name("format-1")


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


if __name__ == "__main__":
    save_state(FIXTURE)
