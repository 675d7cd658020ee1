"""How events are written, with dates far from today too.

`tests/soak/arm.sh` runs these on 32-bit ARM, whose C library stops at 2038.
"""

import math

import pytest

from edgewatch.events import Event, Suspect, incident_id, iso
from edgewatch.ingest.recordings import open_recording
from edgewatch.pipeline import Pipeline
from edgewatch.replay import replay
from edgewatch.settings import Settings

YEAR_2057 = 2_745_532_800  # 1 January


@pytest.mark.parametrize(
    ("time", "text", "label"),
    [
        (0.0, "1970-01-01T00:00:00Z", "19700101T000000-1"),
        (1_800_000_000.25, "2027-01-15T08:00:00.250Z", "20270115T080000-1"),
        (YEAR_2057 + 0.9996, "2057-01-01T00:00:01Z", "20570101T000000-1"),
    ],
)
def test_any_time_is_written_in_utc(time, text, label):
    assert (iso(time), incident_id(time, "1")) == (text, label)


def test_a_recording_from_2057_is_replayed(tmp_path):
    rows = [f"{YEAR_2057 + 60 * k},{k % 7},{k % 5 if k < 50 else ''}" for k in [*range(90), *range(150, 160)]]
    (path := tmp_path / "future.csv").write_text("\n".join(["time,a,b", *rows]))
    with open_recording(path) as recording:
        events = list(replay(recording, Pipeline(Settings())))
    assert events[0].to_json()["onset"] == "2057-01-01T00:49:00Z"


@pytest.mark.parametrize(
    ("given", "published"),
    [
        ((41.53219, 52.80001), [41.53, 52.8]),
        ((101325.3217, 101325.9104), [101325.32, 101325.91]),
        ((1234567.89, 0.000123456), [1234568, 0.0001235]),
        ((0.1 + 0.2, 0.3), [0.3, 0.3]),
        ((0.0, None), [0, None]),
        ((math.nan, math.inf), [None, None]),
        ((1.23456, math.nan), [1.235, None]),
    ],
)
def test_a_value_has_the_digits_that_tell_it_from_the_expected_one(given, published):
    suspect = Suspect("a", 1.0, "offset", *given).to_json()
    assert [suspect["value"], suspect["expected"]] == published


def test_a_summary_that_is_repeated_later_says_when_it_was_true():
    event = Event("1", "change", "raised", YEAR_2057, YEAR_2057 - 5, (), (), "a has been stuck for 5 seconds")
    assert event.summary_at(YEAR_2057 + 10) == event.summary
    dated = "As of 2057-01-01 00:00 UTC: a has been stuck for 5 seconds"
    assert event.repeated(YEAR_2057 + 600, "raised").summary_at(YEAR_2057 + 1200) == dated
