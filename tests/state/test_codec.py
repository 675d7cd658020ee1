import io
import json
import math
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.npyio import NpzFile

from edgewatch.demo.plant import Plant
from edgewatch.pipeline import Pipeline
from edgewatch.state import codec, container
from edgewatch.state.pipeline import PIPELINE
from edgewatch.state.schema import INTEGER, TEXT, Added, Attribute, Many, Mismatch, Record, floats, indices
from tests.support.rig import LEARN, SETTINGS, START


def written(document, file=None):
    container.write(document, file := file or io.BytesIO())
    container.seal(file)
    return file


def reread(file):
    container.verify(file)
    return container.read(file)


def reloaded(value):
    codec.dump(value, file := io.BytesIO())
    return codec.load(type(value), file)


def test_numbers_and_texts_come_back_as_they_were():
    document = {"numbers": [0.1, -0.0, math.inf, math.nan, 5e-324, 2**70], 'é"\n\udc80': [None, True, "\0"]}
    assert repr(reread(written(document))) == repr(document)


def test_arrays_keep_their_type_shape_and_layout():
    square = np.arange(12.0).reshape(3, 4)
    items = [square, square.T, np.zeros((0, 3)), square[::2, 1:], square > 4, square.astype("f4")]
    for before, after in zip(items, reread(written({"items": items}))["items"], strict=True):
        np.testing.assert_array_equal(after, before, strict=True)
        assert np.isfortran(after) == np.isfortran(before)
        assert after.flags.writeable


def test_numpy_reads_a_file_by_itself():
    with NpzFile(written({"groups": [{"name": "a", "sums": np.arange(3.0)}]})) as file:
        assert file["groups/0/sums"].tolist() == [0, 1, 2]
        assert json.loads(file["document.json"])["state"]["groups"][0]["name"] == "a"


def test_any_flipped_bit_and_any_cut_is_damage():
    whole = written({"sums": np.arange(4.0)}).getvalue()
    for at in range(len(whole)):
        flipped = (whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :] for bit in range(8))
        for data in (whole[:at], *flipped):
            with pytest.raises(container.Damaged):
                container.verify(io.BytesIO(data))


def test_neither_saving_nor_loading_copies_the_arrays(tmp_path):
    document = {"items": [np.ones((1000, 1000)), np.ones((1000, 1000)).T]}
    tracemalloc.start()
    with (tmp_path / "state").open("wb+") as file:
        written(document, file)
        saving = tracemalloc.get_traced_memory()[1]
        Many(floats(1000, 1000)).load(reread(file)["items"], {})
    loading = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert saving < 1e6
    assert loading < 17.5e6


def test_a_renamed_attribute_changes_nothing_on_disk():
    old, new = Record(SimpleNamespace, count=INTEGER), Record(SimpleNamespace, count=Attribute("_n", INTEGER))
    assert new.dump(SimpleNamespace(_n=3)) == old.dump(SimpleNamespace(count=3)) == {"count": 3}
    assert new.load({"count": 3}, {}) == SimpleNamespace(_n=3)


def test_a_new_field_starts_empty_while_the_rest_goes_on():
    check = Added(floats("sensors"), lambda sizes: np.zeros(sizes["sensors"]))
    schema = Record(SimpleNamespace, names=Many(TEXT, size="sensors"), check=check)
    loaded = schema.load({"names": ["a", "b"], "dropped": 1}, {})
    assert (loaded.names, loaded.check.tolist()) == (["a", "b"], [0, 0])
    with pytest.raises(Mismatch, match="names: is missing"):
        schema.load({}, {})


@pytest.mark.parametrize("saved", [np.int32, np.int64])
def test_indices_take_the_width_of_the_machine_that_loads_them(saved):
    loaded = indices(2).load(np.array([1, 0], saved), {})
    assert (loaded.dtype, loaded.tolist()) == (np.intp, [1, 0])


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("reading", np.zeros(11), r"sampler: reading: has the shape \(11,\), not \(12,\)"),
        ("reading", np.zeros((12, 1)), "has 2 axes"),
        ("counter", np.zeros(12), "of float64, not 1 of bool"),
        ("values", [], "has 0 items, not 12"),
        ("group", 3, "is int, not str"),
    ],
)
def test_a_whole_file_that_does_not_fit_the_schema_is_damaged(field, value, cause):
    plant, pipeline = Plant(), Pipeline(SETTINGS)
    for message in (m for second in range(9) for m in plant.messages(START + second)):
        pipeline.receive(message)
    document = PIPELINE.dump(pipeline)
    document["site"]["roster"]["groups"][0]["sampler"][field] = value
    with pytest.raises(container.Damaged, match=cause):
        codec.load(Pipeline, written(document))


def test_saving_and_loading_in_mid_stream_changes_no_event():
    plant, messages = Plant(5), []
    for second in range(LEARN + 800):
        if second - LEARN in (150, 250):
            (plant.fail if second - LEARN == 150 else plant.repair)()
        quiet = "plant/tower" if 500 < second - LEARN < 700 else None
        messages += [m for m in plant.messages(START + second) if m.topic != quiet]

    unbroken, broken = Pipeline(SETTINGS), Pipeline(SETTINGS)
    expected, events = [event for message in messages for event in unbroken.receive(message)], []
    for count, message in enumerate(messages):
        if count % 97 == 0:
            broken = reloaded(broken)
            broken.configure(SETTINGS)
        events += broken.receive(message)

    assert {(event.type, event.state) for event in expected} >= {
        (kind, state) for kind in ("change", "silence") for state in ("raised", "cleared")
    }
    assert events == expected
    assert repr(broken.snapshot(unbroken.now)) == repr(unbroken.snapshot(unbroken.now))
