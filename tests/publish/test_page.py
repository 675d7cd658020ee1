import shlex
from dataclasses import replace
from http import HTTPStatus
from itertools import combinations

import pytest

from edgewatch.publish.history import History
from edgewatch.publish.page import HEADERS, HISTORY_SHOWN, Controls, render_page
from edgewatch.publish.topics import encode
from edgewatch.service.web import Answer, Server
from edgewatch.snapshot import MuteView
from tests.support.broker import free_port, wait_for
from tests.support.browser import DESKTOP, PHONE, overflows, visit
from tests.support.rig import Rig
from tests.support.snapshots import HEALTH, HOSTILE, NOW, long_names, plant_names, snapshot

NAMES = plant_names(10)


class Site:
    """The daemon's own server, with a page whose `state` and `health` a test sets."""

    def __init__(self):
        self.state, self.health, address = None, HEALTH, f"127.0.0.1:{free_port()}"
        self.url, self.status = f"http://{address}/", HTTPStatus.OK
        self.history, self.controls = History(), Controls("mqtt://broker.lan:1883", True, False)
        whole = {"/history": lambda: Answer(HTTPStatus.OK, encode(self.history.newest()))}
        self.server = Server(address, {"/": self.answer} | whole)

    def answer(self):
        if self.status != HTTPStatus.OK:
            return Answer(self.status, b"Bad gateway")
        newest = self.history.newest(most=HISTORY_SHOWN)
        return Answer(self.status, render_page(self.state, self.health, newest, self.controls), HEADERS)


def refreshed(page, condition):
    wait_for(lambda: page.clock.fast_forward(1000) or condition())


@pytest.fixture
def site():
    site = Site()
    yield site
    site.server.close()


