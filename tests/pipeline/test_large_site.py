"""What must hold of input, silences and events at thousands of sensors."""

import io
import json

from edgewatch.events import LISTED
from edgewatch.ingest import silence
from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import reader
from edgewatch.pipeline import Pipeline
from edgewatch.publish.topics import event_payload
from edgewatch.settings import suggest
from edgewatch.state import codec
from edgewatch.state.journal import Journal
from tests.support.schema import validate_event
from tests.support.snapshots import plant_names
from tests.support.streams import START, Run, every, stream


def staggered(names, until, start=0):
    """Each reports every 10 seconds, at a time of its own."""
    return [stream(name, every(10, until, start + 9 * k / len(names))) for k, name in enumerate(names)]


def test_with_no_settings_5000_sensors_join_one_group_and_come_back_from_a_file():
    names = plant_names(5000)
    run = Run(*(stream(name, every(1, 14)) for name in names))
    assert (set(run.sensors), run.ticks, run.snapshot.refused) == (set(names), {"": 1}, {})
    codec.dump(run.pipeline, file := io.BytesIO())
    loaded = codec.load(Pipeline, file).roster.registry.members
    assert list(map(repr, loaded.items())) == list(map(repr, run.pipeline.roster.registry.members.items()))


def test_the_cache_of_names_grows_with_the_sensors_and_not_with_a_flood(monkeypatch):
    monkeypatch.setattr(reader, "CACHE_BYTES", 20_000)
    names = plant_names(200)
    run = Run(*staggered(names, 30), tick=10, max_sensors=200)
    assert set(run.pipeline.reader.names.topics) == set(names)
    run.feed([Message(START + 30, f"junk/{k}", b"1") for k in range(20_000)])
    assert len(run.pipeline.reader.names.topics) < 3000


def test_many_sensors_that_stop_in_turn_make_few_events_which_list_only_the_first():
    names = plant_names(2 * LISTED + 200)
    staying, stopping = names[::2], names[1::2]
    run = Run(*staggered(staying, 350), *staggered(stopping, 200), tick=10)
    assert len({event.id for event in run.events}) == 1
    assert len(run.events) <= silence.MANY + 3
    assert {suspect.name for suspect in run.events[-1].sensors} == set(stopping)
    published = json.loads(event_payload(run.events[-1]))
    validate_event(published)
    assert (len(published["sensors"]), published["more_sensors"]) == (LISTED, 100)
    assert "more_sensors" not in run.events[0].to_json()


def test_ended_silences_of_many_sensors_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(silence, "FINISHED_SENSORS", 100)
    names, run, journal = plant_names(60), Run(tick=10), Journal()
    for day in range(5):
        run.feed(*staggered(names, day * 1e6 + 1200, day * 1e6)).until(day * 1e6 + 1500)
        run.pipeline.skip(START + (day + 1) * 1e6)
        run.pipeline.roster.silences.ended.clear()  # so that the outages are not taken for a habit
    journal.record(run.events)
    cleared = [event for event in run.events if event.state == "cleared"]
    assert [len(event.sensors) for event in cleared] == [60] * 4
    assert [each.event.id for each in run.pipeline.roster.silences.finished] == [e.id for e in cleared[-2:]]
    assert [len(event.sensors) for event in journal.latest.values()] == [20, 20, 20, 20, 60]


def test_a_misspelt_name_is_found_among_thousands():
    names = plant_names(10_000)
    assert suggest("site/line417/chiler/flow", names, "") == "did you mean 'site/line417/chiller/flow'?"


def test_a_long_table_of_renames_that_match_nothing_gives_few_notices():
    run = Run(stream("a", every(1, 20)), rename={name: name.upper() for name in plant_names(5000)})
    assert len(run.snapshot.notices) == 11
    assert run.snapshot.notices[-1].endswith("4,990")
