"""The command line. Each command imports what is heavy inside its own function."""

import io
import os
import sys
from typing import Annotated, Any

import typer

from edgewatch.cli import alerts, demo, graph, learn, operate, replay, run, scan
from edgewatch.cli.terminal import tell
from edgewatch.errors import EdgewatchError, InputError


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("edgewatch", version("edgewatch"))
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Learns how MQTT sensors depend on each other, and reports which relationship broke.

    \b
    Examples:
      edgewatch demo
      edgewatch replay export.csv
      edgewatch learn export.csv
      edgewatch run --broker mqtt://localhost:1883
    """


def main() -> None:
    """Run the command in sys.argv, and exit with 0, with 2 for bad input, or else with 1."""
    # At these sizes a second BLAS thread costs CPU and gains nothing. NumPy reads this when it loads.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as JSON and Graphviz need
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    commands: list[Any] = [
        run.run,
        demo.demo,
        scan.scan,
        replay.replay,
        learn.learn,
        graph.graph,
        *operate.COMMANDS,
        *alerts.COMMANDS,
    ]
    for command in commands:
        app.command()(command)
    try:
        app(prog_name="edgewatch")
    except (EdgewatchError, OSError) as error:
        tell(f"edgewatch: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        tell("edgewatch: out of memory; use fewer sensors or a smaller file, or a machine with more")
        sys.exit(1)
