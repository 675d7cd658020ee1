"""The commands that talk to a running agent."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

import orjson
from typer import Argument

from edgewatch.cli.remote import Ask, remote_command
from edgewatch.cli.terminal import printable
from edgewatch.errors import InputError
from edgewatch.events import duration as spoken

Request = dict[str, Any]
Incident = Annotated[str | None, Argument(help="An id from `edgewatch status`. Default: all open incidents.")]
Pattern = Annotated[str, Argument(help="A sensor's name, as the page shows it; * is any text.")]

COMMANDS: list[Callable[..., None]] = []
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
DETAILED = "incidents", "paused", "muted", "save"  # reasons of the verdict that have lines of their own


def _command(done: str) -> Callable[[Callable[..., Request]], None]:
    """Make a command of a function that gives a request. `done` confirms it."""

    def register(request: Callable[..., Request]) -> None:
        def run(ask: Ask, json: bool, **given: Any) -> None:
            arguments = {key: value for key, value in request(**given).items() if value is not None}
            answer = ask(request.__name__, arguments)
            lines = [orjson.dumps(answer).decode()] if json else map(printable, [done, *_describe(answer)])
            print(*filter(None, lines), sep="\n")

        COMMANDS.append(remote_command(request, run))

    return register


def _describe(status: dict[str, Any]) -> list[str]:
    """The agent's status, for people."""
    lines = [
        f"{status['name']} is {status['phase']}: {status['sensors']:,} sensors, {status['samples']:,} samples"
    ]
    verdict = status.get("verdict", {"reasons": ()})  # an agent of 0.1.0 has none
    lines += [f"  {reason['text']}" for reason in verdict["reasons"] if reason["code"] not in DETAILED]
    if status["paused_until"]:
        lines.append(f"  Paused until {status['paused_until']}")
    for group in status["groups"]:
        label = f"Group {group['name']}: " if group["name"] else ""
        if group["progress"] < 1:
            left = f", with {spoken(seconds)} left at most" if (seconds := group.get("seconds_left")) else ""
            lines.append(f"  {label}Learning is {int(100 * group['progress'])}% done{left}")
        elif group["expected_false_alerts"] is not None:
            lines.append(
                f"  {label}Expects {group['expected_false_alerts']:,.1f} false alerts in the next 30 days"
            )
    troubles = {f"not used ({cause})": count for cause, count in status["refused"].items()} | {
        "shed under overload": status["shed"],
        "events not yet delivered": status["outbox"] if status["outbox"] > 1 else 0,  # one may be under way
        "events lost from a full outbox": status["outbox_dropped"],
    }
    lines += [f"  {cause[0].upper()}{cause[1:]}: {count:,}" for cause, count in troubles.items() if count]
    lines += [f"  {notice}" for notice in status.get("notices", ())]
    for mute in status.get("mutes", ()):
        sensors, end = f"{mute['sensors']:,} sensor{'s' * (mute['sensors'] != 1)}", mute["until"] or "unmuted"
        lines.append(f"  Muted, so not watched: {mute['pattern']} ({sensors}) until {end}")
    if status["save_error"]:
        lines.append(f"  Warning: {status['save_error']}")
    for incident in status["incidents"]:
        age = datetime.fromisoformat(status["time"]) - datetime.fromisoformat(incident["onset"])
        facts = [f"Began about {spoken(age.total_seconds())} ago"] * (age.total_seconds() >= 0)
        if incident.get("size") is not None:
            facts.append(f"size {incident['size']:.1f} standard deviations")
        lines.append(f"{incident['id']}{' (acknowledged)' * incident['acknowledged']}: {incident['summary']}")
        lines += [f"  {'; '.join(facts)}"] * bool(facts)
    if not status["incidents"]:
        scope = (
            f"; {verdict['watched']:,} of {status['sensors']:,} sensors are watched"
            if verdict["reasons"]
            else ""
        )
        lines.append(f"No open incident{scope}")
    return lines


def _seconds(command: str, duration: str) -> float:
    if not (match := re.fullmatch(r"(\d+\.?\d*) ?([smhd])", duration)):
        raise InputError(f"{command}: {duration!r} is not a duration; write it like 30s, 90m, 2h or 1d")
    return float(match[1]) * SECONDS[match[2]]


@_command("")
def status() -> Request:
    """Show a running agent's phase and open incidents.

    \b
    Example:
      edgewatch status --name gateway1
    """
    return {}


@_command("Acknowledged.")
def ack(incident: Incident = None) -> Request:
    """Mark an incident as seen. It stays open until it clears.

    \b
    Example:
      edgewatch ack 20270102T101500-3
    """
    return {"id": incident}


@_command("Accepted as the new normal. To take it back: edgewatch undo")
def accept(incident: Incident = None) -> Request:
    """Accept a change as the new normal, which ends its incident.

    \b
    Example:
      edgewatch accept 20270102T101500-3
    """
    return {"id": incident}


@_command("Dismissed as harmless. To take it back: edgewatch undo")
def dismiss(incident: Annotated[str, Argument(help="An id from an alert or `edgewatch status`.")]) -> Request:
    """Say that an alert was wrong. It may have cleared. The same behaviour then raises no other.

    \b
    Example:
      edgewatch dismiss 20270102T101500-3
    """
    return {"id": incident}


@_command("Muted. To end it: edgewatch unmute")
def mute(
    pattern: Pattern,
    duration: Annotated[
        str | None, Argument(help="A number and s, m, h or d. Default: until unmuted.")
    ] = None,
) -> Request:
    """Raise no alert for some sensors. They still explain the others.

    \b
    Example:
      edgewatch mute 'plant/pump2/*' 3d
    """
    return {"pattern": pattern, "seconds": None if duration is None else _seconds("mute", duration)}


@_command("Unmuted.")
def unmute(
    pattern: Annotated[str | None, Argument(help="As given to mute. Default: all.")] = None,
) -> Request:
    """End a mute. An incident that it withheld, and that is still open, is raised.

    \b
    Example:
      edgewatch unmute 'plant/pump2/*'
    """
    return {"pattern": pattern}


@_command("Undone.")
def undo() -> Request:
    """Take back the last request, and those just before it.

    This works for accept, dismiss, mute, unmute, relearn, forget and learn.

    \b
    Example:
      edgewatch undo
    """
    return {}


@_command("Paused. To end it early: edgewatch resume")
def pause(duration: Annotated[str, Argument(help="A number and s, m, h or d.")] = "1h") -> Request:
    """Neither alert nor learn for a while, as during maintenance.

    \b
    Example:
      edgewatch pause 90m
    """
    return {"seconds": _seconds("pause", duration)}


@_command("Resumed.")
def resume() -> Request:
    """End a pause early.

    \b
    Example:
      edgewatch resume
    """
    return {}


@_command("Learning anew. To get the old model back: edgewatch undo")
def relearn(group: Annotated[str | None, Argument(help="Default: all groups.")] = None) -> Request:
    """Learn what is normal from the start. Use it after a rebuild of the plant.

    \b
    Example:
      edgewatch relearn
    """
    return {"group": group}


@_command("Forgotten. To take it back: edgewatch undo")
def forget(pattern: Pattern) -> Request:
    """Drop sensors that are gone or were replaced. One that reports again is learned anew.

    \b
    Example:
      edgewatch forget 'plant/old_pump/*'
    """
    return {"sensor": pattern}  # the key that every release understands
