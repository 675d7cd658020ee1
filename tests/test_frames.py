"""The monitor as a user of pandas meets it."""

import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from edgewatch import InputError, Monitor, find_incidents, load_monitor, save_monitor
from edgewatch.demo.plant import Plant
from edgewatch.state import codec
from tests.support.exports import NAMES, steps
from tests.support.streams import Run, every, stream

HEALTHY = 900


@pytest.fixture(scope="module")
def frame():
    plant = Plant(1)
    rows = [steps(plant, HEALTHY)]
    plant.fail()
    rows.append(steps(plant, 100))
    index = pd.date_range("2026-03-14", periods=1000, freq="min", tz="Europe/Berlin")
    return pd.DataFrame(np.vstack(rows), index, NAMES)


@pytest.fixture(scope="module")
def found(frame):
    return find_incidents(frame, learn_samples=700)


def test_one_call_gives_labelled_frames(frame, found):
    [incident] = found.incidents.itertuples()
    assert (incident.sensor, pd.isna(incident.ended), found.monitor.tick) == (Plant.culprit, True, 60)
    assert incident.raised in frame.index[HEALTHY:] and incident.raised.tz == frame.index.tz
    assert found.scores[: incident.raised][:-1].max().max() < 1 <= found.scores[incident.raised :].max().max()
    assert found.scores[:699].isna().all().all()
    assert (found.expected - frame)[Plant.culprit][700:HEALTHY].abs().mean() < frame[Plant.culprit].std() / 4


def test_rows_in_any_order_with_a_column_of_times_give_the_same(frame, found):
    shuffled = frame.rename_axis("when").reset_index().convert_dtypes().sample(frac=1, random_state=0)
    again = find_incidents(shuffled, learn_samples=700)
    pd.testing.assert_frame_equal(again.incidents, found.incidents)
    np.testing.assert_array_equal(again.scores.sort_index(), found.scores)


def test_a_saved_monitor_goes_on_with_columns_in_another_order(frame, found, tmp_path):
    first = find_incidents(frame[:800], learn_samples=700)
    assert first.incidents.empty
    save_monitor(first.monitor, tmp_path / "m.state")
    rest = find_incidents(frame[800:][NAMES[::-1]], monitor=load_monitor(tmp_path / "m.state"))
    pd.testing.assert_frame_equal(rest.incidents, found.incidents)
    pd.testing.assert_frame_equal(rest.expected[NAMES], found.expected[800:])


def test_a_daemons_model_can_be_loaded_and_other_files_are_refused(tmp_path):
    with (path := tmp_path / "model.state").open("wb+") as file:
        codec.dump(Run(stream("a", every(10, 500)), stream("b", every(10, 500))).pipeline, file)
    assert load_monitor(path).names == ["a", "b"]
    with pytest.raises(InputError, match="no group 'hall'"):
        load_monitor(path, "hall")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="checksum"):
        load_monitor(path)


def test_too_few_rows_are_pointed_out(frame):
    with pytest.warns(UserWarning, match="no row was checked"):
        find_incidents(frame[:100])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda frame: frame.to_numpy(), "not a pandas DataFrame"),
        (lambda frame: frame.assign(note="x"), "column 'note' holds"),
        (lambda frame: frame.set_axis([pd.NaT, *frame.index[1:]]), "the time is NaT"),
        (lambda frame: frame.set_axis(frame.index.astype(str)), "give Unix seconds or a datetime"),
        (lambda frame: frame.iloc[np.arange(30) ** 2], "no steady pace"),
        (lambda frame: frame[:0], "too few"),
        (lambda frame: frame[[NAMES[0]] * 2], "its own name"),
    ],
)
def test_a_frame_that_cannot_be_read_is_refused(frame, spoil, cause):
    with pytest.raises(InputError, match=cause):
        find_incidents(spoil(frame))


@pytest.mark.parametrize(
    "shape", [lambda row: row[::-1], lambda row: row[::-1].to_dict(), lambda row: row.reset_index(drop=True)]
)
def test_update_reads_a_series_or_dict_by_name(frame, found, shape):
    monitor = Monitor(frame.columns, 60, 700)
    events = [event for time, row in frame.iterrows() for event in monitor.update(time, shape(row))]
    assert [event.id for event in events if event.state == "raised"] == list(found.incidents.index)
    np.testing.assert_array_equal(monitor.expected(), found.expected.iloc[-1])


@pytest.mark.parametrize(
    "values", [{"a": 1}, {"a": 1, "b": None}, pd.Series({"b": pd.NA, "a": 1}), [1, None]]
)
@pytest.mark.parametrize(
    "time",
    [datetime(2026, 3, 14), datetime(2026, 3, 14, tzinfo=UTC), np.datetime64("2026-03-14T00:00", "ns")],
)
def test_gaps_and_times_in_any_spelling(monkeypatch, time, values):
    monkeypatch.setattr(Monitor, "take", lambda _, time, values, held: (time, values[0], np.isnan(values[1])))
    assert Monitor(["a", "b"]).update(time, values) == (1773446400, 1, True)


@pytest.mark.parametrize(
    ("time", "values", "cause"),
    [
        (np.nan, [1, 2], "the time is nan"),
        (np.datetime64("NaT", "s"), [1, 2], "the time is"),
        (None, [1, 2], "the time is None"),
        (1.8e12, [1, 2], "give Unix seconds"),
        (0, {"a": 1, "c": 2}, "no sensor 'c'"),
        (0, pd.Series([1, 2], ["a", "a"]), "a name twice"),
        (0, [1, "high"], "'high' is not a number"),
        (0, [1, 2, 3], "one value for each"),
    ],
)
def test_a_bad_sample_is_refused_and_changes_nothing(time, values, cause):
    monitor = Monitor(["a", "b"])
    with pytest.raises(InputError, match=cause):
        monitor.update(time, values)
    assert monitor.samples == 0


def test_a_tick_that_is_far_too_short_is_refused():
    monitor = Monitor(["a", "b"])
    with pytest.raises(InputError, match="tick=60"):
        for minute in range(20):
            monitor.update(60 * minute, [1, 2])


@pytest.mark.parametrize("tick", [1, 300, 3600, 86400])
def test_learning_ends_within_the_time_that_it_names(tick):
    monitor, rng = Monitor(["a", "b"], tick), np.random.default_rng(0)
    promised, walk = monitor.time_left, np.zeros(2)
    while monitor.phase == "learning":
        walk = walk * (tick > 1) + rng.normal(size=2)
        monitor.update(monitor.samples * tick, walk)
    assert monitor.time_left == 0
    assert monitor.samples * tick == promised if tick > 1 else monitor.samples * tick < promised


def test_the_library_needs_no_pandas():
    script = "import sys; from edgewatch import *; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "edgewatch.frames" in loaded and not loaded & {"pandas", "paho", "typer"}
