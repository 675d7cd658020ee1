import gzip
import math
import random
import subprocess
import sys
import tracemalloc
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from edgewatch.errors import InputError
from edgewatch.ingest.recordings import Table, open_recording, read_matrix

START = datetime(2026, 3, 14, 22, tzinfo=UTC)
TIMES = [START + timedelta(minutes=30 * k) for k in range(6)]
VALUES = [[k + 0.25, 1200.5 + k, -0.5 * (k + 1)] for k in range(6)]


def text(spelling="%Y-%m-%dT%H:%M:%SZ", number="{}", header="time,flow,power,temp", times=TIMES):
    rows = (
        ",".join([time.strftime(spelling), *map(number.format, row)])
        for time, row in zip(times, VALUES, strict=True)
    )
    return "\n".join([header, *rows]) + "\n"


CLEAN = text()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines(keepends=True)


def numbered(time):
    return LINES[0] + "".join(
        f"{time(t.timestamp())},{line.partition(',')[2]}" for t, line in zip(TIMES, LINES[1:], strict=True)
    )


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_recording(path, **options) as table:
            assert isinstance(table, Table)
            rows = list(table)
            assert table.progress() == 1
        return table.names, [time for time, _ in rows], [values.tolist() for _, values in rows]

    return load


SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": "".join(f'"{line}"\n'.replace(";", '","') for line in GERMAN.splitlines()),
    "thousands points": GERMAN.replace(";12", ";1.2"),
    "thousands spaces": GERMAN.replace(";12", ";1\u202f2"),
    "thousands commas": text(number='"{:,}"'),
    "three decimals after a comma": text(number="{:.3f}").replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", "   "),
    "padding": CLEAN.replace(",", " , "),
    "units in cells": text(number="{} kW"),
    "titles": "Pump house\n\nExported,2026-03-15 08:00\nInterval,1800\n\n" + CLEAN,
    "titles padded by a spreadsheet": "sep=;\nPump house, east;;;\n14.03.2026;;;\n;;;\n" + GERMAN,
    "a logger's header": "TOA5,pump,CR1000,1234\n"
    + LINES[0]
    + "TS,l/s,W,C\n,Avg,Avg,Smp\n"
    + "".join(LINES[1:]),
    "groups above": ",pump,pump,room\n" + CLEAN,
    "commented header": "# logger 4\n# " + CLEAN,
    "empty rows": "".join([*LINES[:3], "\n", ",,,\n", "  \n", *LINES[3:], "\n\n"]),
    "totals": CLEAN + "Total,1,2,3\nAverage:,1,2,3\n",
    "two files joined": "".join([*LINES[:4], LINES[0], *LINES[4:]]),
    "two files joined, each with its mark": "".join(["\ufeff", *LINES[:4], "\ufeff", LINES[0], *LINES[4:]]),
    "newest first": "".join([LINES[0], *reversed(LINES[1:])]),
    "an index and a note": "".join(
        f"{k or ''},{line[:-1]},{'ok' if k else 'note'}\n" for k, line in enumerate(LINES)
    ),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "date and time apart": text("%d.%m.%Y,%H:%M", header="Datum,Uhrzeit,flow,power,temp"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without its mark": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
    "any order": "".join(LINES[k] for k in (0, 3, 1, 6, 2, 5, 4)),
    "text after the table": CLEAN + "\n6 rows\nExported,2026-03-16 08:00\n,1,2,3\nThank you, and goodbye\n",
    "numbered rows": "".join(f"{7 * k or 'Record No.'},{line}" for k, line in enumerate(LINES)),
    "a meter's code": "".join(f"{541400000000000023 if k else 'ean'},{line}" for k, line in enumerate(LINES)),
    "a date at midnight, and the time": text(
        "%m/%d/%Y 12:00:00 AM,%H:%M", header="Date,Time,flow,power,temp"
    ),
    "a column for the zone": text(
        "%Y-%m-%d,%H:%M,EST",
        header="Date,Time,Time Zone,flow,power,temp",
        times=[t - timedelta(hours=5) for t in TIMES],
    ),
    "a serial number and parts of the date": text(
        "4711,%Y%m%d%H%M,%Y,%H", header="Serial,START,Year,Hour,flow,power,temp"
    ),
    "intervals": text("%d.%m.%Y %H:%M - 23:59"),
    "a zone in the title": text(
        "%Y-%m-%d %H:%M",
        header="Time (UTC-03:30),flow,power,temp",
        times=[t - timedelta(hours=3.5) for t in TIMES],
    ),
    "a place in the title": text(
        "%Y-%m-%d %H:%M",
        header="Time [Asia/Tokyo],flow,power,temp",
        times=[t + timedelta(hours=9) for t in TIMES],
    ),
    "GMT and an offset": text("%d %b %Y %H:%M GMT+2", times=[time + timedelta(hours=2) for time in TIMES]),
    "no title for the time": text(header=",flow,power,temp"),
    "Unix seconds": numbered(int),
    "Unix milliseconds": numbered(lambda time: int(time * 1000)),
    "a spreadsheet's days": numbered(lambda time: f"{time / 86400 + 25569:.8f}"),
    "another zone": text("%Y-%m-%d %H:%M+05:30", times=[time + timedelta(hours=5.5) for time in TIMES]),
    "a named zone": text("%d.%m.%Y %H:%M CET", times=[time + timedelta(hours=1) for time in TIMES]),
}
SPELLINGS = (
    "%Y-%m-%d %H:%M:%S.%f|%Y/%m/%d %H:%M|%Y%m%d%H%M%S|%Y%m%dT%H%M%SZ|%d/%m/%Y %H:%M|%m/%d/%y %I:%M %p"
    '|%d-%b-%y %H:%M|"%B %d, %Y %I:%M:%S %p"|"%a, %d %b %Y %H:%M:%S GMT"|%y-%m-%d %H:%M|%Y-%m-%d %H:%M UTC'
    "|%Y-%m-%d_%H-%M-%S|%d.%m.%Y %H.%M|%d. %m. %Y %H:%M|%d/%m/%Y %Hh%M|%Y.%m.%d %H:%M|%d.%m.%Y %H:%M:%S:000"
)
SAVED |= {spelling: text(spelling) for spelling in SPELLINGS.split("|")}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it(load, tmp_path, content):
    assert load(content) == (["flow", "power", "temp"], [time.timestamp() for time in TIMES], VALUES)
    names, values = read_matrix(tmp_path / "data.csv")
    assert (names, sorted(values.tolist())) == (["flow", "power", "temp"], VALUES)


