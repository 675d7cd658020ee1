from collections import Counter

import pytest

from edgewatch.errors import InputError
from edgewatch.ingest.recordings import Readings, open_recording, read_matrix

T = 1773478800.0
A, B = "2026-03-14T09:00:00.000Z", "2026-03-14T09:01:00.000Z"
FLUX = "#group,false,false,true,true,false,false,true,true,true\n#datatype,string,long,dateTime:RFC3339\n"

EXPORTS = {
    "Home Assistant with titles in words": (
        f"Entity Id,State,Last Changed\nsensor.a,1,{A}\nsensor.a,2,{B}\n",
        [(T, "sensor.a", 1), (T + 60, "sensor.a", 2)],
    ),
    "a historian's tag paths": (
        f"tagpath,t_stamp,value,quality,QualityDetail\nmill/a,{A},1,192,7\nmill/a,{B},2,192,7\n",
        [(T, "mill/a", 1), (T + 60, "mill/a", 2)],
    ),
    "numbered sensors and numbered rows": (
        f"id,time,sensor,value\n1,{A},7,1\n2,{A},8,2\n3,{B},7,3\n4,{B},8,4\n",
        [(T, "7", 1), (T, "8", 2), (T + 60, "7", 3), (T + 60, "8", 4)],
    ),
    "numbered equipment": (
        f"time,motor_id,rpm\n{A},7,1\n{A},8,2\n{B},7,3\n{B},8,4\n",
        [(T, "7/rpm", 1), (T, "8/rpm", 2), (T + 60, "7/rpm", 3), (T + 60, "8/rpm", 4)],
    ),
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
    "InfluxDB 2, pivoted with a number as a tag": (
        f"#group,false,false,false,true,true,false\n,result,table,_time,_measurement,rack,t\n"
        f",,0,{A},air,1,20\n,,1,{B},air,2,30\n",
        [(T, "air/rack=1/t", 20), (T + 60, "air/rack=2/t", 30)],
    ),
    "InfluxDB 1 with a number that tells rows apart": (
        "name,time,rack,t\n" + "".join(f"air,{T + k // 2:.0f}000000000,{k % 2},{k}\n" for k in range(4)),
        [(T + k // 2, f"air/rack={k % 2}/t", k) for k in range(4)],
    ),
    "InfluxDB 1 with a number that is titled as an id": (
        "name,time,node_id,on\n" + "".join(f"air,{T + k:.0f}000000000,{k % 2},1\n" for k in range(4)),
        [(T + k, f"air/node_id={k % 2}/on", 1) for k in range(4)],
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
    "numbered registers": (
        f"time,Reg,kWh\n{A},1,1.5\n{A},2,2\n{B},1,3\n{B},2,4\n",
        [(T, "1/kWh", 1.5), (T, "2/kWh", 2), (T + 60, "1/kWh", 3), (T + 60, "2/kWh", 4)],
    ),
    "titles in another language": (
        f"Zeit;Messstelle;Wert\n{A};Ost;1,5\n{A};West;2\n{B};Ost;3\n{B};West;\n",
        [(T, "Ost", 1.5), (T, "West", 2), (T + 60, "Ost", 3)],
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
    rows = (f"{T + k // 2},flow,7,{k}\n" for k in range(400))
    (path := tmp_path / "history.csv").write_text("time,sensor,rack,value\n" + "".join(rows))
    with pytest.raises(InputError, match="several values at one time"), open_recording(path) as readings:
        list(readings)


def test_a_word_is_a_state_and_a_number_is_not(tmp_path):
    (path := tmp_path / "history.csv").write_text(f"entity_id,state,last_changed\na,off,{A}\nb,0,{A}\n")
    with open_recording(path) as readings:
        assert [reading.kind for _, reading in readings] == ["state", None]


def read(tmp_path, content):
    (path := tmp_path / "history.csv").write_text(content)
    with open_recording(path) as readings:
        return [reading.value for _, reading in readings]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            f"time,sensor,value\n{A},a,about 2\n{A},b,1\n{B},a,2\n",
            "line 2: 'about 2' for 'a' is not a number",
        ),
        (
            f"entity_id,state,last_changed\na,2,{A}\na,2.2.5,{B}\nb,1,{A}\n",
            "line 3: '2.2.5' for 'a' is not a number",
        ),
        (f"time,sensor,value\n{A},a,1\n{B},,2\n", "line 3: the row names no sensor"),
        (f"time;sensor;value\n{A};a;987\n{B};a;1.012\n", "line 3: '1.012' could be a fraction"),
        (
            f",result,table,_time,_measurement,rack,t\n,,0,{A},air,1,2\n,,0,{B},air,1,3\n,,1,{A[:18]}1Z,air,2,4\n",
            "line 4: a second series is also 'air'",
        ),
    ],
)
def test_a_row_that_would_be_lost_or_misread_stops_the_run(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_words_and_series_of_text_are_left_out_with_one_warning(tmp_path, caplog):
    rows = f"a,2,{A}\na,Shutdown,{B}\na,unavailable,{B}\nfirmware,1.2.3,{A}\n"
    assert read(tmp_path, "entity_id,state,last_changed\n" + rows) == [2]
    assert ["line 3: left out 2 value(s) of text in 2" in message for message in caplog.messages] == [True]


def test_two_spellings_of_a_name_are_pointed_out(tmp_path, caplog):
    assert read(tmp_path, f"time,sensor,value\n{A},flow,1\n{B},FLOW,2\n") == [1, 2]
    assert "'flow' and 'FLOW' are two sensors" in caplog.text


def counts(tmp_path, content):
    (path := tmp_path / "history.csv").write_text(content)
    with open_recording(path) as recording:
        return Counter(reading.name for _, reading in recording.readings())


@pytest.mark.parametrize("by_time", [True, False])
@pytest.mark.parametrize(("title", "cell", "stem"), [("", "", ""), ("meter,", "M1,", "M1/")])
def test_a_column_that_tells_rows_apart_names_them_whatever_its_title(tmp_path, by_time, title, cell, stem):
    rows = [f"{T + 60 * k:.0f},{cell}{spot},{k % 9},kWh\n" for spot in ("east", "west") for k in range(120)]
    content = f"time,{title}spot,value,unit\n" + "".join(sorted(rows) if by_time else rows)
    assert counts(tmp_path, content) == {f"{stem}east": 120, f"{stem}west": 120}


def test_a_column_that_lasts_is_a_state_and_names_nothing(tmp_path):
    rows = (f"{T + 60 * k:.0f},{'Duty' if k // 20 % 2 else 'Standby'},{k % 9}\n" for k in range(120))
    assert counts(tmp_path, "time,pump,flow\n" + "".join(rows)) == {"pump": 120, "flow": 120}


def test_a_loggers_own_marks_and_invalid_rows_are_no_readings(tmp_path):
    rows = f"a;{A};1,5;1\nb;{A};2;1\na;{B};0;0\nb;{B};3;1\n$RT_OFF$;{B};0;2\n"
    assert counts(tmp_path, "VarName;TimeString;VarValue;Validity\n" + rows) == {"a": 1, "b": 2}


def test_a_unit_that_changes_its_prefix_is_converted(tmp_path):
    assert read(tmp_path, f"time,sensor,value,unit\n{A},a,950,W\n{B},a,1.06,kW\n") == [950, 1060]


@pytest.mark.parametrize("devices", [60, 10_000])
@pytest.mark.parametrize(
    ("titles", "device"), [("device_id,value", "{}"), ("Zaehler,Import", "M-{}"), ("Nr,Import", "{}")]
)
def test_more_devices_than_the_first_lines_hold_are_told_apart(tmp_path, devices, titles, device):
    rows = (f"{T + 60 * t},{device.format(1000 + k)},{k + t}.5\n" for t in range(4) for k in range(devices))
    found = counts(tmp_path, f"time,{titles}\n" + "".join(rows))
    assert (len(found), set(found.values())) == (devices, {4})
