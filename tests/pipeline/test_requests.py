"""The operator's requests, and agreement with a journal that is newer than the model."""

import copy

import pytest

from edgewatch.errors import InputError
from tests.support.streams import START, Run, every, stream


def both(start, end):
    return stream("a", every(1, end, start)), stream("b", every(1, end, start))


@pytest.fixture
def run():
    """Sensor b has been silent for a while."""
    return Run(*both(0, 100), stream("a", every(1, 150, 100)), tick=1)


def test_ack_marks_an_incident_and_leaves_it_open(run):
    assert run.pipeline.ack(None) == []
    assert run.snapshot.acknowledged == {run.events[0].id}
    assert run.pipeline.incidents == run.events


def test_an_accepted_silence_is_not_raised_again_until_the_sensor_has_been_back(run):
    run.events += run.pipeline.accept(START + 150, run.events[0].id)
    run.feed(stream("a", every(1, 300, 150)), stream("b", every(1, 250, 200)))
    assert [state for state, _ in run.story] == ["raised", "accepted", "raised"]
    assert run.events[-1].onset == START + 249


def test_forget_ends_a_sensors_incident(run):
    assert [event.state for event in run.pipeline.forget(START + 150, "b")] == ["cleared"]
    assert list(run.sensors) == ["a"]


def test_relearn_ends_incidents_and_learns_the_tick_anew():
    run = Run(*both(0, 100), stream("a", every(1, 150, 100)))
    assert [event.state for event in run.pipeline.relearn(START + 150, None)] == ["cleared"]
    run.feed(stream("a", every(5, 300, 150)))
    assert (run.ticks, list(run.sensors)) == ({"": 5}, ["a"])


def test_a_pause_takes_no_sample_hides_what_passes_and_ends_by_itself():
    run = Run(*both(0, 100), stream("c", every(1, 100)), tick=1)
    run.pipeline.pause(START + 100, 200)
    samples = len(run.samples)
    run.feed(*both(200, 299))
    assert (run.pipeline.phase, len(run.samples), run.events) == ("paused", samples, [])
    run.feed(*both(299, 320))
    assert (run.pipeline.phase, run.story) == ("learning", [("raised", ["c"])])
    assert len(run.samples) == samples + 19


@pytest.mark.parametrize(
    ("request_", "advice"),
    [
        (lambda p: p.ack("nothing"), "status"),
        (lambda p: p.accept(START, "nothing"), "status"),
        (lambda p: p.forget(START, "bb"), "did you mean 'b'"),
        (lambda p: p.relearn(START, "boiler"), "no group 'boiler'"),
        (lambda p: p.pause(START, float("nan")), "above zero"),
    ],
)
def test_a_bad_request_changes_nothing(run, request_, advice):
    before = run.snapshot
    with pytest.raises(InputError, match=advice):
        request_(run.pipeline)
    assert run.snapshot == before


@pytest.mark.parametrize("saved", [90, 150])
@pytest.mark.parametrize("crashed", [150, 200])
def test_after_a_crash_no_silence_is_raised_twice_or_left_open(saved, crashed):
    messages = sorted(stream("a", every(1, 300)) + stream("b", every(1, 100) + every(1, 300, 180)))
    run = Run([m for m in messages if m.time < START + saved], tick=1)
    model = copy.deepcopy(run.pipeline)
    run.feed([m for m in messages if START + saved <= m.time < START + crashed])
    run.pipeline, model.sequence.last = model, run.pipeline.sequence.last
    model.adopt(run.events[-1:])
    model.skip(START + crashed)
    run.feed([m for m in messages if m.time >= START + crashed])
    assert run.story == [("raised", ["b"]), ("cleared", ["b"])]
    assert run.events[0].id == run.events[1].id
