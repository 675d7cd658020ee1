"""`edgewatch learn`."""

import math
import os
from contextlib import ExitStack
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import orjson
import typer

from edgewatch import settings as configuration
from edgewatch.cli import options
from edgewatch.cli.scan import listen
from edgewatch.cli.terminal import Progress, printable, tell
from edgewatch.errors import EdgewatchError, InputError
from edgewatch.events import Event, duration, iso
from edgewatch.settings import Settings, installed, load_settings

if TYPE_CHECKING:
    from edgewatch.ingest.matching import LiveNames
    from edgewatch.learn import Learned

DISCOVERY = "homeassistant/#"
LISTED = 20  # names that one line spells out


def learn(
    files: options.Files,
    state_dir: options.StateDir = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a model that is learned already.")
    ] = False,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Leave out what is before, as in 2026-03-14.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Leave out what is after.")] = None,
    config: options.Config = None,
    broker: options.Broker = None,
    topics: options.Topics = None,
    seconds: Annotated[
        float,
        typer.Option(
            metavar="N", min=0, help="How long to listen for the broker's names; 0 leaves it alone."
        ),
    ] = 10,
    name: options.Name = None,
    tick: options.Tick = None,
    learn_samples: options.LearnSamples = None,
    false_alerts_per_month: options.FalseAlerts = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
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
    """Learn from recordings, so that the agent can watch at once.

    \b
    Examples:
      edgewatch learn export.csv
      sudo edgewatch learn 2026-*.xlsx --timezone Europe/Berlin --from 2026-03-01 --replace
    """
    flags = {key: value for key, value in locals().items() if key in configuration.READERS}
    from edgewatch import learn as core
    from edgewatch.ingest.recordings import open_recording
    from edgewatch.ingest.recordings.timeline import read_limit
    from edgewatch.state import offer

    # With sudo it is meant for the service, even if the names are to come from another broker.
    for_service = (config or installed(broker if os.geteuid() else None)) == configuration.INSTALLED
    settings = load_settings(config or installed(broker), **flags)
    if for_service and not state_dir and settings.state_dir == Settings().state_dir:
        settings = changed(settings, state_dir=configuration.INSTALLED_STATE)
    first = read_limit("--from", start, timezone) if start else -math.inf
    last = read_limit("--to", end, timezone, whole_day=True) if end else math.inf
    if first >= last:
        raise InputError("--from must be before --to")
    folder = settings.state_dir

    def check_replacing() -> None:
        if not replace and offer.holds_learned_model(folder):
            raise InputError(
                f"{folder} has a learned model already; give --replace, which `edgewatch undo` can take back"
            )

    hints = {"day_first": day_first, "comma": comma, "timezone": timezone, "encoding": encoding}
    with open_recording(*files, by_file=by_file, **hints) as recording:  # type: ignore[arg-type]
        offer.check_writable(folder)
        check_replacing()
        live = _live_names(settings, seconds)
        with Progress(recording.progress):
            learned = core.learn(recording, settings, live.source_of, first, last)
    check_replacing()  # the agent may have finished learning meanwhile
    offer.offer(folder, learned.pipeline)

    sources = [sensor.source for sensor in learned.pipeline.roster.registry.members.values()]
    likely = live.likely(sources)
    unmatched = [source for source in sources if source not in live.sources and source not in likely]
    if json:
        print(orjson.dumps(_as_json(learned, folder, likely, unmatched if live.sources else None)).decode())
    else:
        lines = [
            *_incident_lines(learned),
            *_model_lines(learned, live),
            *_name_lines(live, sources, likely, unmatched),
        ]
        print(*map(printable, lines), sep="\n")
    tell(f"Saved in {folder}. The agent takes it over at once if it is running, and else when it starts.")


