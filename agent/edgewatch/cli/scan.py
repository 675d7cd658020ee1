"""`edgewatch scan`."""

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer

from edgewatch.cli import options
from edgewatch.cli.terminal import Progress, check_output, printable, tell
from edgewatch.errors import EdgewatchError, InputError
from edgewatch.events import duration
from edgewatch.ingest.message import Message
from edgewatch.settings import Settings, installed, load_settings

if TYPE_CHECKING:
    from edgewatch.ingest.census import Census
    from edgewatch.ingest.recordings import Recording

SUSPECT_RISES = 8  # of an `id` in a row; a ten-second scan of one message a second has them


def scan(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Recordings; - is standard input. Default: the broker."),
    ] = None,
    config: options.Config = None,
    broker: options.Broker = None,
    topics: options.Topics = None,
    seconds: Annotated[
        float,
        typer.Option(
            "--seconds", "--duration", metavar="N", min=0, help="How long to listen; Ctrl-C ends it sooner."
        ),
    ] = 10,
    include: options.Include = None,
    exclude: options.Exclude = None,
    everything: Annotated[bool, typer.Option("--all", help="Also list what is set aside, and why.")] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the messages to a capture.")
    ] = None,
    username: options.Username = None,
    password_file: options.PasswordFile = None,
    ca_file: options.CaFile = None,
    cert_file: options.CertFile = None,
    key_file: options.KeyFile = None,
    day_first: options.DayFirst = None,
    comma: options.Comma = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = None,
    by_file: options.ByFile = False,
    json: options.Json = False,
) -> None:
    """List the sensors that would be watched.

    \b
    Examples:
      edgewatch scan --broker mqtt://localhost:1883 --seconds 60 --record capture.jsonl
      edgewatch scan capture.jsonl --all
    """
    from edgewatch.ingest.census import Census
    from edgewatch.ingest.recordings import capture_line, open_recording

    if files and files[0].startswith(("mqtt://", "mqtts://", "ws://", "wss://")):
        raise InputError("a broker is not a file; put --broker before its address")
    settings = load_settings(
        config if files else config or installed(broker),
        broker=broker,
        topics=topics,
        include=include,
        exclude=exclude,
        username=username,
        password_file=password_file,
        ca_file=ca_file,
        cert_file=cert_file,
        key_file=key_file,
    )
    census = Census(settings, everything)
    if record:
        _check_capture(record, files or [])
    with ExitStack() as stack:
        if files:
            opened = open_recording(
                *files,
                empty_ok=True,
                day_first=day_first,
                comma=comma,
                timezone=timezone,
                encoding=encoding,
                by_file=by_file,
            )
            arrivals = _read(stack, stack.enter_context(opened), census)
        else:
            arrivals = listen(stack, settings, seconds)
        capture = stack.enter_context(record.open("ab", buffering=0)) if record else None
        for message in arrivals:
            census.receive(message)
            if capture:
                capture.write(capture_line(message))
    _drop_numbered(census)
    _show(census, json)
    _tell_rising(census)
    if not files and not census.messages:
        tell(
            f"No message came on {', '.join(settings.topics)}. Listen longer with --seconds, and check the"
            " broker's access rules. A filter takes the topics beneath it only with /# at its end."
        )


def _check_capture(record: Path, files: list[str]) -> None:
    check_output("--record", record, files)
    if record.is_file():
        with record.open("rb") as old:
            if not b'{"tst"'.startswith(old.read(6)):
                raise InputError(f"--record {record} exists and is not a capture; choose another name")


def listen(stack: ExitStack, settings: Settings, seconds: float) -> Iterator[Message]:
    from edgewatch.service.broker import Connection

    connection = stack.enter_context(Connection(settings, settings.topics))
    if refused := connection.refused(settings.topics):
        raise EdgewatchError(
            f"broker {connection.access}: it refuses to subscribe to {refused[0]!r}; "
            "give filters that it allows with --topic"
        )
    tell(f"Listening to {settings.broker} for {seconds:g} s; Ctrl-C ends it sooner.")
    stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
    stack.enter_context(suppress(KeyboardInterrupt))
    start = time.monotonic()
    stack.enter_context(Progress(lambda: min(1.0, (time.monotonic() - start) / max(seconds, 0.001))))
    turns = iter(lambda: time.monotonic() - start < seconds, False)
    return (message for _ in turns for message in connection.poll(0.1))


