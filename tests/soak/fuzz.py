"""Mutates good input for each of our parsers, which must read it or refuse it, and soon.

python -m tests.soak.fuzz [PARSER...] [--seconds 120] [--seed 0]
"""

import argparse
import io
import json
import logging
import math
import random
import tempfile
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np

from edgewatch.errors import InputError
from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader
from edgewatch.ingest.recordings import open_recording
from edgewatch.pipeline import Pipeline
from edgewatch.service.wire import Stream
from edgewatch.state import codec, container
from edgewatch.state.journal import Journal
from tests.ingest.payloads.test_families import NOW, SAMPLES, encode
from tests.support.load import packet

SLOW = 2.0  # seconds of CPU for one input
WORDS = [
    *rb"""{ } [ ] " ' \ , ; : = | . - + # % / nan inf null true 1e999 1e-999 0 -1 007 i Z T kW""".split(),
    *(
        b" ",
        b"\t",
        b"\n",
        b"\r",
        b"\0",
        b"\xff",
        b"\x80",
        b"\xff\xfe",
        "²٣°".encode(),
        b"9" * 400,
        b"9" * 5000,
    ),
    *(b"0001-01-01", b"9999-12-31", b"24:00", b"+99:00", b"1780000000"),
]
ODD = [None, True, -1, 0, 2**70, 10**400, 1.5, math.inf, math.nan, "", "x", [], [[]], [1], {}, {"a": 1}]
MESSAGES = [(topic, encode(payload)) for samples in SAMPLES.values() for topic, payload, _ in samples]
LINES = [
    b'air,room=dock\\ 1,z=a co2=412i,ok=t,note="a \\" b" 1780000000000000000\n# note\nair t=-2.5e1',
    b"m v=1u",
    b"47.5;41.0;-;on",
    b"1780000000.1:5:6",
    b"t=21.5,h=40",
]
TABLES = [
    "\n".join([head, *(row.format(k=k) for k in range(1, 9))]).encode()
    for head, row in [
        ("time,flow (l/s),power", "2026-03-14T09:0{k}:00+01:00,{k}.5,{k} kW"),
        ("Logger 7\n\nDatum;Zeit;Druck;Pumpe\n;;bar;", "1{k}.03.2026;10:0{k};{k},25;on"),
        ("entity_id,state,last_changed", "sensor.a,{k},2026-03-14T09:0{k}:00Z"),
        ("#datatype,string,long\n,result,_time,_value,_field", ",,2026-03-14T09:0{k}:00Z,{k},t"),
        ('"ts"\t"a"\t"b"', '178000000{k}\t"1,00{k}.5"\t'),
        ("No,Date,Zone,a", "{k},03/1{k}/2026 0{k}:00 PM,CET,{k}"),
    ]
]
STATES = Path(__file__).parents[1] / "state" / "format-1"


def mutate(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4, 8])):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 1, 2, 5, 30])
        other = rng.randrange(len(data) + 1)
        copied = data[other : other + rng.randrange(20)] * rng.choice([1, 1, 2, 40])
        data[start:end] = rng.choice([b"", rng.randbytes(1), rng.choice(WORDS), rng.choice(WORDS), copied])
    return bytes(data)


def mutate_document(rng, node):
    """The same, with one value of some other type or size."""
    if type(node) not in (dict, list) or not node or rng.random() < 0.08:
        return rng.choice(ODD)
    key = rng.choice(list(node)) if type(node) is dict else rng.randrange(len(node))
    changed = node.copy()
    changed[key] = mutate_document(rng, node[key])
    return changed


def packets(rng):
    """Where the stream is cut into reads must not matter."""
    mqtt5, outcomes = rng.random() < 0.5, []
    properties = rng.choice([b"", b"\x01\x01"]) if mqtt5 else None
    parts = [
        packet(t, rng.randbytes(rng.choice([0, 3, 130])), False, properties) for t in ("a/b", "own/x", "é")
    ]
    data = mutate(rng, b"\xd0\x00".join(parts))
    for step in (len(data) + 1, rng.randrange(1, 9)):
        stream = Stream(mqtt5, ("own/",))
        try:
            found = [m for at in range(0, len(data), step) for m in stream.feed(data[at : at + step], 0.0)]
            outcomes.append((found, stream.for_paho, stream.oversize))
        except ValueError:
            outcomes.append(None)
    assert outcomes[0] == outcomes[1], data


def _read(topic, payload, reader=PayloadReader()):  # noqa: B008 (one reader meets them all)
    message = Message(NOW, topic, payload)
    reader.explain(message)
    readings = reader.read(message)
    reader.describe(message, readings)
    for reading in readings:
        assert math.isfinite(reading.value) and math.isfinite(reading.stamp or 0), message
        reading.name.encode()


def lenient_json(rng):
    topic, payload = rng.choice(MESSAGES)
    if rng.random() < 0.5:
        with suppress(ValueError):
            return _read(topic, json.dumps(mutate_document(rng, json.loads(payload))).encode())
    return _read(topic, mutate(rng, payload))


def line_protocol(rng):
    _read("t", mutate(rng, rng.choice(LINES)))


def table(rng):
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        file.write(mutate(rng, rng.choice(TABLES)))
        file.flush()
        with suppress(InputError), open_recording(file.name) as recording:
            for _ in recording:
                pass


def state(rng):
    """The checksum is made right, or nothing would get past it."""
    kind, name = rng.choice([(Pipeline, "model"), (Pipeline, "model"), (Journal, "journal")])
    data = rng.choice(sorted(STATES.glob(f"*/{name}.state"))).read_bytes()
    file, way = io.BytesIO(), rng.choice(["old bytes", "bytes", "document", "document"])
    if way == "document":
        document = mutate_document(rng, codec.SCHEMAS[kind].dump(codec.load(kind, io.BytesIO(data))))
        container.write(document if type(document) is dict else {}, file)
    else:
        if way == "bytes":
            codec.dump(codec.load(kind, io.BytesIO(data)), new := io.BytesIO())
            data = new.getvalue()
        changed = bytearray(data)
        for _ in range(rng.choice([1, 3, 20])):
            changed[rng.randrange(len(data))] = rng.choice([rng.randrange(256), *b"019"])
        file.write(changed)
    container.seal(file)
    # A changed number cannot be told from a saved one, and may overflow.
    with suppress(container.Damaged, container.NewerFormat), np.errstate(all="ignore"):
        codec.load(kind, file)


PARSERS = {each.__name__: each for each in (packets, lenient_json, line_protocol, table, state)}


def fuzz(name, seconds, seed):
    """Prints each distinct finding with the seed that repeats it, and returns their number."""
    findings, first, end = set(), seed, time.monotonic() + seconds
    while time.monotonic() < end:
        started, finding = time.process_time(), None
        try:
            PARSERS[name](random.Random(seed))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            finding, detail = f"{type(error).__name__} at {place.filename}:{place.lineno}", f"{error!s:.200}"
        if time.process_time() - started > SLOW:
            finding, detail = "slow", f"{time.process_time() - started:.1f} s"
        if finding and finding not in findings:
            findings.add(finding)
            print(f"{name}, seed {seed}: {finding}: {detail}", flush=True)
        seed += 1
    print(f"{name}: {seed - first:,} inputs, {len(findings)} findings", flush=True)
    return len(findings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", default=list(PARSERS), help=", ".join(PARSERS))
    parser.add_argument("--seconds", type=float, default=120, help="for each parser")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("error", RuntimeWarning)
    raise SystemExit(bool(sum(fuzz(name, args.seconds, args.seed) for name in args.parsers)))


if __name__ == "__main__":
    main()
