"""`edgewatch history` and `edgewatch test-alert`."""

from collections.abc import Iterator
from typing import Annotated, Any

import orjson
from typer import Option

from edgewatch.cli.remote import Ask, remote_command
from edgewatch.cli.terminal import printable, tell
from edgewatch.errors import EdgewatchError


def history(
    ask: Ask,
    json: bool,
    actions: Annotated[bool, Option("--actions", help="Only the requests that were carried out.")] = False,
) -> None:
    """Show past incidents and requests.

    With --json it prints the incidents, or with --actions the requests.

    \b
    Example:
      edgewatch history
    """
    entries = (part := ask("history", {}))["entries"]
    while part["before"] is not None:
        entries += (part := ask("history", {"before": part["before"]}))["entries"]
    if json or actions:
        entries = [entry for entry in entries if ("command" in entry) == actions]
    for entry in reversed(entries):
        print(*[orjson.dumps(entry).decode()] if json else map(printable, _describe(entry)), sep="\n")
    if not entries:
        tell("No request yet" if actions else "No incident yet")


def _describe(entry: dict[str, Any]) -> Iterator[str]:
    if "command" in entry:
        yield f"{_second(entry['time'])}  {entry['summary']}"
        return
    state = entry["state"] if entry["ended"] else "still open"
    yield f"{_second(entry['raised'])}  {entry['type'].capitalize()} {entry['id']}, {state}"
    for place, step in enumerate(entry["steps"]):
        if place == 1 and entry["steps_left_out"]:
            yield f"  ({entry['steps_left_out']:,} more, not kept)"
        yield f"  {_second(step['time'])}  {step['state']:8}  {step['summary']}"


def _second(time: str) -> str:
    return f"{time[:19]}Z"


def test_alert(ask: Ask, json: bool) -> None:
    """Send a test message to each notification URL.

    \b
    Example:
      edgewatch test-alert
    """
    routes = ask("test-alert", {})["routes"]
    for route in routes:
        words = f"{route['route'].capitalize()}: {route['error'] or 'sent'}"
        print(orjson.dumps(route).decode() if json else printable(words))
    if failed := sum(bool(route["error"]) for route in routes):
        raise EdgewatchError(f"test-alert: {failed} of {len(routes)} failed; check the URL and the network")


COMMANDS = [remote_command(command, command) for command in (history, test_alert)]