def _read(stack: ExitStack, recording: "Recording", census: "Census") -> Iterator[Message]:
    """A capture's messages. A table has none, so its readings go straight to the census."""
    from edgewatch.ingest.recordings import Capture

    stack.enter_context(Progress(recording.progress))
    if isinstance(recording, Capture):
        return (message for message in recording if census.settings.subscribes(message.topic))
    for moment, reading in recording.readings():
        census.count(moment, reading)
    return iter(())


def _drop_numbered(census: "Census") -> None:
    """Until an `id` is known to number the messages, each gives new names. Those are never watched."""
    numbering, tallies = census.reader.numbering, census.tallies
    if numbering.counting or numbering.presumed:
        for name in [name for name in tallies if numbering.is_superseded(name, tallies)]:
            del tallies[name]
            census.aside[name] = "named by a message's number"


def _tell_rising(census: "Census") -> None:
    from edgewatch.ingest.payloads.numbering import RISES, SECONDS

    runs, presumed = census.reader.numbering.runs, census.reader.numbering.is_presumed
    if rising := [
        place for place, (_, rises, _) in runs.items() if rises >= SUSPECT_RISES and not presumed(place)
    ]:
        tell(
            f"On {printable(rising[0])} the `id` keeps rising, and is listed as a device each time."
            f" If it numbers the messages, it leaves the names after {RISES} of them and {duration(SECONDS)}."
        )


def _show(census: "Census", json: bool) -> None:
    from edgewatch.ingest.tick import interval

    settings = census.settings
    sensors: list[dict[str, Any]] = [
        {
            "name": settings.rename.get(source, source),
            "count": tally.count,
            "last": tally.last,
            "min": tally.least,
            "max": tally.most,
            "kind": census.kind(tally),
            "interval": gap and round(gap, 3),
            "group": tally.sensor.group,
        }
        for source, tally in census.tallies.items()
        for gap in [interval(tally.sensor.times)]
    ]
    sensors.sort(key=lambda sensor: sensor["name"])
    aside = (
        sorted(item for item in census.aside.items() if item[0] not in census.tallies)
        if census.explain
        else []
    )
    if json:
        for row in sensors + [{"name": name, "set_aside": reason} for name, reason in aside]:
            print(orjson.dumps(row).decode())
    else:
        _table(
            ("SENSOR", "KIND", "READINGS", "EVERY", "LAST", "MIN", "MAX", "GROUP"),
            [_cells(s) for s in sensors],
        )
        _table(("SET ASIDE", "WHY"), aside)
    for warning in settings.idle_patterns([*census.tallies, *census.aside]):
        tell(f"edgewatch: {warning}")
    hint = "" if census.explain else " Add --all to see what is set aside."
    tell(f"Sensors: {len(sensors):,}.{hint}")
    if len(sensors) > settings.max_sensors:
        tell(f"Only {settings.max_sensors:,} would be watched; exclude some, or raise max_sensors.")
    if census.unlisted:
        tell(f"The list is full, and {census.unlisted:,} further readings are left out; use --include.")


def _cells(sensor: dict[str, Any]) -> tuple[str, ...]:
    gap = sensor["interval"]
    every = "-" if gap is None else f"{gap:.3g} s" if gap < 120 else duration(gap)
    numbers = (f"{sensor[key]:.7g}" for key in ("last", "min", "max"))
    return sensor["name"], sensor["kind"], f"{sensor['count']:,}", every, *numbers, sensor["group"]


def _table(header: tuple[str, ...], rows: list[Any]) -> None:
    """Print aligned columns, without those that are empty."""
    columns = [
        [printable(cell) for cell in column] for column in zip(header, *rows, strict=True) if any(column[1:])
    ]
    widths = [min(max(map(len, column)), 80) for column in columns]
    for row in zip(*columns, strict=True):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if rows:
        print()
