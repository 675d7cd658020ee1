"""Model-written messages in each format's shape, with the sensors that each should give."""

import base64
import json
import math
from pathlib import Path

import pytest

from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    reader, last = PayloadReader(), {}
    for sent in case["messages"]:
        payload = sent["payload"].encode() if "payload" in sent else base64.b64decode(sent["payload_base64"])
        for reading in reader.read(Message(1773480420.0, sent["topic"], payload)):
            assert reading.value not in case["ignored"], reading
            last[reading.name.lower()] = reading.value
    for wanted in case["readings"]:
        fitting = [
            name
            for name, value in last.items()
            if all(word in name for word in wanted["words"]) and math.isclose(value, wanted["value"])
        ]
        assert fitting, (wanted, last)
        del last[fitting[0]]
    assert not (case["complete"] and last)
