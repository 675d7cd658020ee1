"""Arrays in a file, and contents that are wrong although its checksum is right."""

import io

import numpy as np
import pytest

from edgewatch.state import container

ENTRY = b"PK\x01\x02"  # of a member in the zip's directory


@pytest.mark.parametrize(
    ("mark", "offset", "replacement"),
    [
        pytest.param(ENTRY, 6, lambda _: b"\x9e", id="zip version"),
        pytest.param(b"document.json", -36, lambda _: b"\x63", id="compression"),
        pytest.param(ENTRY, 42, lambda size: size.to_bytes(4, "little"), id="place of an array"),
        pytest.param(b"(3,)", 3, lambda _: b"(", id="open bracket in a shape"),
        pytest.param(b"'<f8'", 1, lambda _: b"01,", id="type"),
    ],
)
def test_it_is_damaged_and_no_crash(mark, offset, replacement):
    container.write({"a": np.zeros(3)}, file := io.BytesIO())
    data = file.getvalue()
    file.seek(data.rindex(mark) + offset)
    file.write(replacement(len(data)))
    container.seal(file)
    container.verify(file)
    with pytest.raises(container.Damaged):
        container.read(file)


@pytest.mark.parametrize("shape", [(3000,), (7, 100_003), (0, 4)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_zeros_take_little_room_and_come_back_to_the_bit(shape, dtype):
    array = np.random.default_rng(0).choice([0, 0, 0, 0, 0, 0, -0.0, np.nan, 1.5], shape).astype(dtype)
    container.write({"whole": array, "gaps": array[..., ::2]}, file := io.BytesIO())
    assert len(file.getvalue()) < 0.9 * array.nbytes + 2000
    container.seal(file)
    container.verify(file)
    loaded = container.read(file)
    for back, saved in (loaded["whole"], array), (loaded["gaps"], array[..., ::2]):
        assert (back.shape, back.dtype, back.tobytes()) == (saved.shape, saved.dtype, saved.tobytes())
