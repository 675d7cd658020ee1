import csv
import json
import re
import subprocess
import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from edgewatch.demo.plant import Plant
from edgewatch.events import Event, Suspect
from edgewatch.publish.report import Report
from edgewatch.publish.traces import POINTS, Traces
from tests.support.browser import PHONE, overflows, visit
from tests.support.daemon import EDGEWATCH
from tests.support.schema import validate_event
from tests.support.snapshots import HOSTILE, NOW, plant_names, snapshot

START = 1_798_761_600  # Unix seconds; then a row a minute
LEARNED, FAULT, REPAIR, QUIET, ROWS = 2000, 2200, 2300, 2700, 2760
NAMES = [f"{HOSTILE[k % 6]}{k}" for k in range(12)]
CULPRIT = Plant().names.index(Plant.culprit)


def replay(folder, rows, from_stdin=False):
    """The report's file and data, the events, and the table's values. Its last sensor falls silent."""
    plant, values = Plant(2), []
    for row in range(rows):
        (plant.fail if FAULT <= row < REPAIR else plant.repair)()
        values.append(plant.step().tolist()[: 11 if row >= QUIET else 12] + [""] * (row >= QUIET))
    table, report = folder / "<i>plant.csv", folder / "report.html"
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [["time", *NAMES], *([START + 60 * k, *row] for k, row in enumerate(values))]
        )
    command = [
        *EDGEWATCH,
        "replay",
        "-" if from_stdin else table,
        "--json",
        "--learn-samples",
        str(LEARNED),
        "--report",
        report,
    ]
    done = subprocess.run(command, input=table.read_bytes(), stdout=subprocess.PIPE, check=True)
    data = json.loads(re.search('"application/json">(.*?)</script>', report.read_text("utf-8"))[1])
    return report, data, [json.loads(line) for line in done.stdout.splitlines()], values


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("report"), ROWS)


def test_the_report_has_each_incident_with_the_readings_and_what_was_expected(replayed):
    _, data, events, values = replayed
    for event in events:
        validate_event(event)
    change, silence = data["incidents"]
    assert [change["id"], silence["id"]] == [event["id"] for event in events if event["state"] == "raised"]
    assert (change["sensors"][0]["name"], change["state"], silence["ended"]) == (
        NAMES[CULPRIT],
        "cleared",
        None,
    )
    assert [step["summary"] for step in change["steps"]] == [
        e["summary"] for e in events if e["id"] == change["id"]
    ]
    trace = change["traces"][0]
    rows = (np.array(trace["time"], int) - START) // 60
    assert trace["value"] == [values[row][CULPRIT] for row in rows]
    error = np.abs(np.array(trace["value"]) - np.array(trace["expected"], float))
    assert np.nanmedian(error[(rows >= FAULT) & (rows < REPAIR)]) > 3 * np.nanmedian(error[rows < FAULT])


def test_the_report_draws_them_and_names_full_of_markup_stay_text(browser, replayed):
    with visit(browser, replayed[0].as_uri(), PHONE, bypass_csp=True) as page:
        assert page.text_content("h1") == "Found 1 change and 1 silence"
        assert page.title() == "<i>plant.csv · edgewatch"
        page.locator(".timeline .bar.change").click()
        assert page.url.endswith("#incident-1")
        incident = page.locator("#incident-1")
        assert incident.locator(".after .culprit title").text_content() == NAMES[CULPRIT]
        assert (
            incident.locator(".before .edge.changed").count()
            == 0
            < incident.locator(".after .edge.changed").count()
        )
        for line in ("value", "expected"):
            assert incident.locator(f"path.{line}").first.bounding_box()["width"] > 200
        assert set(page.locator(".sensors .name").all_text_contents()) == set(NAMES)
        assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
        assert not overflows(page)


def test_a_short_recording_is_not_called_healthy(browser, tmp_path):
    with visit(browser, replay(tmp_path, 70, from_stdin=True)[0].as_uri()) as page:
        assert page.text_content("h1") == "Nothing was checked for changes"


def test_it_says_which_groups_and_columns_were_not_checked(browser, tmp_path):
    plant, table, report = Plant(2), tmp_path / "plant.csv", tmp_path / "report.html"
    with table.open("w", newline="") as file:
        rows = ([START + 60 * k, *plant.step().tolist(), 5, f"note {k} of the shift"] for k in range(330))
        csv.writer(file).writerows([["time", *plant.names, "constant", "remark"], *rows])
    (tmp_path / "c.toml").write_text('[groups.pump]\nsensors = ["plant/pump/*"]\nlearn_samples = 330\n')
    options = ["--learn-samples", "300", "--config", tmp_path / "c.toml", "--report", report]
    done = subprocess.run([*EDGEWATCH, "replay", table, *options], capture_output=True, text=True, check=True)
    assert done.stderr.count("left out 1 column") == 1
    with visit(browser, report.as_uri()) as page:
        assert "Group pump was not checked" in page.text_content(".verdict:not(.good)")
        assert "1 sensor could not be checked" in page.text_content(".verdict")
        for words in ("Checked: 30 samples", "None was checked", "left out 1 column(s) of text: 'remark'"):
            assert words in page.text_content("#coverage")


