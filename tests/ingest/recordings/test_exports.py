"""Formats, encodings, zones, units and states, and several files at once."""

import gzip
import io
import random
import subprocess
import sys
import zipfile
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pandas as pd
import pytest

from edgewatch.errors import EdgewatchError, InputError
from edgewatch.ingest.recordings import dates, files, open_recording, read_matrix

START = datetime(2026, 3, 14, 22)
TIMES = [START + timedelta(minutes=30 * k) for k in range(8)]
FRAME = pd.DataFrame(
    {"flow": [k + 0.125 for k in range(8)], "power": [900.0 + 7 * k for k in range(8)]}, TIMES
)
FRAME = FRAME.rename_axis("time")
EXPECTED = [
    (time.replace(tzinfo=UTC).timestamp(), name, FRAME[name][time])
    for time in TIMES
    for name in FRAME.columns
]


@pytest.fixture
def save(tmp_path):
    def save(content, name="export"):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def read(*paths, **hints):
    with open_recording(*paths, **hints) as recording:
        return [(time, reading.name, reading.value) for time, reading in recording.readings()]


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(data := io.BytesIO())
    return data.getvalue()


def cells(frame):
    return [["Pump house; east"], [], ["time", *frame.columns], *frame.itertuples()]


FORMATS = {
    "a workbook with a sheet of notes": workbook(About=[["Made by", "the portal"]], Data=cells(FRAME)),
    "a sheet a sensor": workbook(a=cells(FRAME[["flow"]]), b=cells(FRAME[["power"]])),
    "date and time in two cells": workbook(
        a=[["Date", "Time", *FRAME.columns], *([t.date(), t.time(), *row] for t, *row in FRAME.itertuples())]
    ),
    "Parquet": FRAME.to_parquet(),
    "Parquet with a zone and lists": FRAME.assign(tags=[[1]] * 8)
    .tz_localize("UTC")
    .tz_convert("Asia/Kolkata")
    .to_parquet(),
    "a zip of days, with a note": zipped(b=FRAME[:4].to_csv(), a=FRAME[4:].to_csv(), readme="Thank you."),
    "a zip around a workbook": zipped(book=workbook(a=cells(FRAME))),
    "gzip around UTF-16": gzip.compress(FRAME.to_csv().encode("utf-16")),
}


@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_every_format_reads_like_csv(save, content):
    path = save(content)
    assert read(path) == EXPECTED
    names, values = read_matrix(path)
    assert (names, values.tolist()) == (["flow", "power"], FRAME.to_numpy().tolist())


@pytest.mark.parametrize("name", ["Parquet", "gzip around UTF-16", "a sheet a sensor"])
def test_every_format_may_come_through_a_pipe(name):
    command = [sys.executable, "-m", "edgewatch", "scan", "-", "--json"]
    assert subprocess.check_output(command, input=FORMATS[name]).count(b'"count":8') == 2


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_format_is_read_or_refused_in_one_line(save, seed):
    rng, refused = random.Random(seed), 0
    for content in [*FORMATS.values()] * 8:
        cut = rng.randrange(len(content))
        try:
            read(save(content[:cut] + rng.choice([b"", bytes([rng.randrange(256)]) + content[cut + 1 :]])))
        except InputError as refusal:
            refused += "\n" not in str(refusal) or pytest.fail(str(refusal))
    assert refused > 20


