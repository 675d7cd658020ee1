"""No change of the settings loses what was learned."""

import io
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from edgewatch.demo.plant import Plant
from edgewatch.errors import InputError
from edgewatch.ingest.message import Description
from edgewatch.pipeline import Pipeline
from edgewatch.settings import GroupSettings, Settings
from edgewatch.state import codec
from tests.support.rig import LEARN, SETTINGS, START, involves_culprit
from tests.support.streams import DAY, HOUR, Run, every, stream

FLOW, DROP, OUTDOOR = Plant.culprit, "plant/filter/pressure_drop", "plant/outdoor/temperature"


class Agent:
    """A pipeline that has learned the demo's plant, and can be restarted with other settings."""

    def __init__(self, **settings):
        self.plant, self.time, self.topics = Plant(3), START, {}
        self.pipeline, self.events = Pipeline(replace(SETTINGS, **settings)), []
        self.feed(LEARN + 100)

    def restart(self, **settings):
        codec.dump(self.pipeline, file := io.BytesIO())
        self.pipeline, self.time = codec.load(Pipeline, file), self.time + 60
        self.pipeline.configure(replace(SETTINGS, **settings), self.time)
        self.pipeline.skip(self.time)
        return self

    def feed(self, seconds):
        """`topics` moves a device to another topic, or with None stops it."""
        for _ in range(seconds):
            self.time += 1
            for message in self.plant.messages(self.time):
                topic = self.topics.get(message.topic, message.topic)
                if topic and self.pipeline.roster.settings.subscribes(topic):
                    self.events += self.pipeline.receive(message._replace(topic=topic))
        return self

    @property
    def snapshot(self):
        return self.pipeline.snapshot(self.time)

    @property
    def watched(self):
        return {sensor.name for sensor in self.snapshot.sensors if sensor.state == "watching"}

    @property
    def said(self):
        return "\n".join(self.snapshot.notices)

    @property
    def story(self):
        return [(event.type, event.state) for event in self.events if event.state != "updated"]


