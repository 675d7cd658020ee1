"""Units and display names, from payloads, discovery and recordings."""

import io
import json

import pytest

from edgewatch.events import Label
from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.payloads.limits import MAX_REMEMBERED
from edgewatch.ingest.recordings import open_recording
from edgewatch.pipeline import Pipeline
from edgewatch.replay import replay
from edgewatch.settings import Settings
from edgewatch.state import codec
from tests.support import sparkplug as spb
from tests.support.streams import HOUR, START, Run, every, stream

CONFIG = "homeassistant/sensor/x/config"


def repeated(topic, payload, times=None):
    text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
    data = text.encode() if isinstance(text, str) else text
    return [Message(START + time, topic, data) for time in times or every(1, 10)]


def once(topic, payload, time=0):
    return [repeated(topic, payload, [time])[0]._replace(retain=True)]


def shown(pipeline):
    views = pipeline.snapshot(pipeline.now).sensors
    return {view.name: (view.title, view.unit) for view in views if view.state != "set aside"}


@pytest.mark.parametrize(
    ("topic", "payload", "units"),
    [
        ("t", "21.5 °C", {"t": "°C"}),
        ("t", '"3 bar"', {"t": "bar"}),
        ("t", {"a": "820 m³/h", "b": 3}, {"t/a": "m³/h", "t/b": None}),
        ("t", {"value": 2, "unit": "widgets"}, {"t/value": "widgets"}),
        ("t", {"id": 7, "ts": 5, "flow": 2, "unit": "l/s"}, {"t/7/flow": "l/s"}),
        ("t", {"flow": 2, "unit": "north"}, {"t/flow": None}),
        ("t", {"flow": 2, "level": 3, "unit": "l/s"}, {"t/flow": None, "t/level": None}),
        ("t", {"flow": 2, "level": 3, "flow_unit": "l/s"}, {"t/flow": "l/s", "t/level": None}),
        ("t", {"flow": 2, "level": 3, "units": {"level": "m"}}, {"t/flow": None, "t/level": "m"}),
        ("t", [{"name": n, "value": 2, "uom": u} for n, u in ("aV", "bA")], {"t/a": "V", "t/b": "A"}),
        (
            "t",
            {"energy": {"value": 2, "unit": "kWh"}, "gas_total": 1},
            {"t/energy/value": "kWh per hour", "t/gas_total": "per hour"},
        ),
        (
            "t",
            [
                {"bn": "d:", "bu": "Cel", "bv": 20, "n": "a", "v": 1},
                {"n": "b", "v": 1},
                {"n": "c", "u": "V", "v": 1},
            ],
            {"t/d:a": "°C", "t/d:b": "°C", "t/d:c": "V"},
        ),
        (
            "tele/x/SENSOR",
            {"B": {"Temperature": 1, "Humidity": 1, "Pressure": 1}, "PressureUnit": "hPa", "TempUnit": "F"},
            {
                f"tele/x/SENSOR/B/{k}": u
                for k, u in (("Temperature", "°F"), ("Humidity", None), ("Pressure", "hPa"))
            },
        ),
        ("t", "air co2=400", {"t/air/co2": None}),
        ("t", {"value": 2, "unit": "x" * 25}, {"t/value": None}),
        ("t", {"value": 2, "unit": "<b>\n\u202e!"}, {"t/value": "<b> !"}),
    ],
)
def test_a_payload_gives_units_and_its_names_stay(topic, payload, units):
    messages = repeated(topic, payload)
    assert shown(Run(messages, tick=1).pipeline) == {name: (None, unit) for name, unit in units.items()}
    assert {reading.name for reading in PayloadReader().read(messages[0])} == units.keys()


