import numpy as np
import pytest

from edgewatch.demo.plant import Plant
from edgewatch.demo.rig import LEARN_SAMPLES
from edgewatch.demo.story import INTERVAL
from edgewatch.ingest.payloads import PayloadReader


def run(plant, steps):
    return np.array([plant.step() for _ in range(steps)])


@pytest.mark.parametrize("seed", range(3))
def test_the_fault_keeps_every_reading_in_its_usual_range(seed):
    plant, twin = Plant(seed), Plant(seed)
    learned = run(plant, LEARN_SAMPLES)
    run(twin, LEARN_SAMPLES)
    plant.fail()
    faulty, healthy = run(plant, INTERVAL), run(twin, INTERVAL)
    k = plant.names.index(plant.culprit)
    assert np.array_equal(np.delete(faulty, k, 1), np.delete(healthy, k, 1))
    assert learned[:, k].min() < faulty[:, k].min() and faulty[:, k].max() < learned[:, k].max()
    assert faulty[:, k].std() > 0.6 * learned[:, k].std(), "it must not look stuck either"


def test_the_fault_breaks_a_relationship_and_the_repair_restores_it():
    plant = Plant()
    pair = [plant.names.index(name) for name in (plant.culprit, "plant/filter/pressure_drop")]

    def correlation():
        return np.corrcoef(run(plant, 1000)[:, pair].T)[0, 1]

    assert correlation() > 0.95
    plant.fail()
    assert abs(correlation()) < 0.3
    plant.repair()
    assert correlation() > 0.95


def test_the_messages_carry_each_reading_under_its_name():
    plant, reader = Plant(4), PayloadReader()
    read = {r.name: r.value for message in plant.messages(0.0) for r in reader.read(message)}
    assert read == dict(zip(plant.names, Plant(4).step(), strict=True))