SLIPS = {
    "include": ({"include": ("plnat/*",)}, "not included by the settings"),
    "exclude": ({"exclude": ("plant/pump/*",)}, "excluded by the settings"),
    "group of some": ({"groups": {"pump": GroupSettings(("plant/pump/*",))}}, "moved to the group pump"),
    "group of all": ({"groups": {"all": GroupSettings(("*",))}}, "moved to the group all"),
    "tick": ({"tick": 2.0}, "the tick was changed from 1 to 2 seconds"),
    "topics": ({"topics": ("plant/pump/#",)}, "its topic is not among the settings' topics"),
    "kind": ({"kinds": {FLOW: "counter"}}, "now a counter"),
    "max_sensors": ({"max_sensors": 2}, "beyond max_sensors"),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_told_and_costs_nothing_once_it_is_taken_back(slip):
    settings, reason = SLIPS[slip]
    agent = Agent().restart(**settings).feed(300)
    assert f"({reason}; what was learned is kept for 30 more days)" in agent.said
    agent.restart(**settings).feed(2).restart().feed(40)
    assert agent.watched == set(agent.plant.names)
    assert "No longer dormant: plant/" in agent.said
    assert agent.snapshot.samples > LEARN + 100
    assert agent.feed(300).events == []
    agent.plant.fail()
    assert involves_culprit(agent.feed(200).events[0].to_json())


def test_taking_out_a_wrong_tick_brings_back_the_model_of_the_learned_one():
    agent = Agent(tick=None).restart(tick=2.0).feed(100).restart(tick=None).feed(5)
    assert (agent.snapshot.groups[0].tick, agent.watched) == (1, set(agent.plant.names))


def test_the_others_are_watched_while_a_sensor_is_dormant_and_it_is_not_shown_as_watched():
    agent = Agent().restart(exclude=(OUTDOOR,)).feed(100)
    (view,) = (sensor for sensor in agent.snapshot.sensors if sensor.name == OUTDOOR)
    assert (view.state, view.reason[:17], agent.snapshot.dormant) == ("set aside", "dormant: excluded", 1)
    assert agent.watched == set(agent.plant.names) - {OUTDOOR}
    assert OUTDOOR not in {end for edge in agent.snapshot.groups[0].graph.edges for end in (edge.a, edge.b)}
    agent.plant.fail()
    assert involves_culprit(agent.feed(200).events[0].to_json())


@pytest.mark.parametrize("slip", ["include", "exclude"])
def test_an_incident_ends_when_its_sensor_is_left_out_and_returns_with_it(slip):
    agent = Agent()
    agent.plant.fail()
    agent.feed(100).restart(**SLIPS[slip][0]).feed(50)
    assert agent.story == [("change", "raised"), ("change", "cleared")]
    assert "by the settings" in agent.events[-1].summary
    agent.restart().feed(200)
    assert [involves_culprit(event.to_json()) for event in agent.pipeline.incidents] == [True]


def slow_run(**settings):
    run = Run(*(stream(name, every(HOUR, 5 * DAY)) for name in "ab"), tick=HOUR)
    run.pipeline.configure(Settings(**{"tick": HOUR} | settings))
    return run


@pytest.mark.parametrize("settings", [{"exclude": ("b",)}, {"groups": {"g": GroupSettings(("*",))}}])
@pytest.mark.parametrize(("days", "kept"), [(29, True), (34, False)])
def test_a_dormant_sensor_is_kept_for_30_days(settings, days, kept):
    run = slow_run(**settings).feed(stream("a", every(HOUR, (5 + days) * DAY, 5 * DAY)))
    run.pipeline.configure(Settings(tick=HOUR))
    assert ("b" in run.sensors, run.events) == (kept, [])


@pytest.mark.parametrize("jump", [-1.7e9, 40 * DAY, 1e9])
def test_a_wrong_clock_does_not_end_dormancy(jump):
    run = slow_run(exclude=("b",))
    run.pipeline.skip(run.pipeline.now + jump)
    run.feed(stream("a", every(HOUR, 10 * DAY + jump, 5 * DAY + jump)))
    assert "kept for 25 more days" in run.snapshot.notices[0]


@pytest.mark.parametrize("settings", [{"exclude": ("b",)}, {"include": ("x",)}])
@pytest.mark.parametrize(("command", "target"), [("forget", "b"), ("relearn", None), ("relearn", "")])
def test_forget_and_relearn_reach_dormant_sensors(settings, command, target):
    run = slow_run(**settings)
    getattr(run.pipeline, command)(run.pipeline.now, target)
    run.pipeline.configure(Settings(tick=HOUR))
    assert "b" not in run.sensors


def test_a_sensor_beyond_the_limit_takes_its_old_place_when_there_is_room():
    agent = Agent().restart(max_sensors=11).feed(20)
    agent.topics[DROP] = None
    agent.pipeline.forget(agent.time, DROP)
    assert agent.feed(40).watched == set(agent.plant.names) - {DROP}
    assert (agent.snapshot.dormant, agent.events) == (0, [])


def test_dormant_sensors_never_grow_a_model_beyond_the_limit():
    run = slow_run(exclude=("b",), max_sensors=2)
    run.feed(*(stream(name, every(HOUR, 5.5 * DAY, 5 * DAY)) for name in "ac"))
    assert list(run.samples[-1][1]) == ["a", "c"]
    assert "to make room" in run.snapshot.notices[0]


@pytest.mark.parametrize(
    "renames",
    [
        [{}, {FLOW: "flow"}],
        [{FLOW: "flwo"}, {FLOW: "flow"}],
        [{FLOW: "flow"}, {}],
        [{FLOW: "drop", DROP: "flow"}, {FLOW: "flow", DROP: "drop"}],
        [{"plant/pmup/flow": "flow"}, {FLOW: "flow"}],
    ],
    ids=["added", "corrected", "removed", "exchanged", "misspelt source"],
)
def test_a_renamed_sensor_keeps_its_place(renames):
    before, after = renames
    agent = Agent(rename=before).restart(rename=after).feed(5)
    assert agent.watched == {after.get(name, name) for name in agent.plant.names}
    assert f"{before.get(FLOW, FLOW)} to {after.get(FLOW, FLOW)}" in agent.said
    assert agent.feed(200).events == []
    agent.plant.fail()
    assert after.get(FLOW, FLOW) in agent.feed(200).events[0].summary


@pytest.mark.parametrize("corrected", [{}, {DROP: "drop"}])
def test_a_rename_that_matches_nothing_is_warned_of_and_can_be_taken_back(corrected):
    name = corrected.get(DROP, DROP)
    agent = Agent(rename=corrected).restart(rename={"plant/filter/presure_drop": name}).feed(1)
    assert "matches no sensor" not in agent.said
    warning = f"'plant/filter/presure_drop' matches no sensor so far; did you mean '{DROP}'?"
    assert warning in agent.feed(30).said
    agent.restart(rename=corrected).feed(40)
    assert (name in agent.watched, len(agent.watched)) == (True, len(agent.plant.names))
    assert agent.story == [("silence", "raised"), ("silence", "cleared")]
    assert "matches no sensor" not in agent.said


@pytest.mark.parametrize("noticed_after", [0, 30])
def test_a_device_that_has_moved_keeps_its_place_when_the_rename_is_added_and_removed(noticed_after):
    agent = Agent()
    agent.topics[DROP] = "moved"
    agent.feed(noticed_after).restart(rename={"moved": DROP}).feed(40)
    assert agent.watched == set(agent.plant.names)
    assert "matches no sensor" not in agent.said
    assert agent.restart().feed(40).watched == set(agent.plant.names) - {DROP} | {"moved"}
    assert not agent.pipeline.incidents


def test_a_rename_onto_a_live_sensor_can_be_taken_back():
    agent = Agent().restart(rename={DROP: FLOW}).feed(20)
    assert f"Dormant: {DROP} (its readings now go to another sensor;" in agent.said
    views = agent.restart().feed(5).snapshot.sensors
    assert {view.name for view in views if view.state in ("watching", "suspect")} == set(agent.plant.names)
    assert agent.feed(600).pipeline.incidents == []


def test_open_incidents_follow_a_rename():
    agent = Agent()
    agent.plant.fail()
    agent.feed(100).topics[OUTDOOR] = None
    before = agent.feed(30).pipeline.incidents
    after = agent.restart(rename={FLOW: "flow", OUTDOOR: "outdoor"}).feed(1).pipeline.incidents
    assert [event.id for event in after] == [event.id for event in before]
    assert [(e.state, e.sensors[0].name) for e in agent.events[-2:]] == [
        ("updated", "flow"),
        ("updated", "outdoor"),
    ]
    agent.plant.repair()
    agent.topics.clear()
    assert agent.feed(600).pipeline.incidents == []
    assert sorted(state for _, state in agent.story) == ["cleared", "cleared", "raised", "raised"]


@pytest.mark.parametrize("seed", range(8))
def test_any_series_of_changes_leaves_incidents_in_order_and_the_first_model_whole(seed):
    rng, agent = np.random.default_rng(seed), Agent()
    changes = [settings for settings, _ in SLIPS.values()]
    changes.append({"rename": {DROP: FLOW}})
    changes += [{"rename": {FLOW: "flow"}}, {"rename": {"typo": OUTDOOR}}, {"kinds": {DROP: "setpoint"}}]
    forgotten = agent.plant.names[seed + 4]
    for _ in range(15):
        first, second = rng.choice(changes, 2)
        (agent.plant.fail if rng.random() < 0.3 else agent.plant.repair)()
        agent.topics = {"plant/tower": None} if rng.random() < 0.3 else {}
        agent.restart(**first | second).feed(int(rng.integers(25)))
        with suppress(InputError):
            agent.events += agent.pipeline.forget(agent.time, forgotten) if rng.random() < 0.1 else []
    agent.topics = {}
    views = agent.restart().feed(20).snapshot.sensors
    learned = {view.name for view in views if view.state in ("watching", "suspect")}
    assert learned >= set(agent.plant.names) - {forgotten}
    states = {}
    for event in agent.events:
        assert states.get(event.id) in ((None,) if event.state == "raised" else ("raised", "updated"))
        states[event.id] = event.state
    assert {e.id for e in agent.pipeline.incidents} == {i for i, s in states.items() if s != "cleared"}


def test_a_sensor_that_keep_no_longer_covers_is_dormant_and_not_silent():
    run = Run(stream("a", every(1, 100)), stream("a/rssi", every(1, 100)), tick=1, keep=("*/rssi",))
    run.pipeline.configure(Settings(tick=1))
    run.feed(stream("a", every(1, 200, 100)), stream("a/rssi", every(1, 200, 100)))
    assert (run.events, run.snapshot.dormant) == ([], 1)
    assert "no longer under keep" in run.snapshot.notices[0]
    run.pipeline.configure(Settings(tick=1, keep=("*/rssi",)))
    assert list(run.sensors) == ["a", "a/rssi"]


@pytest.mark.parametrize("topic_known", [True, False], ids=["read before", "from an older state"])
@pytest.mark.parametrize("topic", ["plant/+", "$share/agents/plant/#"])
def test_narrower_topics_make_only_the_sensors_left_out_dormant(topic, topic_known):
    run = Run(stream("plant/a", every(1, 100)), stream("office/b", every(1, 100)), tick=1)
    for sensor in () if topic_known else run.pipeline.roster.registry.sensors:
        sensor.description = Description()
    run.pipeline.configure(Settings(tick=1, topics=(topic,)))
    assert (list(run.sensors), run.snapshot.dormant) == (["plant/a"], 1)
    assert not run.feed(stream("plant/a", every(1, 200, 100))).events


@pytest.mark.parametrize(("name", "reason"), [("door/pin", "a secret"), ("owntracks/a/b/alt", "whereabouts")])
def test_what_is_private_and_was_learned_before_is_dormant_until_it_is_kept(name, reason):
    run = Run(stream("a", every(1, 100)), stream(name, every(1, 100)), tick=1, keep=(name,))
    run.pipeline.roster.registry.members[name].description = Description()
    run.pipeline.configure(Settings(tick=1))
    assert f"set aside as {reason}" in run.snapshot.notices[0]
    assert [view.value for view in run.snapshot.sensors if view.name == name] == [None]
    run.pipeline.configure(Settings(tick=1, keep=(name,)))
    assert list(run.sensors) == ["a", name]
