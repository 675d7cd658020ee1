import pytest

from edgewatch.errors import InputError
from edgewatch.ingest.recordings import Readings, open_recording, read_matrix

T = 1773478800.0
A, B = "2026-03-14T09:00:00.000Z", "2026-03-14T09:01:00.000Z"
FLUX = "#group,false,false,true,true,false,false,true,true,true\n#datatype,string,long,dateTime:RFC3339\n"

EXPORTS = {
    "Home Assistant": (
        f"entity_id,state,last_changed\nsensor.a,unavailable,{A}\nsensor.a,2.5,{B}\nswitch.b,on,{A}\n",
        [(T, "switch.b", 1), (T + 60, "sensor.a", 2.5)],
    ),
    "Home Assistant with a thermostat": (
        "entity_id,state,last_changed,current_temperature,hvac_action\n"
        f"climate.c,heat,{A},19.5,idle\nclimate.c,heat,{B},19,heating\nsensor.a,2,{A}\n",
        [
            (T, "climate.c/current_temperature", 19.5),
            (T, "sensor.a", 2),
            (T + 60, "climate.c/current_temperature", 19),
        ],
    ),
    "InfluxDB 2": (
        f"{FLUX},result,table,_start,_stop,_time,_value,_field,_measurement,rack\n"
        f",,0,{A},{B},{A},1,t,air,1\n,,0,{A},{B},{B},2,t,air,1\n,,1,{A},{B},{A},3,t,air,2\n\n"
        f"{FLUX},result,table,_time,_value,_field,_measurement\n,,2,{A},true,on,fan\n",
        [(T, "air/rack=1/t", 1), (T, "air/rack=2/t", 3), (T, "fan/on", 1), (T + 60, "air/rack=1/t", 2)],
    ),
    "InfluxDB 2, pivoted": (
        f",result,table,_time,_measurement,host,t,h\n,_result,0,{A},air,a,1,2\n",
        [(T, "air/host=a/t", 1), (T, "air/host=a/h", 2)],
    ),
    "InfluxDB 1": (
        f'name,tags,time,t\nair,"a=1,b=2",{T:.0f}000000000,1\nname,tags,time,t\nair,a=2,{T:.0f}000000000,2\n',
        [(T, "air/a=1,b=2/t", 1), (T, "air/a=2/t", 2)],
    ),
    "InfluxDB 1 with two measurements": (
        f"name,time,t\nair,{T:.0f}000000000,1\nair,{T + 60:.0f}000000000,3\n"
        f"name,time,rpm\nfan,{T:.0f}000000000,2\n",
        [(T, "air/t", 1), (T, "fan/rpm", 2), (T + 60, "air/t", 3)],
    ),
    "a historian": (
        f"Tag;Timestamp;Value;Quality;Unit\nFT1;{A};1,5;Good;l/s\nFT1;{B};0;Bad;l/s\nPT2;{A};2,5;Good;bar\n",
        [(T, "FT1", 1.5), (T, "PT2", 2.5)],
    ),
    "devices that share columns": (
        f"time,device_id,t\n{A},7,1\n{A},8,2\n{B},7,3\n{B},8,\n",
        [(T, "7/t", 1), (T, "8/t", 2), (T + 60, "7/t", 3)],
    ),
    "sensors named like a footer": (
        f"sensor,time,value\ntotal,{T},1\n#2,{T},2\n",
        [(T, "total", 1), (T, "#2", 2)],
    ),
    "titles in another language": (
        f"Zeit;Messstelle;Wert\n{A};Ost;1,5\n{A};West;2\n{B};Ost;3\n{B};West;\n",
        [(T, "Ost/Wert", 1.5), (T, "West/Wert", 2), (T + 60, "Ost/Wert", 3)],
    ),
}


@pytest.mark.parametrize(("content", "expected"), EXPORTS.values(), ids=EXPORTS)
def test_readings_come_in_order_of_time(tmp_path, content, expected):
    (path := tmp_path / "history.csv").write_text(content)
    with open_recording(path) as readings:
        assert isinstance(readings, Readings)
        assert [(time, reading.name, reading.value) for time, reading in readings] == expected
        assert readings.progress() == 1
    with pytest.raises(InputError, match="one column a sensor"):
        read_matrix(path)


def test_series_that_nothing_tells_apart_are_refused(tmp_path):
    rows = (f"{T + k // 2},flow,{k % 2},{k}\n" for k in range(400))
    (path := tmp_path / "history.csv").write_text("time,sensor,rack,value\n" + "".join(rows))
    with pytest.raises(InputError, match="several values at one time"), open_recording(path) as readings:
        list(readings)


def test_a_word_is_a_state_and_a_number_is_not(tmp_path):
    (path := tmp_path / "history.csv").write_text(f"entity_id,state,last_changed\na,off,{A}\nb,0,{A}\n")
    with open_recording(path) as readings:
        assert [reading.kind for _, reading in readings] == ["state", None]
