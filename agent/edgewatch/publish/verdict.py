"""The one verdict that the page, the report, `status` and the metrics show.

It is `ok` only when there is no reason against that. To add a reason, yield it below, or put it in
`Health.failures` if it is a failure of the daemon.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from edgewatch.events import duration
from edgewatch.snapshot import Health, SensorView, Snapshot

Level = Literal["ok", "learning", "warning", "alert", "failure"]  # from best to worst
LEVELS: tuple[Level, ...] = get_args(Level)


@dataclass(frozen=True)
class Reason:
    """Why not all is well. `code` is a metric's label, so it comes from a small, fixed set."""

    code: str
    level: Level
    text: str


@dataclass(frozen=True)
class Verdict:
    level: Level
    headline: str
    watched: int  # sensors whose change would raise an alert
    reasons: tuple[Reason, ...]  # the worst first

    @classmethod
    def of(cls, reasons: Iterable[Reason], watched: int, all_well: str) -> Verdict:
        ranked = tuple(sorted(reasons, key=lambda reason: -LEVELS.index(reason.level)))
        level, headline = (ranked[0].level, ranked[0].text) if ranked else ("ok", all_well)
        return cls(level, headline, watched, ranked)


def judge(snapshot: Snapshot, health: Health) -> Verdict:
    """The verdict on a running agent."""
    states: Counter[str] = Counter(sensor.state for sensor in snapshot.sensors)
    stopped = snapshot.phase == "paused" or not health.connected
    watched = 0 if stopped else states["watching"] + states["suspect"]
    reasons = [*_daemon(health), *_incidents(snapshot), *_progress(snapshot, states), *_over_limit(snapshot)]
    if not watched and not reasons:
        reasons.append(Reason("nothing_watched", "warning", "No sensor is watched"))
    return Verdict.of(reasons, watched, "No open incident")


def judge_replay(snapshot: Snapshot, found: Sequence[str], checked: Mapping[str, int]) -> Verdict:
    """The verdict on a replay that `found` incidents of these types, and `checked` samples of each group."""
    reasons = [*_findings(found), *_unchecked(snapshot, checked), *_over_limit(snapshot)]
    watched = sum(
        s.state in ("watching", "suspect") and checked.get(s.group, 0) > 0 for s in snapshot.sensors
    )
    if not watched and not reasons:
        reasons.append(Reason("nothing_watched", "warning", "No sensor was checked"))
    return Verdict.of(reasons, watched, f"No incident found in the {count(watched, 'sensor')} checked")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _over_limit(snapshot: Snapshot) -> Iterator[Reason]:
    """Sensors that nobody chose to leave out, and that are in no model."""
    if any(sensor.state == "set aside" and "max_sensors" in sensor.reason for sensor in snapshot.sensors):
        yield Reason("full", "warning", "Some sensors are not watched, since max_sensors is reached")


def _daemon(health: Health) -> Iterator[Reason]:
    if not health.connected:
        yield Reason("broker", "failure", "Not connected to the broker, so nothing is watched")
    for code, text in health.failures.items():
        yield Reason(code, "failure", text)
    if health.save_error:
        yield Reason("save", "warning", f"What was learned cannot be saved: {health.save_error}")
    for code, text in health.warnings.items():
        yield Reason(code, "warning", text)


def _incidents(snapshot: Snapshot) -> Iterator[Reason]:
    if snapshot.incidents:
        text = count(len(snapshot.incidents), "open incident")
        if all(incident.id in snapshot.acknowledged for incident in snapshot.incidents):
            yield Reason("incidents", "warning", f"{text}, acknowledged")
        else:
            yield Reason("incidents", "alert", text)


def _progress(snapshot: Snapshot, states: Counter[str]) -> Iterator[Reason]:
    """What keeps sensors from being watched for now."""
    if snapshot.paused_until is not None:
        yield Reason(
            "paused", "warning", f"Paused for another {duration(snapshot.paused_until - snapshot.time)}"
        )
    if snapshot.dormant and not snapshot.groups:
        yield Reason(
            "dormant", "warning", "Watching nothing: the settings leave every learned sensor dormant"
        )
    elif not snapshot.sensors:
        yield Reason("learning", "learning", "Waiting for the first readings")
    elif snapshot.phase == "learning" or snapshot.progress < 1:
        yield Reason("learning", "learning", f"Learning what is normal: {int(100 * snapshot.progress)}%")
    elif states["learning"]:
        yield Reason("unlearned", "learning", f"{_sensors_are(states['learning'])} still being learned")
    if states["muted"]:
        yield Reason("muted", "warning", f"{_sensors_are(states['muted'])} muted")
    yield from _silent(snapshot)


def _findings(found: Sequence[str]) -> Iterator[Reason]:
    if numbers := [count(found.count(kind), kind) for kind in ("change", "silence") if kind in found]:
        yield Reason(
            "incidents", "alert" if "change" in found else "warning", f"Found {' and '.join(numbers)}"
        )


def _unchecked(snapshot: Snapshot, checked: Mapping[str, int]) -> Iterator[Reason]:
    if not snapshot.samples:
        yield Reason("nothing_watched", "warning", "No sensor reported often enough to be sampled")
    elif not any(checked.values()):
        yield Reason("learning", "warning", "Nothing was checked for changes")
        advice = f"Learning took every sample, and reached {int(100 * snapshot.progress)}%"
        yield Reason("learning", "learning", f"{advice}. Replay a longer recording, or set --learn-samples")
    else:
        for name in (group.name for group in snapshot.groups if not checked.get(group.name)):
            subject = f"Group {name}" if name else "The default group"
            yield Reason(
                "learning", "warning", f"{subject} was not checked, since learning took every sample"
            )
        unjudged = (s for s in snapshot.sensors if s.state == "learning" or _is_constant(s))
        if new := sum(checked.get(s.group, 0) > 0 for s in unjudged):
            yield Reason(
                "unlearned",
                "warning",
                f"{count(new, 'sensor')} could not be checked: too few or unchanging readings",
            )
    yield from _silent(snapshot)


def _is_constant(sensor: SensorView) -> bool:
    return sensor.state == "context" and sensor.kind not in ("state", "setpoint")


def _silent(snapshot: Snapshot) -> Iterator[Reason]:
    """Silent sensors that no open incident tells of."""
    reported = {suspect.name for e in snapshot.incidents if e.type == "silence" for suspect in e.sensors}
    if silent := sum(s.state == "silent" and s.name not in reported for s in snapshot.sensors):
        yield Reason("silent", "warning", f"{_sensors_are(silent)} silent, and so not watched")


def _sensors_are(number: int) -> str:
    return f"{count(number, 'sensor')} {'is' if number == 1 else 'are'}"
