"""The operator's requests: what each may hold, and what it does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import orjson

from edgewatch.errors import EdgewatchError, InputError
from edgewatch.events import Event
from edgewatch.publish.actions import Action
from edgewatch.service.persistence import Persistence
from edgewatch.service.wire import MAX_REQUEST
from edgewatch.settings import suggest

USUAL_PAUSE, LONGEST_PAUSE = 3600, 30 * 86400  # seconds; a pause that is forgotten must end by itself
LONGEST_MUTE = 366 * 86400  # seconds, of one that has a duration

READ_ONLY = "status", "history"
ARGUMENTS: dict[str, dict[str, type]] = {
    "status": {},
    "history": {"before": float},
    "test-alert": {},
    "ack": {"id": str},
    "accept": {"id": str},
    "dismiss": {"id": str},
    "mute": {"pattern": str, "seconds": float},
    "unmute": {"pattern": str},
    "undo": {},
    "pause": {"seconds": float},
    "resume": {},
    "relearn": {"group": str},
    "forget": {"pattern": str, "sensor": str},
}


def respond(command: str, payload: bytes, obey: Callable[[str, dict[str, Any]], object]) -> dict[str, Any]:
    """The response to a request, which goes to `obey` only if it is well formed."""
    echo = {}
    try:
        arguments = _parse(payload)
        if "transaction" in arguments:
            echo["transaction"] = arguments.pop("transaction")
        _check(command, arguments)
        return {"status": "ok", "data": obey(command, arguments), **echo}
    except EdgewatchError as error:
        return {"status": "error", "error": str(error), **echo}


def carry_out(command: str, arguments: dict[str, Any], state: Persistence, now: float) -> list[Event]:
    """Change the pipeline. A request that it is going to refuse must not cost the last checkpoint."""
    if command == "undo":
        state.go_back()
        return []
    pipeline, target = state.pipeline, next(iter(arguments.values()), None)
    prepare = partial(state.undo.prepare, pipeline)
    match command:
        case "ack":
            return pipeline.ack(target)
        case "pause":
            if not 0 < (seconds := USUAL_PAUSE if target is None else target) <= LONGEST_PAUSE:
                raise InputError(f"a pause is longer than zero and at most {LONGEST_PAUSE // 86400} days")
            return pipeline.pause(now, seconds)
        case "resume":
            return pipeline.resume(now)
        case "accept":
            return pipeline.accept(now, target, prepare)
        case "dismiss":
            if target is None:
                raise InputError('say which incident, as in {"id": "20270102T101500-3"}')
            return pipeline.dismiss(now, target, prepare)
        case "mute":
            if "pattern" not in arguments:
                raise InputError('say which sensors, as in {"pattern": "plant/pump/*"}')
            if not 0 < arguments.get("seconds", LONGEST_MUTE) <= LONGEST_MUTE:
                raise InputError(
                    f"a mute is longer than zero and at most {LONGEST_MUTE // 86400} days, or has no duration"
                )
            return pipeline.mute(now, arguments["pattern"], arguments.get("seconds"), prepare)
        case "unmute":
            return pipeline.unmute(now, target, prepare)
        case "relearn":
            if any(target in (None, group.name) for group in pipeline.roster.all_groups):
                replaced = [group for group in pipeline.roster.learned if target in (None, group)]
                state.undo.prepare(pipeline, replaced)
            return pipeline.relearn(now, target)
        case _:
            if target is None or len(arguments) > 1:
                raise InputError('say which sensors, as in {"pattern": "plant/pump/*"}')
            return pipeline.forget(now, target, prepare)


def action(command: str, arguments: dict[str, Any], source: str, now: float) -> Action:
    """The record of a request that was carried out."""
    target = next((value for value in arguments.values() if isinstance(value, str)), None)
    seconds = arguments.get("seconds", USUAL_PAUSE if command == "pause" else None)
    return Action(now, command, source, target, seconds)


def _parse(payload: bytes) -> dict[str, Any]:
    if len(payload) > MAX_REQUEST:
        raise InputError(f"a request has at most {MAX_REQUEST} bytes")
    try:
        arguments = orjson.loads(payload.strip() or b"{}")
        orjson.dumps([arguments])  # it reads deeper nesting than it could echo
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        arguments = None
    if not isinstance(arguments, dict):
        raise InputError("a request is empty or a JSON object, such as {}")
    return arguments


def _check(command: str, arguments: dict[str, Any]) -> None:
    """A misspelt key is an error: left out, it would turn a request for one thing into one for all."""
    if command not in ARGUMENTS:
        advice = suggest(command[:80], ARGUMENTS, f"use {', '.join(ARGUMENTS)}")
        raise InputError(f"there is no command {command!r:.80}; {advice}")
    kinds = ARGUMENTS[command]
    for key, value in arguments.items():
        if key not in kinds:
            raise InputError(f"{key!r:.80} is not understood; use {' or '.join([*kinds, 'transaction'])}")
        if (float if type(value) is int else type(value)) is not kinds[key]:
            raise InputError(
                f"{key} must be {'text' if kinds[key] is str else 'a number'}, not {value!r:.80}"
            )
