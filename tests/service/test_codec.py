import io
import math
import tracemalloc
from collections import deque
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from numpy.typing import NDArray

from edgewatch.demo.plant import Plant
from edgewatch.ingest.message import Reading
from edgewatch.pipeline import Pipeline
from edgewatch.service import codec
from tests.support.rig import LEARN, SETTINGS, START


def saved(value):
    file = io.BytesIO()
    codec.dump(value, file)
    return file.getvalue()


def reloaded(value, kind=None):
    return codec.load(kind or type(value), io.BytesIO(saved(value)))


@dataclass(frozen=True)
class Leaf:
    word: Literal["a", "b"]
    blob: bytes


@dataclass
class Everything:
    numbers: list[float]
    big: int
    text: str
    pairs: dict[tuple[str, int], Leaf | None]
    recent: deque[Reading]
    names: frozenset[str]
    row: tuple[bool, ...]
    cache: dict[str, int] = field(default_factory=dict, metadata={"saved": False})


@dataclass
class Arrays:
    items: list[NDArray[np.float64]]


def test_every_supported_type_comes_back_as_it_was():
    value = Everything(
        [0.1, -0.0, math.inf, math.nan, 5e-324],
        2**70,
        'é"\n\udc80',
        {("x", 1): Leaf("a", b"\0\xff"), ("x", 2): None},
        deque([Reading("r", 1.5, "counter")], 3),
        frozenset({"n"}),
        (True, False),
    )
    expected = repr(value)
    value.cache["dropped"] = 1
    assert repr(reloaded(value)) == expected


def test_arrays_keep_their_type_shape_and_layout():
    square = np.arange(12.0).reshape(3, 4)
    items = [
        square,
        square.T,
        np.zeros((0, 3)),
        square[::2, 1:],
        square > 4,
        np.array(3, np.int8),
        square.astype("f4"),
    ]
    for before, after in zip(items, reloaded(Arrays(items)).items, strict=True):
        np.testing.assert_array_equal(after, before, strict=True)
        assert np.isfortran(after) == np.isfortran(before)
        assert after.flags.writeable


def test_a_later_version_may_add_drop_and_reorder_fields():
    array = NDArray[np.float64]
    old = make_dataclass("State", [("gone", array), ("a", array), ("b", array)])
    new = make_dataclass("State", [("b", array), ("a", array), ("added", int, 7)])
    state = reloaded(old(np.zeros(5), np.ones(2), np.full(3, 2.0)), new)
    assert (state.a.tolist(), state.b.tolist(), state.added) == ([1, 1], [2, 2, 2], 7)
    with pytest.raises(codec.Damaged, match="needed is missing"):
        reloaded(old(np.zeros(1), np.zeros(1), np.zeros(1)), make_dataclass("State", [("needed", int)]))


def test_objects_are_never_saved():
    with pytest.raises(TypeError, match="cannot be saved"):
        saved(Arrays([np.array([Path()])]))


def test_any_changed_byte_and_any_cut_is_noticed():
    whole = saved(Arrays([np.arange(4.0)]))
    for at in range(len(whole)):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            with pytest.raises((codec.Damaged, codec.NewerFormat)):
                codec.load(Arrays, io.BytesIO(data))


def test_neither_saving_nor_loading_copies_the_arrays(tmp_path):
    value = Arrays([np.ones((1000, 1000)), np.ones((1000, 1000)).T])
    tracemalloc.start()
    with (tmp_path / "state").open("wb+") as file:
        codec.dump(value, file)
        saving = tracemalloc.get_traced_memory()[1]
        codec.load(Arrays, file)
    loading = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert saving < 1e6
    assert loading < 17e6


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
