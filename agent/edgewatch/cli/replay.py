"""`edgewatch replay`."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import orjson
import typer

from edgewatch.cli import options
from edgewatch.cli.terminal import Progress, check_output, printable, tell
from edgewatch.errors import InputError
from edgewatch.events import Event, iso
from edgewatch.settings import load_settings
from edgewatch.snapshot import Snapshot

if TYPE_CHECKING:
    from edgewatch.detect.monitor import Monitor
    from edgewatch.ingest.columns import Floats

REMARKS = 50  # warnings on the recording that a report repeats


class _Remarks(logging.StreamHandler):  # type: ignore[type-arg]
    """Prints the warnings on a recording, and keeps the first ones."""

    def __init__(self, kept: list[str]) -> None:
        super().__init__()
        self._kept = kept

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        if len(self._kept) < REMARKS:
            self._kept.append(record.getMessage())


def replay(
    files: options.Files,
    config: options.Config = None,
    topics: options.Topics = None,
    tick: options.Tick = None,
    learn_samples: options.LearnSamples = None,
    false_alerts_per_month: options.FalseAlerts = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    day_first: options.DayFirst = None,
    comma: options.Comma = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = None,
    by_file: options.ByFile = False,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Also draw what happened.")] = None,
    json: options.Json = False,
) -> None:
    """Show the alerts that a recording would have raised.

    \b
    Examples:
      edgewatch replay export.csv --exclude label --report export.html
      edgewatch replay capture.jsonl --json
    """
    from edgewatch import replay as core
    from edgewatch.ingest.recordings import Table, open_recording
    from edgewatch.pipeline import Pipeline
    from edgewatch.pipeline.notices import listed

    settings = load_settings(
        config,
        topics=topics,
        tick=tick,
        learn_samples=learn_samples,
        false_alerts_per_month=false_alerts_per_month,
        include=include,
        exclude=exclude,
    )
    pipeline, drawing, raised = Pipeline(settings), None, {"change": 0, "silence": 0}
    if report:
        from edgewatch.publish.report import Report

        _check_report(report, files)
        drawing = Report(listed(["standard input" if file == "-" else Path(file).name for file in files]))
    learned: dict[str, tuple[float, int]] = {}  # when each group began to watch, and after how many samples

    def on_sample(time: float, monitor: "Monitor", values: "Floats") -> None:
        if monitor.phase == "learning":
            learned.pop(monitor.group, None)
        elif monitor.group not in learned:
            learned[monitor.group] = time, monitor.samples
        if drawing:
            drawing.sample(time, monitor, values)

    with ExitStack() as stack:
        if drawing:
            log, remarks = logging.getLogger("edgewatch.ingest.recordings"), _Remarks(drawing.remarks)
            log.addHandler(remarks)
            stack.callback(log.removeHandler, remarks)
        recording = stack.enter_context(
            open_recording(
                *files,
                day_first=day_first,
                comma=comma,
                timezone=timezone,
                encoding=encoding,
                by_file=by_file,
            )
        )
        if isinstance(recording, Table):
            for warning in settings.idle_patterns(recording.names):
                tell(f"edgewatch: {warning}")
        bar = stack.enter_context(Progress(recording.progress))
        for event in core.replay(recording, pipeline, on_sample):
            bar.print(orjson.dumps(event.to_json()).decode() if json else printable(_line(event)))
            raised[event.type] += event.state == "raised"
            if drawing:
                drawing.event(event)
    snapshot = pipeline.snapshot(pipeline.now if pipeline.now == pipeline.now else 0.0)
    if report and drawing:
        report.write_bytes(drawing.render(snapshot))
    _summarise(snapshot, raised, learned)


def _check_report(report: Path, files: list[str]) -> None:
    check_output("--report", report, files)
    if report.is_file() and report.suffix.lower() not in (".html", ".htm"):
        with report.open("rb") as old:
            if not b"<!doctype html>".startswith(old.read(15)):
                raise InputError(
                    f"--report {report} exists and is not a report; choose a name like report.html"
                )


def _line(event: Event) -> str:
    return f"{iso(event.time)}  {event.type:7} {event.state:8} {event.summary}"


def _summarise(snapshot: Snapshot, raised: dict[str, int], learned: dict[str, tuple[float, int]]) -> None:
    """Says what was checked, since no alert may also mean that nothing was."""
    if not snapshot.samples:
        tell(
            "The recording is too short, or has no sensor to watch: none reported often enough to be sampled."
            " `edgewatch scan --all FILE` shows what was read."
        )
    for group in snapshot.groups if snapshot.samples else ():
        sensors = sum(s.group == group.name and s.state != "set aside" for s in snapshot.sensors)
        name = f"Group {group.name}: " if group.name else ""
        tell(f"{name}{group.samples:,} samples of {sensors:,} sensors, one every {group.tick:g} s.")
        if group.name in learned:
            time, count = learned[group.name]
            tell(
                f"The first {count:,}, up to {iso(time)}, were learned as normal."
                f" The other {group.samples - count:,} were checked."
            )
        else:
            tell(
                f"The recording is too short: learning reached {int(100 * group.progress)}%, so no sample was"
                " checked for changes. Use a longer one, or set --learn-samples to the number of healthy"
                " samples at its start."
            )
    if snapshot.refused:
        tell(
            "Not used: "
            + ", ".join(f"{count:,} {reason}" for reason, count in snapshot.refused.items())
            + "."
        )
    changes = raised["change"] if learned or raised["change"] else "not checked"
    tell(f"Changes: {changes}. Silences: {raised['silence']}. Still open: {len(snapshot.incidents)}.")
