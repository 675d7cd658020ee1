import pytest

from edgewatch.errors import InputError
from edgewatch.ingest.message import Message
from edgewatch.ingest.recordings import capture_line, open_recording, source

T = 1773480420.0
LINE = b'{"tst":"2026-03-14T09:27:00.000000Z+0000","topic":"a","retain":0,"payload":"1"}\n'


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        (path := tmp_path / "capture.jsonl").write_bytes(content)
        with open_recording(path, **options) as capture:
            return list(capture)

    return load


def test_what_is_recorded_comes_back(load):
    payloads = [b"", b"21.5", bytes(range(256)), "°C\u2028\r\n\0".encode(), b"\xef\xbb\xbf1"]
    messages = [Message(T + k / 4, "Küche/温度", data, k == 1) for k, data in enumerate(payloads)]
    assert load(b"".join(map(capture_line, messages))) == messages


@pytest.mark.parametrize(
    "time",
    ['"2026-03-14T10:27:00.000000Z+0100"', '"2026-03-14T04:27:00Z-0500"', '"2026-03-14 09:27"', "1773480420"],
)
def test_times(load, time):
    assert load(f'\n{{"tst":{time},"topic":"a","payload":null}}'.encode()) == [Message(T, "a", b"")]


def test_a_mangled_binary_payload_stops_nothing(load):
    assert [message.topic for message in load(LINE.replace(b'"1"', b'"\xff\xd8\x01"') + LINE)] == ["a", "a"]


def test_an_interrupted_or_oversized_line_is_skipped_with_a_warning(load, caplog, monkeypatch):
    monkeypatch.setattr(source, "MAX_LINE", 200)
    assert len(load(LINE + LINE.replace(b'"1"', b"1" * 500) + LINE + LINE[:30])) == 2
    assert ["line 2" in caplog.messages[0], "line 4" in caplog.messages[1]] == [True, True]


def test_notes_are_skipped(load):
    assert len(load(b"```json\n# the hall\n" + LINE + b"```\n")) == 1


def test_a_quiet_broker_leaves_an_empty_capture(load):
    assert load(b"", empty_ok=True) == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"a 1\n", "not one whole JSON object"),
        (b"[1]\n", "is not a message"),
        (LINE.replace(b"topic", b"to"), "has no 'topic'"),
        (LINE.replace(b"2026-03", b"soon"), "is not a time"),
        (LINE.replace(b"payload", b"payload_base64"), "not Base64"),
    ],
)
def test_a_refusal_names_the_line(load, line, cause):
    with pytest.raises(InputError, match=f"capture.jsonl, line 2: .*{cause}"):
        load(LINE + line + LINE)
