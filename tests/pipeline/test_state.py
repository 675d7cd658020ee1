"""The pipeline's state is bounded, and it alone decides what happens next."""

import dataclasses
import io
from array import array
from contextlib import suppress

import numpy as np
import pytest

from edgewatch.errors import InputError
from edgewatch.ingest.message import Reading
from edgewatch.pipeline import Pipeline
from edgewatch.settings import GroupSettings, Settings
from edgewatch.state import codec
from tests.support.streams import START, merge, stream


def size(value):
    """How many numbers and strings are held, caches included."""
    if isinstance(value, np.ndarray):
        return value.size
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(size, value)) if isinstance(value, list | tuple | set | array) else 1


def test_state_is_the_same_size_after_10_000_and_100_000_samples():
    rng, pipeline, sizes = np.random.default_rng(0), Pipeline(Settings(tick=1)), []
    rows = rng.normal(size=(100_010, 3)) @ np.triu(np.ones((3, 3)))
    for second, row in enumerate(rows.tolist()):
        pipeline.receive_readings(START + second, list(map(Reading, "abc", row)))
        if second in (10_005, 100_005):
            sizes.append(size([pipeline.scheduler, pipeline.sequence]))
    assert pipeline.snapshot(pipeline.now).samples > 100_000
    assert pipeline.phase == "watching"
    assert sizes[0] == sizes[1]


def messy_site(rng):
    """Sensors of many paces that start late, drop out and die, and an outage."""
    streams, outage = [], rng.uniform(100, 500)
    for k in range(8):
        gap = rng.choice([0.5, 2, 2, 2, 7, 30])
        times = np.cumsum(rng.exponential(gap, 1200) if k % 4 == 3 else rng.normal(gap, gap / 20, 1200))
        hole, end = rng.uniform(0, 600), rng.uniform(200, 1500)
        for start, length in ((0, rng.choice([0, 0, 150])), (hole, 80), (outage, 120), (min(end, 700), 1e9)):
            times = times[(times < start) | (times > start + length)]
        streams.append(stream(f"s{k}/{'energy' if k == 2 else 'value'}", times))
    return merge(*streams)


@pytest.mark.parametrize("seed", range(6))
def test_neither_extra_calls_nor_reloading_change_what_a_messy_site_gives(seed):
    rng = np.random.default_rng(seed)
    settings = Settings(tick=[None, 2][seed % 2], groups={"g": GroupSettings(("s0/*", "s1/*"))})
    plain, disturbed = Pipeline(settings), Pipeline(settings)
    requests = [
        lambda p, time: p.accept(time, None),
        lambda p, time: p.forget(time, "s4/value"),
        lambda p, time: p.pause(time, 30),
        lambda p, time: p.relearn(time, "g"),
    ]
    expected, events = [], []
    for message in messy_site(rng):
        if rng.random() < 0.3:
            events += disturbed.advance(message.time - rng.uniform(0, 30))
        if rng.random() < 0.01:
            codec.dump(disturbed, file := io.BytesIO())
            disturbed = codec.load(Pipeline, file)
            disturbed.configure(settings)
        request = rng.choice(requests) if rng.random() < 0.002 else None
        for pipeline, found in ((plain, expected), (disturbed, events)):
            found += pipeline.receive(message)
            with suppress(InputError):
                found += request(pipeline, message.time) if request else []
    assert events == expected != []
    assert disturbed.snapshot(START + 700) == plain.snapshot(START + 700)

    states = {}
    for event in events:
        assert (event.state == "raised") == (event.id not in states)
        assert states.get(event.id, "raised") in ("raised", "updated")
        states[event.id] = event.state
    assert {e.id for e in plain.incidents} == {
        i for i, state in states.items() if state in ("raised", "updated")
    }
