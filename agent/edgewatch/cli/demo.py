"""`edgewatch demo`."""

import logging
import signal
import textwrap
from contextlib import suppress
from typing import Annotated, Any

import orjson
from typer import Option

from edgewatch.cli import options
from edgewatch.cli.terminal import printable, tell

INDENT = " " * 9  # the widest state, and a space


def demo(
    once: Annotated[
        bool, Option("--once", help="Exit when the fault is named; with 1 if it is not.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Watch a simulated plant break. It runs a built-in broker and the real daemon.

    \b
    Example:
      edgewatch demo --once
    """
    from edgewatch.demo.rig import open_rig
    from edgewatch.demo.story import Story

    logging.getLogger("edgewatch").setLevel(logging.ERROR)  # the daemon's log would repeat each event
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too removes the state directory
    with open_rig() as rig:
        story = Story(rig, tell, _print_json if json else _print_words)
        story.first_fault()
        if not once:
            with suppress(KeyboardInterrupt):
                story.go_on()


def _print_json(event: dict[str, Any]) -> None:
    print(orjson.dumps(event).decode(), flush=True)


def _print_words(event: dict[str, Any]) -> None:
    lines = textwrap.wrap(
        f"{event['state'].upper():{len(INDENT)}}{event['summary']}", 100, subsequent_indent=INDENT
    )
    if event["state"] in ("raised", "updated"):
        lines += [
            INDENT + "{change}: {a} with {b}, {before:.2f} to {after:.2f}".format_map(e)
            for e in event["edges"]
        ]
    print(*map(printable, lines), sep="\n", flush=True)