def test_parquet_without_its_library_says_what_to_install(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(EdgewatchError, match="needs the extra `parquet`"):
        read(save(FORMATS["Parquet"]))


@pytest.mark.parametrize(
    ("limit", "name", "cause"),
    [
        ("MAX_FILES", "a sheet a sensor", "more than 1 files"),
        ("MAX_WORKBOOK", "a sheet a sensor", "save it as CSV"),
    ],
)
def test_input_past_a_limit_is_refused(save, monkeypatch, limit, name, cause):
    monkeypatch.setattr(files, limit, 1)
    with pytest.raises(InputError, match=cause):
        read(save(FORMATS[name]))


def test_the_daemon_loads_no_file_library():
    script = "import sys, edgewatch.cli, edgewatch.service.daemon; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "paho" in loaded
    assert not loaded & {"charset_normalizer", "dateutil", "python_calamine", "pyarrow", "pandas"}


@pytest.mark.parametrize("rows", [1, 40, 4000])
@pytest.mark.parametrize(
    ("names", "encoding", "given"),
    [
        (["Kessel [°C]", "Luft [m³/h]"], "cp1252", None),
        (["Température", "Débit"], "cp1252", None),
        (["°C", "Δp µ"], "utf-8", None),
        (["Температура", "Давление"], "cp1251", None),
        (["温度", "湿度センサー"], "cp932", None),
        (["Ciśnienie", "Przepływ"], "cp1250", "cp1250"),
    ],
)
def test_names_keep_their_letters(save, names, encoding, given, rows):
    lines = [";".join(["time", *names]), *(f"{1773478800 + k};1,5;2,5" for k in range(rows))]
    assert [
        name for _, name, _ in read(save("\r\n".join(lines).encode(encoding)), encoding=given)[:2]
    ] == names


def test_files_may_overlap_and_be_of_different_kinds(save):
    first, second = save(FRAME[:6].to_csv(), "1"), save(FRAME[3:].to_parquet(), "2")
    assert read(second, first) == EXPECTED
    assert read(save(FRAME[:6].to_csv() + FRAME[2:].to_csv())) == EXPECTED
    long = save(FRAME[3:].stack().rename_axis(["time", "sensor"]).rename("value").to_csv(), "3")
    assert read(first, long) == EXPECTED


def test_files_that_give_one_name_to_two_sensors_need_by_file(save):
    paths = [
        save("time,Value\n" + "".join(f"{1773478800 + k},{value}\n" for k in range(20)), f"{name}.csv")
        for name, value in (("supply", 1), ("return", 2))
    ]
    with pytest.raises(InputError, match=r"other values of 'Value' at the same times.*--by-file"):
        read(*paths)
    assert {row[1:] for row in read(*paths, by_file=True)} == {("supply/Value", 1), ("return/Value", 2)}


def test_one_file_settles_the_order_of_anothers_dates(save):
    paths = [save(f"time,a\n{day}/04/2026 10:00,1\n{day}/04/2026 11:00,2\n", day) for day in ("03", "13")]
    assert read(*paths)[0][0] == datetime(2026, 4, 3, 10, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("minutes", [7, 15, 60])
@pytest.mark.parametrize("change", [datetime(2026, 3, 29, tzinfo=UTC), datetime(2026, 10, 25, tzinfo=UTC)])
@pytest.mark.parametrize("shape", ["oldest first", "newest first", "long", "with letters", "in the title"])
def test_local_time_is_read_over_both_changes_of_the_clock(save, minutes, change, shape):
    times = [change + timedelta(minutes=minutes * k) for k in range(-30, 30)]
    spelling = "%d.%m.%Y %H:%M" + " %Z" * (shape == "with letters")
    rows = [f"{t.astimezone(ZoneInfo('Europe/Berlin')):{spelling}},{k}.5" for k, t in enumerate(times)]
    lines = {
        "newest first": ["time,a", *reversed(rows)],
        "long": ["time,value,sensor", *(f"{row},{name}" for row in rows for name in "ab")],
        "in the title": ["MTU (CET/CEST),a", *rows],
    }.get(shape, ["time,a", *rows])
    zone = None if shape in ("with letters", "in the title") else "europe/berlin"
    found = [
        (time, value) for time, name, value in read(save("\n".join(lines)), timezone=zone) if name == "a"
    ]
    assert found == [(time.timestamp(), k + 0.5) for k, time in enumerate(times)]


@pytest.mark.parametrize(("zone", "hour"), [(None, 14), ("Asia/Shanghai", 0)])
def test_letters_with_several_meanings_follow_the_given_zone(save, zone, hour):
    path = save("time,a\n20-Jan-26 8:00 AM CST,1\n20-Jan-26 9:00 AM CST,2\n")
    assert read(path, timezone=zone)[0][0] == datetime(2026, 1, 20, hour, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("hints", "cause"),
    [({"timezone": "Europe/Berln"}, "did you mean 'Europe/Berlin'"), ({"encoding": "ansii"}, "is not known")],
)
def test_a_wrong_hint_is_refused(save, hints, cause):
    with pytest.raises(InputError, match=cause):
        read(save(FRAME.to_csv()), **hints)


@pytest.mark.parametrize("seed", range(5))
def test_any_spelling_of_any_time_comes_back(seed):
    rng = random.Random(seed)
    days = {"%d/%m/%Y": "dmy", "%m-%d-%y": "mdy", "%y/%m/%d": "ymd", "%Y/%m/%d": "dmy", "%d %B %Y": "mdy"}
    days |= {"%a, %b %d, %Y": "dmy", "%d-%b-%y": "mdy", "%-d.%-m.%Y": "dmy", "%Y%m%d": "mdy"}
    for _ in range(300):
        time = datetime(1990, 1, 1) + timedelta(seconds=rng.randrange(2 * 10**9))
        day, clock = rng.choice(list(days)), rng.choice(["%H:%M:%S", "%-I:%M:%S %p", "%-H:%M:%S.000"])
        assert dates.read_date(text := time.strftime(f"{day} {clock}"), days[day]) == time, text


@pytest.mark.parametrize(
    "text", ["12.5", "1,234", "2.2.5", "10.1.20.3", "May", "3 May", "09:27", "1 202,5", "Sun 3"]
)
def test_part_of_a_date_is_no_date(text):
    assert not dates.is_date(text)


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1.06 kW", "952 W", "0.5 MW"], [1060, 952, 500_000]),
        (["980 mbar", "1.2 bar", "1.25bar"], [980, 1200, 1250]),
        (["1.5 min", "45 s", "2 h"], [90, 45, 7200]),
        (["2.5 kWh", "3 kwh", "4 KWh"], [2.5, 3, 4]),
    ],
)
def test_a_column_is_read_in_its_smallest_unit(save, written, values):
    content = "time,a\n" + "".join(f"{1773478800 + k},{cell}\n" for k, cell in enumerate(written))
    assert [value for *_, value in read(save(content))] == values


