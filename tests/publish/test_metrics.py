import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edgewatch.publish.metrics import render_metrics
from tests.support.snapshots import HEALTH, HOSTILE, NOW, plant_names, snapshot

ROOT = Path(__file__).parents[2]
NAMES = plant_names(10)


def series(state, name):
    families = text_string_to_metric_families(render_metrics(state, HEALTH).decode())
    return [sample for family in families for sample in family.samples if sample.name == f"edgewatch_{name}"]


def by(label, samples):
    return {sample.labels[label]: sample.value for sample in samples}


def promtool(*arguments, text=b""):
    done = subprocess.run(
        ["promtool", *arguments], input=text, capture_output=True, cwd=ROOT / "deploy/prometheus"
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


@pytest.mark.parametrize("names", [NAMES, HOSTILE])
def test_promtool_passes_the_metrics(names):
    promtool("check", "metrics", text=render_metrics(snapshot(names), HEALTH))


def test_promtool_passes_the_configuration_and_the_rules():
    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "rules.test.yml")


def test_names_come_back_as_they_were_and_unknown_values_have_no_series():
    state = snapshot(HOSTILE)
    assert by("sensor", series(state, "sensor_value")) == {s.name: s.value for s in state.sensors[:-2]}
    assert by("sensor", series(state, "sensor_expected_value"))[HOSTILE[1]] == state.sensors[1].expected
    assert by("sensor", series(state, "sensor_score"))[HOSTILE[1]] == 3.1
    assert by("sensor", series(state, "sensor_age_seconds"))[HOSTILE[-1]] == 1200


def test_series_vanish_with_their_sensor_and_their_incident():
    assert NAMES[-1].encode() in render_metrics(snapshot(NAMES), HEALTH)
    after = snapshot(NAMES[:-1], trouble=False)
    assert NAMES[-1].encode() not in render_metrics(after, HEALTH)
    assert series(after, "incident_acknowledged") == series(after, "changed_edge_partial_correlation") == []
    assert by("type", series(after, "incidents_open")) == {"change": 0, "silence": 0}


def test_an_edge_has_one_id_whichever_end_comes_first():
    state = snapshot(NAMES)
    change = state.incidents[1]
    turned = replace(change, edges=tuple(replace(e, a=e.b, b=e.a) for e in change.edges))
    state = replace(state, incidents=(change, turned))
    learned = by("id", series(state, "edge_partial_correlation"))
    assert len(learned) == len(state.groups[0].graph.edges)
    changed = series(state, "changed_edge_partial_correlation")
    assert [(s.labels["change"], s.value) for s in changed] == [
        ("lost", 0.04),
        ("lost", 0.04),
        ("gained", 0.4),
    ]
    assert learned[changed[0].labels["id"]] == change.edges[0].before


def test_incidents_that_blame_one_sensor_share_a_series_until_all_are_acknowledged():
    first = snapshot(NAMES).incidents[1]
    state = snapshot(NAMES, incidents=(first, replace(first, id="later", onset=NOW)))
    assert [s.value for s in series(state, "incident_onset_timestamp_seconds")] == [first.onset]
    for acknowledged, value in (({"later"}, 0), ({first.id}, 0), ({first.id, "later"}, 1)):
        assert [
            s.value for s in series(replace(state, acknowledged=acknowledged), "incident_acknowledged")
        ] == [value]


def test_a_change_has_a_size_and_a_muted_sensor_is_marked():
    state = snapshot(NAMES)
    assert by("sensor", series(state, "incident_size")) == {NAMES[1]: 2.4}
    state = replace(state, sensors=(replace(state.sensors[0], state="muted"), *state.sensors[1:]))
    assert by("sensor", series(state, "sensor_muted")) == {NAMES[0]: 1}
    assert by("state", series(state, "sensors"))["muted"] == 1


def test_titles_and_units_come_back_as_they_were():
    state = snapshot(NAMES)
    state = replace(state, sensors=(replace(state.sensors[0], title=HOSTILE[2], unit=HOSTILE[3]),))
    (info,) = series(state, "sensor_info")
    assert info.labels == {"sensor": NAMES[0], "title": HOSTILE[2], "unit": HOSTILE[3]}


def test_only_a_known_departure_has_a_series():
    state = snapshot(NAMES)
    state = replace(state, sensors=(replace(state.sensors[0], departure=-1.5), *state.sensors[1:]))
    assert by("sensor", series(state, "sensor_departure")) == {NAMES[0]: -1.5}


def test_the_manual_lists_every_metric_and_the_rules_and_dashboard_use_no_other():
    text = render_metrics(snapshot(NAMES), HEALTH).decode()
    served = set(re.findall(r"# TYPE edgewatch_(?!process_)(\w+)", text))
    listed = re.findall(r"^\| (`[a-z].*?) \|", (ROOT / "docs/metrics.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(listed))) == served
    for file in ("prometheus/rules.yml", "grafana/dashboard.json"):
        assert set(re.findall(r"edgewatch_(\w+)", (ROOT / "deploy" / file).read_text())) <= served
