from dataclasses import replace
from http import HTTPStatus
from itertools import combinations

import pytest

from edgewatch.publish.page import HEADERS, Controls, render_page
from edgewatch.service.web import Answer, Server
from edgewatch.snapshot import MuteView
from tests.support.broker import free_port, wait_for
from tests.support.browser import DESKTOP, PHONE, overflows, visit
from tests.support.snapshots import HEALTH, HOSTILE, plant_names, snapshot

NAMES = plant_names(10)


class Site:
    """The daemon's own server, with a page whose `state` and `health` a test sets."""

    def __init__(self):
        self.state, self.health, address = None, HEALTH, f"127.0.0.1:{free_port()}"
        self.url, self.status = f"http://{address}/", HTTPStatus.OK
        self.server = Server(address, {"/": self.answer})

    def answer(self):
        body = (
            render_page(
                self.state,
                self.health,
                {"entries": [], "before": None},
                Controls("mqtt://localhost", True, False),
            )
            if self.status == HTTPStatus.OK
            else b"Bad gateway"
        )
        return Answer(self.status, body, HEADERS)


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
            e.summary for e in site.state.incidents[::-1]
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
        assert page.locator(".warning").text_content().endswith(HOSTILE[1])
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
        site.state = snapshot(NAMES, trouble=False, phase="learning", progress=0.42)
        shows("Learning what is normal: 42%")
        assert page.get_by_role("progressbar", name="Learning").get_attribute("aria-valuenow") == "42"
        site.state, site.health = snapshot(NAMES, trouble=False), replace(HEALTH, connected=False)
        shows("Not connected to the broker")
        site.status = HTTPStatus.BAD_GATEWAY
        shows("The agent does not answer")
        site.state, site.health, site.status = snapshot(NAMES), HEALTH, HTTPStatus.OK
        shows("2 open incidents")
        page.wait_for_selector(".node.culprit")


def test_an_incident_shows_its_size_its_readings_and_the_age_of_its_summary(browser, site):
    site.state = snapshot(NAMES)
    with visit(browser, site.url, timezone_id="Europe/Berlin") as page:
        assert "Size 2.4 σ" in page.text_content(".incident.change .badges")
        assert "41.5 m³/h, expected 52.8" in page.text_content(".incident.change li")
        assert page.locator(".dated").all_text_contents() == ["As of 11:01:"]


def test_the_page_is_not_green_while_a_sensor_is_muted_and_shows_notices(browser, site):
    healthy = snapshot(NAMES, trouble=False)
    sensors = (replace(healthy.sensors[0], state="muted", score=None), *healthy.sensors[1:])
    site.state = replace(
        healthy, sensors=sensors, mutes=(MuteView(HOSTILE[1], None, 1),), notices=(HOSTILE[0],)
    )
    with visit(browser, site.url, bypass_csp=True) as page:
        assert page.text_content(".verdict.warn h1") == "No open incident, but 1 sensor is muted"
        assert page.locator(".warning").all_text_contents() == [
            f"Muted, so not watched: {HOSTILE[1]} (1 sensor) until unmuted.",
            HOSTILE[0],
        ]
        assert page.text_content("tbody .state") == "muted"
        assert page.evaluate("window.hacked") is None
