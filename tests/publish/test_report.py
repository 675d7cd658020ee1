import csv
import json
import re
import subprocess
import tracemalloc

import numpy as np
import pytest

from edgewatch.demo.plant import Plant
from edgewatch.publish.traces import POINTS, Traces
from tests.support.browser import PHONE, overflows, visit
from tests.support.daemon import EDGEWATCH
from tests.support.schema import validate_event
from tests.support.snapshots import HOSTILE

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
    assert change["summary"].endswith([e for e in events if e["id"] == change["id"]][-2]["summary"])
    rows = (np.array(change["trace"]["time"], int) - START) // 60
    assert change["trace"]["value"] == [values[row][CULPRIT] for row in rows]
    error = np.abs(np.array(change["trace"]["value"]) - np.array(change["trace"]["expected"], float))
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
            assert incident.locator(f"path.{line}").bounding_box()["width"] > 200
        assert set(page.locator("tbody .name").all_text_contents()) == set(NAMES)
        assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
        assert not overflows(page)


def test_a_short_recording_is_not_called_healthy(browser, tmp_path):
    with visit(browser, replay(tmp_path, 70, from_stdin=True)[0].as_uri()) as page:
        assert page.text_content("h1") == "The recording ended before learning did"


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