@pytest.mark.parametrize(
    "gap",
    ["", " ", "NaN", "inf", "n/a", "#N/A", "#DIV/0!", "Bad Input", "-", "[-11059] No Good Data", "Scan Off"],
)
def test_a_gap_is_never_a_zero(load, gap):
    first, *rest = load(CLEAN.replace("0.25", gap))[2]
    assert math.isnan(first[0])
    assert (first[1:], rest) == (VALUES[0][1:], VALUES[1:])


def test_states_numbered_names_and_late_columns(load):
    rows = "".join(f"{k},{'ON' if k % 2 else 'off'},{k if k > 150 else ''}\n" for k in range(200))
    names, times, values = load("time,1,2\n" + rows)
    assert (names, times[-1], values[-2:]) == (["1", "2"], 199, [[0, 198], [1, 199]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (LINES[0], "no rows of numbers"),
        (bytes(range(256)) * 9, "it is not text, Excel, Parquet, gzip or zip"),
        (text(number="{} °C").replace("2.25 °C", "36 °F"), "line 4: 'flow' is in '°F' here, and in '°C'"),
        (CLEAN.replace("1205.5", "1.2 K"), "may mean thousands"),
        (CLEAN.replace("2.25", "2.2.5"), "line 4: '2.2.5' in column 'flow' is not a number"),
        (CLEAN.replace("2.25", "2,25"), "line 4: the row has 5 cells"),
        (CLEAN[:-9], "line 7: the row has 3 cells"),
        (CLEAN.replace("2.25", '"2.25'), "line 4: the row has 2 cells"),
        (CLEAN.replace("14T22:00", "14T25:00"), "line 2: '2026-03-14T25:00:00Z' is not a time"),
        (CLEAN.replace("2026-03-14T22:00:00Z", "start"), "line 2: 'start' is not a time"),
        (CLEAN.replace("2026-03-14T23:30:00Z", ""), "line 5: '' is not a time"),
        (text("%d. März %Y"), "line 2: '14. März 2026' is not a time"),
        (f"t,a,t,b\n{TIMES[0]},1,{TIMES[1]},2\n", "each sensor has its own times"),
        (text("%H:%M"), "no column has dates and times"),
        ('time,a\n1,"1,234"\n2,"1,250"\n', "line 2: '1,234' could be a fraction or have thousands"),
        ("time;a\n1;987\n2;1.012\n", "line 3: '1.012' could be a fraction or have thousands"),
        ("time\ta\n1\t987\n2\t1.012\n", "give --decimal-point or --decimal-comma"),
        ("time;a\n" + "1;987\n" * 200 + "2;1.012\n", "line 202: '1.012' could be a fraction"),
        ("time,a\n01/02/2026,1\n02/02/2026,2\n", "line 2: '01/02/2026' could be day-first or month-first"),
        ("time,a\n03/04/2026 10:00,1\n03/04/2026 10:01,2\n", "give --day-first or --month-first"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(load, content, message):
    with pytest.raises(InputError, match=r"^\S*data\.csv") as refusal:
        load(content)
    assert message in str(refusal.value)


def test_a_missing_file(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="give the path of a recording"):
            read_matrix(path)


@pytest.mark.parametrize("seed", range(30))
def test_the_order_of_day_and_month_is_right_or_refused(load, seed):
    rng = random.Random(seed)
    start = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=rng.randrange(2000), hours=rng.randrange(24))
    step = timedelta(hours=rng.choice([1, 6, 24, 168]))
    times = [start + k * step for k in range(rng.choice([3, 30, 300]))]
    day_first, year = rng.random() < 0.5, rng.choice(["%y", "%Y"])
    spelling = f"{'%d/%m' if day_first else '%m/%d'}/{year} %H"
    content = "when,a\n" + "".join(f"{time.strftime(spelling)},1\n" for time in times)
    expected = [time.timestamp() for time in times]
    assert load(content, day_first=day_first)[1] == expected
    try:
        assert load(content)[1] == expected
    except InputError as refusal:
        assert "day-first or month-first" in str(refusal)
        assert all(time.day <= 12 for time in times)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("a,b,c\n1,2,3\n4,5,6\n", ["a", "b", "c"]),
        (",0,1,2\n0,1,2,3\n1,4,5,6\n", ["0", "1", "2"]),
        ("  1 2  3\n  4 5  6\n", ["column 1", "column 2", "column 3"]),
        ("T,cycle_time,date,c\n1,2,01/02/2026,3\n4,5,01/03/2026,6\n", ["T", "cycle_time", "c"]),
    ],
)
def test_a_matrix_needs_no_time(tmp_path, content, names):
    (path := tmp_path / "m.csv").write_text(content)
    found, values = read_matrix(path)
    assert (found, values.tolist()) == (names, [[1, 2, 3], [4, 5, 6]])