@pytest.mark.parametrize(
    ("size", "viewport", "scheme"), [(10, PHONE, "dark"), (200, DESKTOP, "light"), (200, PHONE, "light")]
)
def test_the_page_is_legible(browser, site, size, viewport, scheme):
    names = plant_names(size)
    site.state = snapshot(names)
    with visit(browser, site.url, viewport, color_scheme=scheme) as page:
        assert page.locator(".incident h3").all_text_contents() == [
            f"{names[1]} stopped following the others",
            f"{names[-1]} went silent",
        ]
        assert page.locator(".node.named.culprit title").all_text_contents() == [names[1]]
        counts = [page.locator(part).count() for part in (".node", ".edge.lost", ".edge.gained", "tbody tr")]
        assert counts == [size, 2, 1, size + 1]
        assert "radio or connection" in page.locator("tbody tr").last.text_content()
        assert not overflows(page)
        boxes = page.locator(".named rect").evaluate_all(
            "all => all.map(e => e.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) >= (10 if size == 10 else 4)
        for a, b in combinations(boxes, 2):
            assert (
                a["right"] < b["left"]
                or b["right"] < a["left"]
                or a["bottom"] < b["top"]
                or b["bottom"] < a["top"]
            )
        brightness = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (brightness < 128) == (scheme == "dark")


def test_one_sensor_in_a_crowd_can_be_found(browser, site):
    names = plant_names(200)
    site.state = snapshot(names)
    with visit(browser, site.url) as page:
        page.get_by_label("Filter sensors").fill(names[137].upper())
        page.locator("tbody button").click()
        assert page.locator(".node.named.chosen title").text_content() == names[137]
        named = page.locator(".named").count()
        page.get_by_label("Zoom in").click()
        assert page.locator(".named").count() > 2 * named


def test_names_full_of_markup_stay_text(browser, site):
    site.state, site.health = snapshot(HOSTILE), replace(HEALTH, name="</title><b>x", save_error=HOSTILE[1])
    labelled = (replace(sensor, title=HOSTILE[0], unit="<img src=x>") for sensor in site.state.sensors)
    site.state = replace(site.state, sensors=tuple(labelled))
    # Without its policy, so that the escaping is tested by itself.
    with visit(browser, site.url, PHONE, bypass_csp=True) as page:
        assert set(page.locator("tbody .name").all_text_contents()) > set(HOSTILE)
        assert set(page.locator(".node title").all_text_contents()) == set(HOSTILE)
        assert page.text_content(".reason").endswith(f"{HOSTILE[1]}.")
        assert all(text in page.text_content("tbody tr") for text in (HOSTILE[0], " <img src=x>"))
        assert page.title() == "(2) </title><b>x · edgewatch"
        assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
        assert page.evaluate("window.hacked") is None
        assert not overflows(page)


def test_the_page_follows_the_agent_and_says_when_it_cannot(browser, site):
    site.state = snapshot(NAMES, trouble=False, sensors=(), groups=(), phase="learning", progress=0.0)
    with visit(browser, site.url, clock=True) as page:

        def shows(headline):
            wait_for(
                lambda: page.clock.fast_forward(1000) or page.text_content("h1") == headline, what=headline
            )

        shows("Waiting for the first readings")
        group = replace(snapshot(NAMES).groups[0], phase="learning", progress=0.42)
        site.state = snapshot(NAMES, trouble=False, phase="learning", progress=0.42, groups=(group,))
        shows("Learning what is normal: 42%")
        assert page.get_by_role("progressbar", name="Learning").get_attribute("aria-valuenow") == "42"
        site.state, site.health = snapshot(NAMES, trouble=False), replace(HEALTH, connected=False)
        shows("Not connected to the broker, so nothing is watched")
        site.status = HTTPStatus.BAD_GATEWAY
        shows("The agent does not answer")
        site.state, site.health, site.status = snapshot(NAMES), HEALTH, HTTPStatus.OK
        shows("2 open incidents")
        page.wait_for_selector(".node.culprit")


def test_an_incident_shows_its_size_its_readings_and_true_times(browser, site):
    site.state = snapshot(NAMES)
    with visit(browser, site.url, clock=True, timezone_id="Europe/Berlin") as page:
        assert "2.4 × its usual spread" in page.text_content(".incident.change .badges")
        assert "41.5 m³/h, expected 52.8" in page.text_content(".incident.change .list li")
        assert "no longer move together: correlation was" in page.text_content(".incident.change")
        update = replace(site.state.incidents[1], state="updated", time=NOW + 60, raised=NOW)
        site.state = replace(site.state, time=NOW + 600, incidents=(update,))
        timing = "Began about 10:40:00, 45 minutes ago · reported 11:15:00"
        refreshed(page, lambda: page.text_content(".timing") == timing)
        assert page.text_content(".summary") == f"As of 11:16:00: {update.summary}"


def test_the_page_is_not_green_while_a_sensor_is_muted_and_shows_notices(browser, site):
    healthy = snapshot(NAMES, trouble=False)
    sensors = (replace(healthy.sensors[0], state="muted", score=None), *healthy.sensors[1:])
    site.state = replace(
        healthy, sensors=sensors, mutes=(MuteView(HOSTILE[1], None, 1),), notices=(HOSTILE[0],)
    )
    with visit(browser, site.url, bypass_csp=True) as page:
        assert page.text_content(".verdict.warn h1") == "1 sensor is muted"
        assert page.locator(".warning").all_text_contents() == [
            f"Muted, so not watched: {HOSTILE[1]} (1 sensor) until unmuted.",
            HOSTILE[0],
        ]
        assert page.text_content("tbody .state") == "muted"
        assert page.evaluate("window.hacked") is None


def test_what_is_not_watched_shows_also_beside_an_incident(browser, site):
    healthy = snapshot(NAMES, trouble=False)
    new = replace(healthy.groups[0], name="new", phase="learning", progress=0.25, time_left=7200)
    sensors = (*(replace(sensor, state="learning") for sensor in healthy.sensors[:5]), *healthy.sensors[5:])
    site.state = replace(healthy, sensors=sensors, groups=(*healthy.groups, new))
    with visit(browser, site.url, clock=True) as page:
        assert page.text_content(".verdict.info h1") == "5 sensors are still being learned"
        assert "Watching 5 of 10 sensors.Group new: 25%, 2 hours left" in page.text_content(".verdict")
        site.state = replace(
            site.state, incidents=snapshot(NAMES).incidents, phase="paused", paused_until=NOW + 600
        )
        refreshed(page, lambda: page.text_content("h1") == "2 open incidents")
        for words in ("Paused for another 10 minutes", "Watching 0 of 10", "Group new: 25%"):
            assert words in page.text_content(".verdict")
        assert page.locator(".good").count() == 0


def test_it_keeps_updating_and_keeps_the_selection_and_the_focus(browser, site):
    site.state = snapshot(NAMES, trouble=False)
    with visit(browser, site.url, clock=True) as page:
        moving = page.get_by_role("button", name=NAMES[1])  # the fault takes its row to the top
        moving.focus()
        moving.evaluate("button => getSelection().selectAllChildren(button)")
        site.state = snapshot(NAMES)
        refreshed(page, lambda: page.text_content("h1") == "2 open incidents")
        assert page.text_content("tbody .name") == NAMES[1]
        assert page.evaluate("[String(getSelection()), document.activeElement.textContent]") == [NAMES[1]] * 2


def test_long_names_stay_apart_and_a_sensor_lists_its_relations(browser, site):
    names = long_names(300)
    site.state = snapshot(names)
    with visit(browser, site.url, PHONE) as page:
        assert page.locator("h3").first.bounding_box()["height"] < 100  # four lines
        assert all(part in page.text_content("h3") for part in ("unit-00", "probe-1"))
        page.get_by_label("Filter sensors").fill("probe-3 UNIT-17")
        page.locator("tbody button").click()
        pairs = [{edge.a, edge.b} for edge in site.state.groups[0].graph.edges]
        near = {name for pair in pairs if names[173] in pair for name in pair} - {names[173]}
        assert set(page.locator(".relations li .name").all_text_contents()) == near
        for _ in range(4):
            page.get_by_label("Zoom in").click()
        labels = page.locator(".named").evaluate_all(
            "all => all.map(node => [...node.querySelectorAll('text')].map(t => t.textContent).join())"
        )
        assert len(set(labels)) == len(labels) == 300
        assert max(map(len, labels)) <= 45
        assert not overflows(page)


def test_names_stay_as_typed(browser, site):
    site.state = snapshot(["Supply flow (m3/h)", "Temp. inlet No. 2", "Return m3/h", "Pump"])
    with visit(browser, site.url) as page:
        assert page.text_content("h3") == "Temp. inlet No. 2 stopped following the others"
        assert set(page.locator(".node text").all_text_contents()) == {s.name for s in site.state.sensors[:4]}


def test_without_buttons_it_gives_whole_commands_for_one_incident(browser, site):
    site.state = snapshot([NAMES[0], "it's $(a) name", *NAMES[2:]])
    with visit(browser, site.url, clock=True) as page:
        commands = [shlex.split(line) for line in page.locator(".change .commands code").all_text_contents()]
        where = ["--broker", "mqtt://broker.lan:1883", "--name", "boiler-house"]
        assert commands == [
            *(["edgewatch", verb, "20270102T101500-3", *where] for verb in ("ack", "accept", "dismiss")),
            ["edgewatch", "mute", "it's $(a) name", "1d", *where],
        ]
        assert page.locator("button.action").count() == 0
        site.controls = replace(site.controls, requests=False)
        refreshed(page, lambda: not page.locator(".commands").count())


def test_the_history_shows_the_newest_and_on_request_all(browser, site):
    site.state, change = snapshot(NAMES, trouble=False), snapshot(HOSTILE).incidents[1]
    site.history.record(replace(change, id=str(k), state=s) for k in range(25) for s in ("raised", "cleared"))
    with visit(browser, site.url, bypass_csp=True) as page:
        assert page.locator(".past").count() == HISTORY_SHOWN
        page.get_by_role("button", name="Show all").click()
        page.locator(".past").nth(24).click()
        assert page.locator("details[open] .steps b").all_text_contents() == ["Alert", "Cleared"]
        assert page.locator("img").count() == 0


def test_the_buttons_deal_with_one_incident_of_a_real_agent(browser, broker, tmp_path):
    with Rig(broker, tmp_path) as rig:
        incident = rig.start().learn().fault()
        while len(rig.pipeline.incidents) < 2:  # a second one, which no button may touch
            rig.idle(1)
            rig.send(rig.plant.messages(rig.wall)[:-1])
        others = {event.id for event in rig.pipeline.incidents} - {incident.id}
        with visit(browser, f"http://127.0.0.1:{rig.port}/", clock=True) as page:
            page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)  # only a button refreshes it now

            def press(place, label, result):
                page.locator(place).get_by_role("button", name=label).click()
                rig.until(lambda: result in page.text_content(".outcome"))
                return {event.id for event in rig.pipeline.incidents} - others

            card = f'article[data-key="{incident.id}"]'
            assert press(card, "Acknowledge", f"Acknowledged {incident.id}") == {incident.id}
            assert rig.pipeline.acknowledged == (incident.id,)
            for label, result in (("Accept", "Accepted"), ("Dismiss", "Dismissed"), ("Mute", "Muted")):
                assert press(card, label, result) == set()
                assert set(page.locator("article > .badges code").all_text_contents()) == others
                assert press(".outcome", "Undo", "Undid") == {incident.id}
            assert page.locator(".request").count() == 7
            rig.daemon.settings = replace(rig.settings, requests=False)
            assert press(card, "Accept", "Nothing was changed: requests are turned off") == {incident.id}


