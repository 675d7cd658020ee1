"""A monitor in a file of the daemon's format, for the library."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from edgewatch.detect.monitor import Monitor
from edgewatch.errors import InputError
from edgewatch.pipeline import Pipeline
from edgewatch.state import codec, container


def save_monitor(monitor: Monitor, path: str | os.PathLike[str]) -> None:
    """Write a monitor, with its open incidents. An older file stays whole until the new one is."""
    new = Path(f"{path}.new")
    try:
        with new.open("wb+") as file:
            codec.dump(monitor, file)
            file.flush()
            os.fsync(file)
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)


def load_monitor(path: str | os.PathLike[str], group: str = "") -> Monitor:
    """Read what `save_monitor` wrote, or the monitor of a `group` in a daemon's `model.state`."""
    try:
        with Path(path).open("rb") as file:
            with suppress(container.Damaged):
                return codec.load(Monitor, file)
            return _of_group(file, group)
    except (container.Damaged, container.NewerFormat, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def _of_group(file: BinaryIO, name: str) -> Monitor:
    roster = codec.load(Pipeline, file).roster
    if not (group := roster.groups.get(name)):
        raise InputError(f"it has no group {name!r:.80}, only {list(roster.groups)}")
    members = {name: roster.registry.members[name] for name in group.sampler.names}
    # The daemon blames no sensor that is on trial.
    group.monitor.set_contexts({name: sensor.context for name, sensor in members.items() if sensor.trial})
    return group.monitor