def test_states_are_found_however_late_they_change(save):
    rows = (
        f"{1773478800 + k},{'Standby' if k < 500 else 'Duty'},{k % 7},kWh,{'on' if k % 2 else 'off'}"
        for k in range(600)
    )
    with open_recording(save("\n".join(["time,pump,flow,unit,valve", *rows]))) as table:
        values = np.array([values for _, values in table])
        assert (table.names, table.kinds) == (["pump", "flow", "valve"], {"pump": "state", "valve": "state"})
    assert values.tolist() == [[k < 500, k % 7, k % 2] for k in range(600)]


@pytest.mark.parametrize(
    ("titles", "cells", "names"),
    [
        ("a,Lfd,b", "1.5,{k},2", {"a", "b"}),
        ("a,a,b", "1.5,3,2", {"a (column 2)", "a (column 3)", "b"}),
        ("a,raw", '1.5,"121,119,122"', {"a"}),
        ("a,total", '1.5,"1,{k:03},122"', {"a", "total"}),
    ],
)
def test_which_columns_are_sensors(save, titles, cells, names):
    rows = (f"{1773478800 + k}," + cells.format(k=k) for k in range(30))
    assert {name for _, name, _ in read(save("\n".join([f"time,{titles}", *rows])))} == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_header_of_ten_thousand_names_keeps_its_letters(save, encoding):
    names = [f"Kühlraum {k:04} Rücklauf" for k in range(10_000)]
    rows = [[str(1_780_000_000 + k), *[f"{k}.5"] * len(names)] for k in range(2)]
    text = "".join(",".join(row) + "\n" for row in [["time", *names], *rows])
    inside = text.encode().index("ü".encode(), files.HEAD_BYTES - 30) + 1  # the head ends within this letter
    text = " " * (files.HEAD_BYTES - inside) + text
    with open_recording(save(text.encode(encoding))) as table:
        assert table.names == names


def test_many_columns_of_states_give_one_warning_and_keep_their_gaps(save, caplog):
    words = ["Duty", "Standby", ""]
    rows = (f"{1_780_000_000 + t},,{t}.5" + f",{words[t % 3]}" * 8 + "\n" for t in range(300))
    with open_recording(save("time,spare,flow," + ",".join("abcdefgh") + "\n" + "".join(rows))) as table:
        values = np.array([row for _, row in table])
    np.testing.assert_array_equal(values[:, 2:], np.tile([[0], [1], [np.nan]], (100, 8)))
    [warning] = caplog.messages
    assert warning.endswith("'d', 'e' and 3 more: duty as 0, standby as 1")