def _live_names(settings: Settings, seconds: float) -> "LiveNames":
    """Learning needs no broker, so one that cannot be reached is no error."""
    from edgewatch.ingest.matching import LiveNames

    live = LiveNames(settings)
    if seconds:
        topics = settings.topics if "#" in settings.topics else (*settings.topics, DISCOVERY)
        try:
            with ExitStack() as stack:
                for message in listen(stack, changed(settings, topics=topics), seconds):
                    live.receive(message)
        except InputError:
            raise
        except EdgewatchError as error:
            tell(f"edgewatch: {error}")
    return live


def _incident_lines(learned: "Learned") -> list[str]:
    def line(event: Event, ended: float | None) -> str:
        return f"  {iso(event.onset)} to {'the end' if ended is None else iso(ended)}: {event.summary}"

    changes = [each for each in learned.incidents if each[0].type == "change"]
    lines = [f"Changes that were kept out of the model: {len(changes):,}", *(line(*each) for each in changes)]
    if lasting := [event.onset for event, ended in changes if ended is None]:
        lines.append(
            f"If one that lasts is the new normal, learn again with --replace --from {iso(max(lasting))}"
        )
    if silences := [each for each in learned.incidents if each[0].type == "silence"]:
        lines += [f"Silences: {len(silences):,}", *(line(*each) for each in silences[:LISTED])]
        lines += [f"  and {len(silences) - LISTED:,} more"] * (len(silences) > LISTED)
    return lines


def _model_lines(learned: "Learned", live: "LiveNames") -> list[str]:
    roster, lines = learned.pipeline.roster, []
    for group in roster.groups.values():
        monitor, label = group.monitor, f"Group {group.name}: " * bool(group.name)
        lines.append(
            f"{label}Learned {len(monitor.names):,} sensors from {monitor.samples:,} samples,"
            f" one every {group.tick:g} s, up to {iso(learned.pipeline.now)}."
        )
        if monitor.phase == "learning":
            lines.append(
                f"That is too short: learning reached {int(100 * monitor.progress)}%. The agent goes on with"
                f" it for {duration(monitor.time_left)} at most, and watches only then."
            )
    for sensor in roster.registry.members.values():
        recorded, heard = sensor.description.unit, live.sources.get(sensor.source, sensor.description).unit
        if recorded and heard and recorded != heard:
            lines.append(f"{sensor.source} is in {recorded} in the recording, and in {heard} on the broker.")
    return lines


def _name_lines(
    live: "LiveNames", sources: list[str], likely: dict[str, str], unmatched: list[str]
) -> list[str]:
    if not live.sources:
        return [
            "No sensor was heard on the broker, so the names are not checked. They must be those of"
            " `edgewatch scan`, or be given to those under [rename] in the settings."
        ]
    lines = [
        f"Matched to the broker: {len(sources) - len(likely) - len(unmatched):,} of {len(sources):,} sensors."
    ]
    if unmatched:
        more = f" and {len(unmatched) - LISTED:,} more" * (len(unmatched) > LISTED)
        lines.append(
            f"Unmatched: {', '.join(unmatched[:LISTED])}{more}. Such a sensor is not watched, and raises no"
            " silence, until it is heard or a [rename] rule gives its name to a live one."
        )
    if likely:
        lines += [
            "These are likely matches. Add the right ones to the settings, and restart the agent:",
            "",
            "[rename]",
        ]
        lines += [f"{_toml(source)} = {_toml(name)}" for name, source in likely.items()]
    return lines


def _toml(text: str) -> str:
    return orjson.dumps(text).decode()


def _as_json(learned: "Learned", folder: Path, likely: dict[str, str], unmatched: list[str] | None) -> object:
    roster = learned.pipeline.roster
    return {
        "state_dir": printable(str(folder)),
        "phase": learned.pipeline.phase,
        "samples": sum(group.monitor.samples for group in roster.groups.values()),
        "sensors": list(roster.registry.members),
        "incidents": [
            e.to_json() | {"ended": None if end is None else iso(end)} for e, end in learned.incidents
        ],
        "rename": {source: name for name, source in likely.items()},
        "unmatched": unmatched,
    }