def story(path, more=0):
    """A report of a change whose culprit is revised, a ten-hour silence, and `more` short changes."""
    names, report, rng = plant_names(10), Report("plant.csv"), np.random.default_rng(1)
    a, b, c, d = (Suspect(name, 2.0, "silent" if k > 1 else "offset") for k, name in enumerate(names[:4]))
    start, state = NOW - 60 * 2000, snapshot(names, trouble=False)

    def event(name, row, onset, step, sensors, size=None):
        kind = "silence" if size is None else "change"
        return Event(
            name, kind, step, start + 60 * row, start + 60 * onset, sensors, (), f"{step} at {row}", size=size
        )

    events = [
        event("c", 310, 300, "raised", (a,), 2.0),
        event("c", 330, 300, "updated", (b,), 3.0),
        event("c", 360, 300, "cleared", (b,), 3.0),
        event("s", 503, 500, "raised", (c, d)),
        event("s", 520, 500, "updated", (d,)),
        event("s", 1100, 500, "cleared", (d,)),
    ]
    for k in range(more):
        raised = event(f"m{k}", 1205 + 20 * k, 1200 + 20 * k, "raised", (a,), 9.0 if k == 7 else 1.0)
        events += [raised, replace(raised, state="cleared", time=raised.time + 300)]
    for row in range(2000):
        usual = np.full(10, 50 + 5 * np.sin(row / 20))
        monitor = SimpleNamespace(group="", names=names, tick=60, phase="watching", expected=usual.copy)
        monitor.graph = lambda: state.groups[0].graph
        values = usual + rng.normal(0, 0.3, 10) + 4 * (300 <= row < 350)
        values[0] = -9999 if row == 280 else values[0]
        report.sample(start + 60 * row, monitor, values)
        for each in events:
            if each.time == start + 60 * row:
                report.event(each)
    path.write_bytes(report.render(state))
    return path.as_uri(), names


def test_an_incident_is_shown_as_raised_with_its_steps_and_a_chart_for_each_sensor(browser, tmp_path):
    url, names = story(tmp_path / "report.html")
    with visit(browser, url) as page:
        assert page.locator("h3").all_text_contents() == [
            f"{names[0]} reads too high or too low; the incident lasted 60 minutes",
            f"{names[2]} and 1 other sensor went silent; the incident lasted 10 hours",
        ]
        assert page.locator("#incident-1 .steps li").all_text_contents() == [
            "1 Jan 2027, 06:05:00 UTCAlertraised at 310",
            "1 Jan 2027, 06:25:00 UTCUpdateupdated at 330",
            "1 Jan 2027, 06:55:00 UTCClearedcleared at 360",
        ]
        assert page.locator(".readings h4").all_text_contents() == names[:4]


def test_a_chart_survives_a_wild_value_and_has_a_read_out_and_a_zoom(browser, tmp_path):
    with visit(browser, story(tmp_path / "report.html")[0]) as page:
        chart = page.locator(".readings").first
        assert chart.locator("path.value").bounding_box()["height"] > 120
        assert "1 reading of -9999" in chart.locator(".off-scale").text_content()
        chart.locator("circle.off").hover()
        assert chart.locator(".read-out").text_content().startswith("1 Jan 2027, 05:35:00 UTC: read -9999,")
        points = chart.locator("path.value").get_attribute("d").count("L")
        chart.get_by_label("Zoom in").click()
        assert chart.locator("path.value").get_attribute("d").count("L") == pytest.approx(points / 2, abs=3)
        chart.get_by_text("Fit all values").click()
        assert chart.locator("circle.off").count() == 0


def test_forty_incidents_are_a_short_table_that_sorts_and_all_print_within_a4(browser, tmp_path):
    with visit(browser, story(tmp_path / "report.html", 38)[0], PHONE, color_scheme="dark") as page:
        assert page.evaluate("document.body.scrollHeight / innerHeight") < 6
        for column, first in (("Length", "2. "), ("Size", "10. "), ("Alert", "1. "), ("Alert", "40. ")):
            page.locator("#list").get_by_role("button", name=column).click()
            assert page.text_content("#list tbody a").startswith(first)
        page.click("#list tbody a")
        page.wait_for_selector("#incident-40 path.value")
        assert not overflows(page)
        page.set_viewport_size({"width": 703, "height": 1000})  # A4 within its margins
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator("article:visible").count() == 40
        edges = page.locator("svg.chart, svg.graph").evaluate_all(
            "all => all.map(e => e.getBoundingClientRect().right)"
        )
        assert len(edges) > 80
        assert max(edges) < 703
        assert page.locator(".key.change").evaluate("e => getComputedStyle(e).printColorAdjust") == "exact"


def test_traces_reach_any_span_in_little_memory():
    traces, steps = Traces(), 30_000
    tracemalloc.start()
    for k in range(steps):
        names = ["a", "b"] if k < 20_000 else ["b", "c"]
        traces.add(k, names, np.array([k if name == "b" else 0 for name in names]), np.zeros(2))
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size < 40 * steps
    for start in (0, 15_000, 29_000, 29_900):
        trace = traces.trace("b", start, steps)
        assert trace["value"] == trace["time"]
        assert min(POINTS // 3, steps - start) <= len(trace["time"]) <= POINTS
        assert trace["time"][0] - start <= 0.01 * (steps - start)
    assert min(traces.trace("c", 0, steps)["time"]) >= 20_000
