"""Muting, dismissing and forgetting by pattern."""

import io
import random
from contextlib import suppress

import pytest

from edgewatch.demo.plant import Plant
from edgewatch.errors import InputError
from edgewatch.pipeline import Pipeline, mutes
from edgewatch.pipeline.group import Group
from edgewatch.state import codec
from tests.support.rig import LEARN, SETTINGS
from tests.support.streams import DAY, START, Run, every, stream

NAMES = ("a", "pump/flow", "pump/power")


class Site(Run):
    def __init__(self, **settings):
        super().__init__(tick=1, **settings)
        self.time = 0
        self.go(100)

    def go(self, seconds, without=()):
        times, self.time = every(1, self.time + seconds, self.time), self.time + seconds
        return self.feed(*(stream(name, times) for name in NAMES if name not in without)).until(self.time - 1)

    def ask(self, command, *arguments):
        self.events += getattr(self.pipeline, command)(START + self.time - 1, *arguments)
        return self

    @property
    def states(self):
        return [event.state for event in self.events]


def test_an_incident_that_begins_and_ends_in_a_mute_is_never_heard_of():
    site = Site().ask("mute", "pump/*").go(50, NAMES[1:])
    assert (site.snapshot.incidents, site.sensors["pump/flow"].state) == ((), "muted")
    assert [vars(mute) for mute in site.snapshot.mutes] == [
        {"pattern": "pump/*", "until": None, "sensors": 2}
    ]
    assert site.go(50).ask("unmute").go(10).events == []
    assert site.pipeline.mutes == mutes.Mutes()


def test_one_that_outlasts_the_mute_is_raised_then_in_present_words():
    site = Site().ask("mute", "pump/#", 300).go(299, NAMES[1:])
    assert site.events == []
    site.go(1, NAMES[1:]).go(30)
    assert [(event.seq, event.state) for event in site.events] == [(1, "raised"), (2, "cleared")]
    assert "have not reported for 5 minutes" in site.events[0].summary
    assert [event.raised for event in site.events] == [START + 399] * 2


def test_muting_an_open_incident_ends_it_for_subscribers_until_the_mute_ends():
    site = Site().go(50, NAMES[1:]).ask("mute", "+/+")
    assert (site.states, site.pipeline.incidents) == (["raised", "cleared"], [])
    assert "muted" in site.events[-1].summary
    with pytest.raises(InputError, match="nothing to accept"):
        site.ask("accept")
    site.ask("unmute", "+/+").go(30)
    assert (site.states, len({event.id for event in site.events})) == (["raised", "cleared"] * 2, 1)


def test_a_silence_is_withheld_only_while_all_its_sensors_are_muted():
    site = Site().ask("mute", "pump/flow").go(50, NAMES[1:])
    assert site.story == [("raised", ["pump/flow", "pump/power"])]
    assert site.go(50, ["pump/flow"]).states == ["raised", "cleared"]
    assert site.ask("unmute").story[-1] == ("raised", ["pump/flow"])


def test_a_mute_that_ends_in_a_pause_raises_nothing_until_that_ends():
    site = Site().ask("mute", "a", 30).go(20, ["a"]).ask("pause", 100).go(90, ["a"])
    assert site.events == []
    assert site.go(20, ["a"]).story == [("raised", ["a"])]


def test_a_pattern_covers_the_name_before_a_rename_too():
    site = Site(rename={"a": "cellar"}).ask("mute", "a").go(50, ["a"])
    assert (site.events, site.sensors["cellar"].state) == ([], "muted")
    assert list(site.ask("forget", "a").sensors) == list(NAMES[1:])


def test_a_muted_culprit_is_still_blamed_so_that_no_neighbour_is():
    plant, pipeline, events = Plant(3), Pipeline(SETTINGS), []
    for second in range(LEARN + 400):
        if second == LEARN + 100:
            pipeline.mute(START + second, plant.culprit)
            plant.fail()
        events += [event for message in plant.messages(START + second) for event in pipeline.receive(message)]
    assert pipeline.incidents == []
    assert [event.state for event in events] in ([], ["raised", "cleared"])  # if the blame moved to it
    (raised,) = pipeline.unmute(START + second)
    assert (raised.state, raised.sensors[0].name) == ("raised", plant.culprit)


def test_forget_takes_a_pattern():
    site = Site().go(50, NAMES[1:]).ask("forget", "pump/*")
    assert (site.states, list(site.sensors)) == (["raised", "cleared"], ["a"])


@pytest.mark.parametrize(
    ("request_", "advice"),
    [
        (("mute", "pmup/*"), "no sensor 'pmup/"),
        (("mute", "a", 0), "above zero"),
        (("mute", "*" * 600), "no sensor"),
        (("unmute", "a"), "'a' is not muted"),
        (("unmute", "pump/flow"), r"is muted by 'pump/\*'"),
        (("dismiss", "nothing"), "no incident 'nothing'"),
    ],
)
def test_a_bad_request_changes_nothing_and_prepares_nothing(request_, advice):
    site = Site().ask("mute", "pump/*")
    before, (command, *arguments) = site.snapshot, request_
    with pytest.raises(InputError, match=advice):
        getattr(site.pipeline, command)(START + 99, *arguments, prepare=lambda: pytest.fail("prepared"))
    assert site.snapshot == before