def test_a_sparkplug_birth_gives_units():
    birth = spb.payload(spb.metric("flow", alias=1, datatype=spb.DOUBLE, null=1, unit="l/s"), time=int(START))
    data = spb.payload(spb.metric(alias=1, double=2.5), time=int(START))
    run = Run(repeated("spBv1.0/g/NBIRTH/n", birth, [0]), repeated("spBv1.0/g/NDATA/n", data), tick=1)
    assert shown(run.pipeline) == {"spBv1.0/g/n/flow": (None, "l/s")}


def entity(template, topic="t", **more):
    return {"name": "Flow", "stat_t": topic, "val_tpl": template, "unit_of_meas": "l/s"} | more


UPLINK = {"end_device_ids": {"device_id": "well"}, "uplink_message": {"decoded_payload": {"flow": 1}}}
DECLARED = {
    "entity": (
        [
            (
                CONFIG,
                {
                    "name": "Flow",
                    "device": {"name": "Pump"},
                    "state_topic": "t",
                    "unit_of_measurement": "l/s",
                },
            )
        ],
        ("t", "2"),
        {"t": ("Pump Flow", "l/s")},
    ),
    "base topic": (
        [
            (
                CONFIG,
                entity("{{value_json['a'].b[1] | float(0) | round(1)}}", "~/s", dev={"name": "flow"})
                | {"~": "t"},
            )
        ],
        ("t/s", {"a": {"b": [1, 1]}}),
        {"t/s/a/b/0": (None, None), "t/s/a/b/1": ("Flow", "l/s")},
    ),
    "device": (
        [
            (
                "homeassistant/device/x/config",
                {
                    "dev": {"name": "Shed"},
                    "stat_t": "t",
                    "cmps": {
                        "a": {"p": "sensor", "dev_cla": "wind_speed", "val_tpl": "{{ value_json.a }}"},
                        "b": {
                            "p": "sensor",
                            "name": None,
                            "val_tpl": "{{ value_json.get('b') }}",
                            "unit_of_meas": "W",
                        },
                        "c": {"p": "sensor", "name": "Channel", "val_tpl": "{{ value_json.channel }}"},
                    },
                },
            )
        ],
        ("t", {"channel": 3, "a": 1, "b": 1}),
        {"t/3/a": ("Shed wind speed", None), "t/3/b": ("Shed", "W")},
    ),
    "envelope": (
        [(CONFIG, entity("{{ value_json.uplink_message.decoded_payload.flow }}"))],
        ("t", UPLINK),
        {"t/well/flow": ("Flow", "l/s")},
    ),
    "computed": ([(CONFIG, entity("{{ value_json.a / 1000 }}"))], ("t", {"a": 1}), {"t/a": (None, None)}),
    "same title": (
        [
            (CONFIG, entity("{{ value_json.a }}")),
            ("homeassistant/sensor/y/config", entity("{{ value_json.b }}")),
        ],
        ("t", {"a": 1, "b": 1}),
        {"t/a": (None, "l/s"), "t/b": (None, "l/s")},
    ),
    "Homie": ([("homie/d/n/p/$unit", "°C")], ("homie/d/n/p", "2"), {"homie/d/n/p": (None, "°C")}),
    "Homie 5": (
        [("homie/5/d/$description", {"nodes": {"n": {"properties": {"p": {"unit": "Pa"}}}}})],
        ("homie/5/d/n/p", "2"),
        {"homie/5/d/n/p": (None, "Pa")},
    ),
    "statestream": (
        [("ha/sensor/x/unit_of_measurement", '"\\u00b0C"'), ("ha/sensor/x/friendly_name", '"2nd floor"')],
        ("ha/sensor/x/state", "2"),
        {"ha/sensor/x/state": ("2nd floor", "°C")},
    ),
    "malformed": (
        [
            (CONFIG, bad)
            for bad in (
                b"\xff",
                b"",
                [1],
                {"cmps": [1]},
                entity(5),
                entity("", dev=3),
                entity("", 3),
                entity("", "~") | {"~": 3},
                entity("{{ value_json.a.b }}"),
            )
        ],
        ("t", {"a": 1}),
        {"t/a": (None, None)},
    ),
}


