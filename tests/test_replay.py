"""Recordings through the pipeline."""

import numpy as np
import pytest

from edgewatch.demo.plant import Plant
from edgewatch.errors import InputError
from edgewatch.ingest.recordings import open_recording
from edgewatch.pipeline import Pipeline
from edgewatch.replay import replay
from edgewatch.settings import GroupSettings, Settings
from tests.support.streams import START


@pytest.fixture
def play(tmp_path):
    """Replays rows as a table, and gives its events and its samples as (time, group, phase, values)."""

    def play(times, rows, names="abc", **settings):
        lines = [",".join(["time", *names])]
        lines += [
            ",".join(map(str, [START + t, *row])).replace("nan", "")
            for t, row in zip(times, rows, strict=True)
        ]
        (path := tmp_path / "table.csv").write_text("\n".join(lines) + "\n")
        samples = []

        def keep(time, monitor, values):
            samples.append((time - START, monitor.group, monitor.phase, values.tolist()))

        with open_recording(path) as table:
            return list(replay(table, Pipeline(Settings(**settings)), keep)), samples

    return play


def noise(rows):
    return np.random.default_rng(0).normal(size=(rows, 3))


@pytest.mark.parametrize("tick", [None, 60])
def test_a_regular_table_gives_one_sample_a_row_at_the_rows_own_time(play, tick):
    times = np.delete(
        60 * np.arange(103) + np.random.default_rng(0).integers(-5, 6, 103), [4, 50, 51]
    ).tolist()
    rows = noise(100)
    rows[[1, 30, 31], [0, 1, 1]] = np.nan
    events, samples = play(times, rows, learn_samples=80, tick=tick)
    assert [time for time, *_ in samples] == times
    np.testing.assert_array_equal([values for *_, values in samples], rows)
    assert [phase for _, _, phase, _ in samples].index("watching") == 79
    assert not [event for event in events if event.type == "silence"]


@pytest.mark.parametrize("absent", [True, False])
def test_empty_rows_and_absent_rows_are_the_same_outage(play, absent):
    rows = noise(100)
    rows[40:70] = np.nan
    kept = [k for k in range(100) if not (absent and 40 <= k < 70)]
    events, samples = play(60 * np.array(kept), rows[kept])
    assert [(e.type, e.state, (e.time - START) / 60) for e in events] == [
        ("silence", "raised", pytest.approx(47)),
        ("silence", "cleared", 78),
    ]
    assert len(samples) == 70


def test_a_slow_column_is_held_and_a_dead_one_is_silent(play):
    rows = noise(200)
    rows[np.arange(200) % 5 > 0, 1] = rows[150:, 2] = np.nan
    events, samples = play(60 * np.arange(200), rows)
    assert samples[103][3][1] == rows[100, 1]
    assert [(e.state, e.sensors[0].name) for e in events] == [("raised", "c")]


def test_an_hour_that_repeats_is_no_outage(play):
    times = [*range(0, 30000, 600), *range(26400, 50000, 600)]
    events, samples = play(times, noise(len(times)))
    assert (events, [time for time, *_ in samples]) == ([], times)


def test_a_group_with_a_tick_of_its_own_is_sampled_at_that(play):
    _, samples = play(range(300), noise(300), groups={"slow": GroupSettings(("c",), tick=10)}, exclude=("a",))
    assert sum(group == "" for _, group, *_ in samples) == 300
    assert sum(group == "slow" for _, group, *_ in samples) in (28, 29, 30)
    assert {len(values) for *_, values in samples} == {1}


def test_a_table_with_a_row_for_each_reading_is_sampled_like_messages(play):
    rows = np.where(np.arange(300)[:, None] % 3 == np.arange(3), noise(300), np.nan)
    _, samples = play([60 * (k // 3) + k % 3 for k in range(300)], rows)
    assert 85 < len(samples) <= 100
    assert samples[-1][3] == np.diag(rows[-6:-3]).tolist()


def test_a_table_that_is_too_wide_is_refused(play):
    with pytest.raises(InputError, match="max_sensors"):
        play(range(5), noise(5), max_sensors=2)


def test_no_event_depends_on_a_later_row(play):
    plant = Plant(1)
    rows = [plant.step() for _ in range(700)]
    plant.fail()
    rows += [plant.step() for _ in range(300)]
    events, _ = play(range(1000), rows, plant.names, learn_samples=600)
    assert events[0].time > START + 700
    cut = round(events[0].time - START) + 1
    assert play(range(cut), rows[:cut], plant.names, learn_samples=600)[0] == events[:1]
    assert play(range(cut - 1), rows[: cut - 1], plant.names, learn_samples=600)[0] == []
