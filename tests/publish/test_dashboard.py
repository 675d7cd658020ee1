"""The dashboard's queries on a real Prometheus that scrapes a large site."""

import json
from contextlib import closing
from http import HTTPStatus

from edgewatch.publish.metrics import HEADERS, render_metrics
from edgewatch.service.web import Answer, Server
from tests.support.broker import wait_for
from tests.support.prometheus import DEPLOY, prometheus
from tests.support.snapshots import HEALTH, plant_names, snapshot

PANELS = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]


def test_no_panel_grows_with_the_site_and_the_graph_keeps_what_matters(tmp_path):
    names = plant_names(5000)
    state, chosen = snapshot(names), names[3333]
    variables = {"$gateway": "north", "$sensor": chosen, "$__range": "1h", "$__rate_interval": "1m"}
    answer = Answer(HTTPStatus.OK, render_metrics(state, HEALTH), HEADERS)
    with (
        closing(Server("127.0.0.1:0", {"/metrics": lambda: answer})) as server,
        prometheus(tmp_path, {"north": server.address}, interval="2s") as ask,
    ):

        def rows(query):
            for variable, value in variables.items():
                query = query.replace(variable, value)
            return [row["metric"] for row in ask("query", query=query)["result"]]

        wait_for(lambda: rows("edgewatch_sensors_watched"), 60)
        found = [(target["refId"], rows(target["expr"])) for panel in PANELS for target in panel["targets"]]
    assert max(len(each) for _, each in found) < 450
    nodes, edges = dict(found)["nodes"], dict(found)["edges"]
    pairs = {frozenset((edge["source"], edge["target"])) for edge in edges}
    own = [edge for edge in state.groups[0].graph.edges if chosen in (edge.a, edge.b)]
    assert {frozenset((edge.a, edge.b)) for edge in (*own, *state.incidents[1].edges)} <= pairs
    assert set().union(*pairs) <= {node["id"] for node in nodes}