def test_standard_input_is_read_as_it_comes():
    script = """
from edgewatch.ingest.recordings import open_recording
with open_recording("-") as table:
    print(table.progress(), *next(iter(table)), flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1, text=True) as child:
        child.stdin.write("time,a\n" + "".join(f"{k},7\n" for k in range(200)))
        child.stdin.flush()
        assert child.stdout.readline() == "None 0.0 [7.]\n"


def test_memory_is_flat(tmp_path):
    def peak(count):
        (path := tmp_path / "long.csv").write_text("time,a\n" + "".join(f"{k},1.5\n" for k in range(count)))
        tracemalloc.start()
        try:
            with open_recording(path) as table:
                assert sum(1 for _ in table) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10_000) * 1.5 > peak(60_000)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_is_read_or_refused(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "damaged.csv"
    others = [
        "entity_id,state,last_changed\nsensor.a,1,2026-03-14T09:00:00Z\nsensor.b,on,2026-03-14T09:00:00Z\n",
        ",result,table,_time,_value,_field,host\n" + ",,0,2026-03-14T09:00:00Z,1,f,a\n" * 2,
        "name,tags,time,x\nm,a=b,1773478800000000000,1\nm,a=c,1773478800000000000,2\n",
        '{"tst": "2026-03-14T09:27:00Z", "topic": "a", "payload": "1"}\n' * 2,
    ]
    for _ in range(250):
        data = rng.choice(rng.choice([others, list(SAVED.values())]))
        data = data if isinstance(data, bytes) else data.encode()
        for _ in range(rng.randrange(1, 4)):
            cut = rng.randrange(len(data) + 1)
            junk = rng.choice([b"", b"\n", b",", b";", b'"', b"9" * 9, b"\xff", b"e999", b"#", b"\\ud800"])
            data = data[:cut] + junk + data[cut + rng.choice([0, 1, 5, 30, 300]) :]
        path.write_bytes(data)
        try:
            with open_recording(path) as recording:
                for time, content, *_ in recording:
                    datetime.fromtimestamp(time, UTC)
                    assert not (isinstance(recording, Table) and np.isinf(content).any())
        except InputError as refusal:
            assert "\n" not in str(refusal)


@pytest.mark.parametrize(
    ("rows", "comma", "expected"),
    [
        (["1.012"], True, 1012),
        (["1.012"], False, 1.012),
        (["1,012"], False, 1012),
        (["2,5", "1.012"], None, 1012),
        (["987"] * 200 + ["2,5", "1.012"], None, 1012),
        (["987"] * 200 + ["2.5", "1.012"], None, 1.012),
        (["1.012"] * 200 + ["0.998", "1.012"], None, 1.012),
        (["1.012"] * 200 + ["998,5", "1.012"], None, 1012),
    ],
)
def test_the_decimal_mark_is_given_or_settled_by_any_other_number(load, rows, comma, expected):
    content = "time;a\n" + "".join(f"{k};{cell}\n" for k, cell in enumerate(rows))
    assert load(content, comma=comma)[2][-1] == [expected]


def test_text_in_a_column_that_starts_empty_is_pointed_out_once(load, caplog):
    load("time,a,b\n" + "".join(f"{k},1,\n" for k in range(200)) + "200,1,2.2.5\n201,1,note\n")
    assert ["line 202: '2.2.5' in column 'b'" in message for message in caplog.messages] == [True]


def test_times_that_lost_their_seconds_are_pointed_out(load, caplog):
    load(
        "time,a,b\n" + "".join(f"2026-03-14 09:0{k // 2},{k},\n2026-03-14 09:0{k // 2},,1\n" for k in (0, 2))
    )
    assert not caplog.messages
    load("time,a\n" + "".join(f"2026-03-14 09:0{k // 6},{k}\n" for k in range(12)))
    assert "10 of 12 rows have the time of the row before" in caplog.text


@pytest.mark.parametrize(
    "spelling",
    ["%a %b %d %H:%M:%S %Y", "%a %b  %d %H:%M:%S UTC %Y", "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Time)"],
)
def test_times_as_c_the_shell_and_javascript_print_them(tmp_path, spelling):
    (path := tmp_path / "log.csv").write_text(text(spelling))
    with open_recording(path) as table:
        assert [time for time, _ in table] == [time.timestamp() for time in TIMES]