@pytest.mark.parametrize("time", [0, 6], ids=["before the values", "after them"])
@pytest.mark.parametrize("case", DECLARED)
def test_another_topic_declares_titles_and_units(case, time):
    declared, values, labels = DECLARED[case]
    assert shown(Run(*(once(*each, time) for each in declared), repeated(*values), tick=1).pipeline) == labels


def test_labels_outlast_a_restart_and_a_flood_and_follow_renames_and_kinds():
    run = Run(once(CONFIG, entity("")), repeated("t", "2"), tick=1)
    run.feed(*(once(CONFIG, entity("", f"flood/{k}"), 10) for k in range(MAX_REMEMBERED + 50)))
    assert len(run.pipeline.reader.declarations.topics) == MAX_REMEMBERED
    codec.dump(run.pipeline, file := io.BytesIO())
    pipeline = codec.load(Pipeline, file)
    pipeline.configure(Settings(tick=1))
    assert pipeline.roster.labels == {"t": Label("Flow", "l/s")}
    pipeline.configure(Settings(tick=1, rename={"t": "inlet"}))
    assert pipeline.roster.labels == {"inlet": Label(None, "l/s")}


def test_a_payload_is_searched_once_an_hour_and_for_a_sensor_that_joins_again(monkeypatch):
    searched, describe = [], PayloadReader.describe
    monkeypatch.setattr(PayloadReader, "describe", lambda *given: searched.append(1) or describe(*given))
    run = Run(repeated("t", "2 °C", every(10, 100)), repeated("t", "35 °F", every(10, HOUR + 100, 100)))
    assert (shown(run.pipeline), len(searched)) == ({"t": (None, "°F")}, 2)
    run.pipeline.forget(START + HOUR + 100, "t")
    assert shown(run.feed(repeated("t", "2 K", every(10, HOUR + 300, HOUR + 100))).pipeline) == {
        "t": (None, "K")
    }


def test_a_silence_uses_the_title_and_keeps_the_name():
    (event,) = Run(
        once(CONFIG, entity("")), stream("t", every(1, 50)), stream("a", every(1, 99)), tick=1
    ).events
    assert event.summary.startswith("Flow has not reported")
    assert (event.sensors[0].name, event.sensors[0].unit) == ("t", "l/s")


@pytest.mark.parametrize(
    ("head", "row", "labels"),
    [
        (
            "time,Flow (m3/h),Power [kW],Pump (A),Pump (B),Air (north)",
            "{t},1,2,3,4,5",
            {"Flow (m3/h)": ("Flow", "m3/h"), "Power [kW]": ("Power", "kW")},
        ),
        (
            "time,flow,speed,level\n,[m3/h],1/min,",
            "{t},1,2,3",
            {"flow": (None, "m3/h"), "speed": (None, "1/min")},
        ),
        ("time,flow,speed\n,Avg,Max", "{t},1,2", {}),
        ("time,air,power", "{t},21.5 °C,{t} {scale}W", {"air": (None, "°C"), "power": (None, "W")}),
        ("time,sensor,value,unit", "{t},a,1,bar\n{t},b,2,", {"a": (None, "bar")}),
        (
            "entity_id,state,last_changed,friendly_name",
            "sensor.a,1,{t},Cellar",
            {"sensor.a": ("Cellar", None)},
        ),
    ],
)
def test_a_recording_gives_titles_and_units(tmp_path, head, row, labels):
    rows = (row.format(t=int(START) + k, scale="k" * (k % 2)) for k in range(40))
    (path := tmp_path / "export.csv").write_text("\n".join([head, *rows]), "utf-8")
    with open_recording(path) as recording:
        list(replay(recording, pipeline := Pipeline(Settings())))
    assert shown(pipeline)
    assert {name: label for name, label in shown(pipeline).items() if any(label)} == labels
