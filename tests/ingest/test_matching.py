import orjson
import pytest

from edgewatch.ingest.matching import LiveNames
from edgewatch.ingest.message import Message
from edgewatch.settings import Settings

DISCOVERY = {"stat_t": "z/0x17", "val_tpl": "{{ value_json.temperature }}", "dev": {"name": "Küche"}}


def live(messages, **settings):
    names = LiveNames(Settings(**settings))
    for topic, payload in messages.items():
        names.receive(Message(0.0, topic, orjson.dumps(payload), True))
    return names


@pytest.mark.parametrize(
    ("more", "name"),
    [
        ({"name": "Temperature"}, "sensor.kuche_temperature"),
        ({"dev_cla": "temperature"}, "Küche Temperature"),
        ({"obj_id": "stove"}, "sensor.stove"),
        ({"default_entity_id": "sensor.stove"}, "sensor.stove"),
    ],
)
def test_discovery_names_a_sensor_that_has_not_reported(more, name):
    assert live({"homeassistant/sensor/a/config": DISCOVERY | more}).source_of(name) == "z/0x17/temperature"


def test_an_id_that_two_sensors_share_matches_neither():
    twins = {f"homeassistant/sensor/{k}/config": DISCOVERY | {"stat_t": f"z/{k}"} for k in "ab"}
    assert live(twins | {"other/config": [1]}).source_of("sensor.kuche") == "sensor.kuche"


def test_a_rename_in_the_settings_is_followed():
    assert live({}, rename={"plant/flow": "FT101"}).source_of("FT101") == "plant/flow"


def test_likely_matches_are_those_that_nothing_else_fits_as_well():
    names = live({"plant/pump1": {"flow": 1, "temperature": 2}, "plant/pump2": {"flow": 1}, "tank/level": 3})
    assert names.likely(
        ["Pump 01 Flow [m3/h]", "Pump1Temp", "Pump 3 flow", "Flow", "tank/level", "Level"]
    ) == {
        "Pump 01 Flow [m3/h]": "plant/pump1/flow",
        "Pump1Temp": "plant/pump1/temperature",
    }
