"""Reading each format of recording, at ten times the rows and at ten times the sensors.

    python -m tests.benchmarks.recordings [WORD]

With a word, only the formats that have it in their name. The time is that of reading alone, and the memory
that of the whole process. Exits with 1 if either grows faster than the file, or memory with the rows.
"""

import gzip
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet

from edgewatch.ingest.message import Message
from edgewatch.ingest.recordings import capture_line
from tests.benchmarks.usage import finish, outgrows, python

SIZES = (40, 2_000), (40, 20_000), (1_000, 200), (10_000, 200)  # sensors, and readings of each
FLAT = 1.5  # memory at ten times the rows, at most; caches and batches fill up at first
HELD = {"Excel"}  # a sheet is held in memory
ISO = "%Y-%m-%dT%H:%M:%SZ"
READ = """
from edgewatch.ingest.recordings import Table, open_recording
start = time.process_time()
with open_recording(sys.argv[1]) as recording:
    readings = sum(1 for _ in recording) * (len(recording.names) if isinstance(recording, Table) else 1)
print(readings, time.process_time() - start)
"""


def lines(names, times, values, spelling=ISO, number="{:.6g}".format):
    yield ",".join(["time", *names]) + "\n"
    for time, row in zip(times, values, strict=True):
        yield ",".join([time.strftime(spelling), *map(number, row.tolist())]) + "\n"


def plain(path, *table, **style):
    path.write_text("".join(lines(*table, **style)))


def long_numbers(path, *table):
    plain(path, *table, number=repr)


def european(path, *table):
    path.write_text("".join(lines(*table, "%d/%m/%Y %H:%M")).replace(",", ";").replace(".", ","))


def with_states(path, names, times, values):
    """Every fifth sensor is a state, and one reading in fifty is missing."""
    cells = np.where(np.arange(len(names)) % 5, values.round(3).astype(str), "Duty")
    cells[(cells == "Duty") & (values > 20)] = "Standby"
    cells[values > 30] = ""
    plain(path, names, times, cells, number=str)


def newest_first(path, names, times, values):
    plain(path, names, times[::-1], values)


def gzipped(path, *table):
    path.write_bytes(gzip.compress("".join(lines(*table)).encode(), 1))


def zipped(path, names, times, values):
    """A file for every twenty sensors."""
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for k in range(0, len(names), 20):
            archive.writestr(f"{k}.csv", "".join(lines(names[k : k + 20], times, values[:, k : k + 20])))


def excel(path, names, times, values):
    book = openpyxl.Workbook(write_only=True)
    (sheet := book.create_sheet()).append(["time", *names])
    for time, row in zip(times, values.round(4), strict=True):
        sheet.append([time.replace(tzinfo=None), *row.tolist()])
    book.save(path)


def parquet(path, names, times, values):
    table = pyarrow.table([times, *values.round(4).T], ["time", *names])
    pyarrow.parquet.write_table(table, path, row_group_size=2000)


def readings(names, times, values):
    for time, row in zip(times, values.round(4), strict=True):
        for name, value in zip(names, row.tolist(), strict=True):
            yield time, name, value


def long_table(path, *table):
    with path.open("w") as file:
        file.write("entity_id,state,last_changed\n")
        file.writelines(f"{name},{value},{time.isoformat()}\n" for time, name, value in readings(*table))


def capture(path, *table):
    messages = (Message(t.timestamp(), name, b"%g" % value) for t, name, value in readings(*table))
    with path.open("wb") as file:
        file.writelines(map(capture_line, messages))


FORMATS = {
    "CSV": plain,
    "CSV with 17 digits": long_numbers,
    "CSV with decimal commas, day first": european,
    "CSV with states and gaps": with_states,
    "CSV, newest first": newest_first,
    "gzip": gzipped,
    "zip, a file for every 20 sensors": zipped,
    "Excel": excel,
    "Parquet": parquet,
    "Long table": long_table,
    "Capture": capture,
}


def cost(write, sensors, rows):
    names = [f"machine{k // 5}_s{k % 5}" for k in range(sensors)]
    times = [datetime.fromtimestamp(1_780_000_020 + 60 * k, UTC) for k in range(rows)]
    with TemporaryDirectory() as folder:
        values = np.random.default_rng(0).normal(20, 5, (rows, sensors))
        write(path := Path(folder, "recording"), names, times, values)
        usage = python(READ, path)
    count, seconds = usage.output.split()
    assert int(count) == sensors * rows, (write.__name__, count)
    return usage._replace(seconds=float(seconds))


def main(word=""):
    grown = []
    print("| Sensors × readings", *(f"{sensors:,} × {rows:,}" for sensors, rows in SIZES), sep=" | ")
    for name in (name for name in FORMATS if word in name):
        short, long, narrow, wide = costs = [cost(FORMATS[name], *size) for size in SIZES]
        print(f"| {name}", *costs, sep=" | ", flush=True)
        swells = long.mib > FLAT * short.mib and name not in HELD
        grown += [name] * (swells or outgrows(short, long) or outgrows(narrow, wide))
    finish(grown)


if __name__ == "__main__":
    main(*sys.argv[1:])
