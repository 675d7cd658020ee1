"""The monitor on a pandas DataFrame. pandas is imported only once a caller has given one."""

from __future__ import annotations

import sys
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from edgewatch.detect.arrays import Floats
from edgewatch.detect.monitor import Monitor
from edgewatch.errors import InputError
from edgewatch.events import Event
from edgewatch.ingest.tick import table_period
from edgewatch.samples import aligned, seconds

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = ["id", "onset", "raised", "ended", "sensor", "kind", "size", "sensors", "summary"]


class Findings(NamedTuple):
    incidents: DataFrame  # one a row, by id
    scores: DataFrame  # labelled like the input; 1 raises an alert
    expected: DataFrame  # the same
    monitor: Monitor  # as it stands after the last row


def find_incidents(
    frame: DataFrame,
    *,
    time: str | None = None,
    learn_samples: int | None = None,
    false_alerts_per_month: float = 1.0,
    monitor: Monitor | None = None,
) -> Findings:
    """Learn from the start of a frame that has a column a sensor, and check the rest.

    The times are in the column `time`, or else in the only column of datetimes, or else in the index. Rows
    may be in any order. A `monitor` that is given goes on from where it stands, with its own settings.
    """
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(frame, pandas.DataFrame)):
        raise InputError(f"a {type(frame).__name__} is not a pandas DataFrame; use Monitor for other data")
    stamps, frame = _split(frame, time)
    times, names = np.array([seconds(stamp) for stamp in stamps]), [str(name) for name in frame.columns]
    values, order = _numbers(frame), np.argsort(times, kind="stable")
    if len(set(names)) < len(names) or not names:
        raise InputError("the frame needs a column for each sensor, and each its own name")
    if monitor is None:
        monitor = Monitor(names, _tick(times[order]), learn_samples, false_alerts_per_month)
        monitor.set_contexts(dict(zip(names, map(pandas.api.types.is_bool_dtype, frame.dtypes), strict=True)))
    source = aligned({name: k for k, name in enumerate(names)}, monitor.names, -1).astype(np.intp)
    index = {name: k for k, name in enumerate(monitor.names)}
    places, padded = np.array([index[name] for name in names]), np.full(len(names) + 1, np.nan)

    scores, expected = np.full((2, *values.shape), np.nan)
    met: dict[str, tuple[Event, float]] = {event.id: (event, np.nan) for event in monitor.incidents}
    for row in order.tolist():
        padded[:-1] = values[row]
        for event in monitor.update(times[row], padded[source]):
            met[event.id] = (event, np.nan) if event.open else (met[event.id][0], event.time)
        if monitor.phase == "watching":
            scores[row], expected[row] = monitor.scores()[places], monitor.expected()[places]
    if monitor.phase == "learning":
        warnings.warn(
            f"learning reached {int(100 * monitor.progress)}%, so no row was checked; give more rows, or set"
            " learn_samples to the number of healthy rows at the start",
            stacklevel=2,
        )
    return Findings(
        _incidents(pandas, list(met.values()), stamps),
        pandas.DataFrame(scores, frame.index, frame.columns),
        pandas.DataFrame(expected, frame.index, frame.columns),
        monitor,
    )


def _split(frame: DataFrame, time: str | None) -> tuple[Any, DataFrame]:
    """The times, and the frame without them."""
    dated = [name for name, kind in frame.dtypes.items() if kind.kind == "M"]
    if time is None and len(dated) == 1 and frame.index.dtype.kind != "M":
        [time] = dated
    if time is None:
        return frame.index, frame
    if list(frame.columns).count(time) != 1:
        raise InputError(f"the frame has no single column {time!r:.80}; give `time` the name of one")
    return frame[time], frame.drop(columns=time)


def _numbers(frame: DataFrame) -> Floats:
    for name, kind in frame.dtypes.items():
        if kind.kind not in "biuf":
            raise InputError(f"column {name!r:.80} holds {kind}, not numbers; convert it or drop it")
    return np.asarray(frame.to_numpy(float, na_value=np.nan))


def _tick(times: Floats) -> float:
    if not (tick := table_period(times.tolist())):
        raise InputError("the rows are too few or have no steady pace; resample the frame first")
    return tick


def _incidents(pandas: Any, met: list[tuple[Event, float]], stamps: Any) -> DataFrame:
    """Each has its last diagnosis. Its times are of the same kind as the frame's."""
    rows = [
        (
            e.id,
            e.onset,
            e.raised,
            ended,
            first.name,
            first.kind,
            e.size,
            [s.name for s in e.sensors],
            e.summary,
        )
        for e, ended in met
        for first in e.sensors[:1]
    ]
    table = pandas.DataFrame(rows, columns=COLUMNS).set_index("id")
    for column in COLUMNS[1:4] if stamps.dtype.kind == "M" else ():
        moments = pandas.to_datetime(table[column].astype(float), unit="s", utc=True).dt.round("us")
        table[column] = moments.dt.tz_convert(getattr(stamps.dtype, "tz", None))
    return table
