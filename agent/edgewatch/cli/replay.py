"""`edgewatch replay`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import orjson
import typer

from edgewatch.cli import options
from edgewatch.cli.terminal import Progress, check_output, printable, tell
from edgewatch.events import Event, iso
from edgewatch.settings import Settings, load_settings, matches, suggest
from edgewatch.snapshot import Snapshot


def replay(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A table, long table or capture; - is standard input.")
    ],
    config: options.Config = None,
    topics: options.Topics = None,
    tick: options.Tick = None,
    learn_samples: options.LearnSamples = None,
    false_alerts_per_month: options.FalseAlerts = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    day_first: options.DayFirst = None,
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

        check_output("--report", report, file)
        drawing = Report("standard input" if file == "-" else Path(file).name)
    with ExitStack() as stack:
        recording = stack.enter_context(open_recording(file, day_first=day_first))
        if isinstance(recording, Table):
            _warn_of_idle_patterns(settings, recording.names)
        bar = stack.enter_context(Progress(recording.progress))
        for event in core.replay(recording, pipeline, drawing.sample if drawing else None):
            bar.print(orjson.dumps(event.to_json()).decode() if json else printable(_line(event)))
            raised[event.type] += event.state == "raised"
            if drawing:
                drawing.event(event)
    snapshot = pipeline.snapshot(pipeline.now if pipeline.now == pipeline.now else 0.0)
    if report and drawing:
        report.write_bytes(drawing.render(snapshot))
    _summarise(snapshot, raised)


def _line(event: Event) -> str:
    return f"{iso(event.time)}  {event.type:7} {event.state:8} {event.summary}"


def _warn_of_idle_patterns(settings: Settings, names: Sequence[str]) -> None:
    """A misspelt exclusion would leave a label among the sensors."""
    names = [*names, *(settings.rename[name] for name in names if name in settings.rename)]
    for pattern in settings.include + settings.exclude:
        if not any(matches((pattern,), name) for name in names):
            advice = suggest(pattern, names, "`edgewatch scan FILE` lists them")
            tell(f"edgewatch: {pattern!r} matches no column; {advice}")


def _summarise(snapshot: Snapshot, raised: dict[str, int]) -> None:
    if not snapshot.samples:
        tell(
            "No sensor reported often enough to be sampled; `edgewatch scan --all FILE` shows what was read."
        )
    for group in snapshot.groups:
        sensors = sum(s.group == group.name and s.state != "set aside" for s in snapshot.sensors)
        name = f"Group {group.name}: " if group.name else ""
        tell(f"{name}{group.samples:,} samples of {sensors:,} sensors, one every {group.tick:g} s.")
        if group.phase == "learning":
            tell(
                f"The recording ended with learning at {group.progress:.0%}, "
                "so no change could be found; use a longer one, or set --learn-samples."
            )
    if snapshot.refused:
        tell(
            "Not used: "
            + ", ".join(f"{count:,} {reason}" for reason, count in snapshot.refused.items())
            + "."
        )
    tell(
        f"Changes: {raised['change']}. Silences: {raised['silence']}. Still open: {len(snapshot.incidents)}."
    )
