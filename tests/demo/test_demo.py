"""Two demos run side by side: one with --once, and one that stays for Prometheus to scrape."""

import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from edgewatch.demo.plant import Plant
from tests.support.broker import wait_for
from tests.support.daemon import fetch
from tests.support.demo import Demo
from tests.support.prometheus import DEPLOY, prometheus
from tests.support.schema import validate_event

DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
VARIABLES = {"$gateway": "north", "$sensor": Plant.culprit, "$__range": "1h", "$__rate_interval": "1m"}


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp
    with ExitStack() as stack:
        once, staying = Demo(folder("once"), "--once"), Demo(folder("staying"), "--json")
        stack.enter_context(once), stack.enter_context(staying)
        ask = stack.enter_context(prometheus(folder("prometheus"), {"north": staying.address}))
        staying.says("Ctrl-C")
        yield SimpleNamespace(once=once, staying=staying, ask=ask)


def expand(query):
    for variable, value in VARIABLES.items():
        query = query.replace(variable, value)
    return query


def test_once_names_the_fault_exits_and_leaves_nothing(live):
    assert live.once.process.wait(120) == 0, live.once.err.read_text()
    assert f"{Plant.culprit} " in live.once.out.read_text()
    assert "Traceback" not in live.once.err.read_text()
    assert not list(live.once.temporary.iterdir())


def test_prometheus_fires_the_change_rule_and_every_panel_has_data(live):
    def firing():
        labels = [alert["labels"] for alert in live.ask("alerts")["alerts"] if alert["state"] == "firing"]
        return [(each["alertname"], each["instance"], each.get("sensor")) for each in labels]

    wait_for(lambda: ("EdgewatchChange", "north", Plant.culprit) in firing(), what="the alert")

    def answer(target):
        span = {} if target.get("instant") else {"start": time.time() - 60, "end": time.time(), "step": 1}
        return live.ask("query_range" if span else "query", query=expand(target["expr"]), **span)["result"]

    targets = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
    for target in targets:
        if "sensor_departure" in target["expr"]:  # a reference takes 28 days
            assert answer(target) == []
        else:
            wait_for(lambda: answer(target), what=target["expr"])  # noqa: B023
    nodes, edges = ([row["metric"] for row in answer(t)] for t in targets if t["refId"] in ("nodes", "edges"))
    assert sorted(node["id"] for node in nodes) == sorted(Plant().names)
    assert len({edge["id"] for edge in edges}) == len(edges)
    assert {edge[end] for edge in edges for end in ("source", "target")} <= {node["id"] for node in nodes}
    assert any(Plant.culprit in edge.values() for edge in edges if edge["color"] == "red")

    elsewhere = (
        t["expr"].replace("$gateway", "nowhere") for t in targets if t["refId"] in ("nodes", "edges")
    )
    (node,), (edge,) = ([row["metric"] for row in live.ask("query", query=q)["result"]] for q in elsewhere)
    assert edge["id"] == edge["source"] == edge["target"] == node["id"]

    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, _, label = (
            variable["query"].removeprefix("label_values(").removesuffix(")").rpartition(", ")
        )
        assert VARIABLES["$" + variable["name"]] in live.ask(
            f"label/{label}/values", **{"match[]": expand(selector)}
        )


def test_the_printed_page_has_the_published_alert(live):
    for event in live.staying.events:
        validate_event(event)
    status, page = fetch(live.staying.address.rpartition(":")[2], "/")
    assert status == 200
    assert any(event["id"] in page for event in live.staying.events if event["type"] == "change")


def test_the_history_has_the_published_alert(live):
    entries = json.loads(fetch(live.staying.address.rpartition(":")[2], "/history")[1])["entries"]
    assert live.staying.events[0]["summary"] == entries[-1]["steps"][0]["summary"]


def test_the_demo_ends_cleanly_when_told_to(live):
    assert list(live.staying.temporary.iterdir())
    live.staying.process.terminate()
    assert live.staying.process.wait(60) == 0
    assert not list(live.staying.temporary.iterdir())