def test_at_10_000_sensors_it_draws_a_part_and_finds_any_machine(browser, site):
    names = plant_names(10_000)
    site.state = snapshot(names)
    change, silence = site.state.incidents[::-1]
    silence = replace(silence, sensors=tuple(replace(silence.sensors[0], name=name) for name in names[-700:]))
    site.state = replace(site.state, incidents=(silence, change))
    with visit(browser, site.url) as page:
        assert page.locator(".incident h3").last.text_content().endswith("and 699 other sensors went silent")
        assert page.locator(".node.named.culprit title").all_text_contents() == [names[1]]
        assert page.locator(".node").count() < 150
        assert page.locator("tbody tr").count() == 300
        assert page.locator("tbody button").first.text_content() == names[1]
        page.get_by_role("button", name="Show more").click()
        assert page.locator("tbody tr").count() == 600

        page.get_by_label("Filter sensors").fill("line417/ chiller")
        machine = page.locator("tbody button").all_text_contents()
        assert sorted(machine) == sorted(name for name in names if "line417/chiller" in name)
        page.locator("tbody button").first.click()
        assert page.locator(".node.named.chosen title").text_content() == machine[0]
        own = [(e.a, e.b) for e in site.state.groups[0].graph.edges if machine[0] in (e.a, e.b)]
        assert set().union(*own) <= set(page.locator(".node title").all_text_contents())
        assert page.locator(".relations li").count() == len(own)