def test_the_number_of_mutes_is_bounded():
    site = Site()
    for count in range(mutes.MOST):
        site.ask("mute", "a" + "*" * count)
    with pytest.raises(InputError, match="muted already"):
        site.ask("mute", "pump/*")
    assert site.ask("unmute", "a*").snapshot.mutes == ()


@pytest.mark.parametrize("command", ["ack", "accept"])
def test_a_request_for_an_ended_incident_says_when_it_ended_and_offers_no_other(command):
    site = Site().go(50, ["a"]).go(50).go(50, ["pump/flow"])
    arguments = [START + 250] * (command == "accept")
    with pytest.raises(InputError, match=r"already ended: it was cleared at 2023-11-14T22:15:5\dZ$"):
        getattr(site.pipeline, command)(*arguments, site.events[0].id)
    with pytest.raises(InputError, match="lists the open ones"):
        getattr(site.pipeline, command)(*arguments, site.events[-1].id[:-1])


@pytest.mark.parametrize("steady", [["a"], []], ids=["sensor", "site"])
@pytest.mark.parametrize("dismissed_at", [2.1, 3], ids=["open", "cleared"])
def test_a_dismissed_gap_is_harmless_for_good_and_a_much_longer_one_is_not(steady, dismissed_at):
    def feed(start, end):
        times = every(600, end * DAY, start * DAY)
        heard = [t for t in times if not any(first <= t / DAY < last for first, last in holes)]
        run.feed(*(stream(n, times) for n in steady), *(stream(n, heard) for n in "bc")).until(end * DAY - 1)

    run, holes = Run(), [(2, 2.25), (70, 70.25), (75, 76)]
    feed(0, dismissed_at)
    run.events += run.pipeline.dismiss(START + dismissed_at * DAY - 1, run.events[0].id)
    assert [event.state for event in run.events] == ["raised", "accepted" if dismissed_at < 3 else "cleared"]
    feed(round(dismissed_at * 144) / 144, 74)
    assert len(run.events) == 2
    feed(74, 77)
    assert [event.state for event in run.events[2:]] == ["raised", "cleared"]


def test_a_snapshot_words_a_silence_for_its_own_time():
    site = Site().go(600, ["a"])
    (incident,) = site.snapshot.incidents
    assert incident.summary.startswith("a has not reported for 8 seconds")
    assert (
        site.snapshot.summary(incident)
        == "a has not reported for 10 minutes; it usually reports every second"
    )
    assert site.go(3).snapshot.summary(incident) == "a is reporting again after 10 minutes of silence"


def saved(pipeline):
    codec.dump(pipeline, file := io.BytesIO())
    return file


@pytest.mark.parametrize("seed", range(4))
def test_through_any_dropouts_requests_and_crashes_subscribers_agree_with_the_status(seed, monkeypatch):
    monkeypatch.setattr(Group, "_came_late", lambda *_: False)  # so that forgotten sensors fall silent again
    rng, site, down, latest = random.Random(seed), Site(), set(), {}
    model, settings = saved(site.pipeline), site.pipeline.roster.settings
    for _ in range(150):
        down ^= set(rng.sample(NAMES, rng.choice([0, 1, 1, 3])))
        site.go(rng.choice([2, 6, 12, 40]), down)
        pattern, incident = rng.choice(["a", "pump/*", "#", "*/flow"]), rng.choice([*latest, "none"][-3:])
        requests = [("mute", pattern), ("mute", pattern, 30), ("unmute",), ("unmute", pattern), ("accept",)]
        with suppress(InputError):
            site.ask(*rng.choice([*requests, ("forget", pattern), ("dismiss", incident), *[("resume",)] * 9]))
        site.until(site.time - 1)
        for event in site.events:
            assert (event.state == "raised") == (event.id not in latest or not latest[event.id].open)
            assert event.raised == latest.get(event.id, event).raised
            latest[event.id] = event
        site.events = []
        shown = {event.id for event in site.snapshot.incidents}
        assert shown == {event.id for event in latest.values() if event.open}
        if rng.random() < 0.2:
            model = saved(site.pipeline)
        if rng.random() < 0.15:  # as the daemon restores an older model beside its journal
            crashed, site.pipeline = site.pipeline, codec.load(Pipeline, model)
            site.pipeline.sequence.last = crashed.sequence.last
            site.pipeline.adopt(list(latest.values()), crashed.mutes.withheld)
            site.pipeline.configure(settings, crashed.now)
            site.pipeline.skip(crashed.now)
            site.pipeline.mutes.rules = crashed.mutes.rules
    with suppress(InputError):
        site.ask("unmute")
    assert latest
    assert site.go(4000).pipeline.roster.incidents == []
