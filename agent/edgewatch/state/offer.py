"""`learned.state`: a model that `edgewatch learn` leaves for the agent, which writes all other files."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from edgewatch.errors import EdgewatchError, InputError
from edgewatch.pipeline import Pipeline
from edgewatch.state import codec, container

NAME = "learned"


def check_writable(folder: Path) -> None:
    """Raise InputError unless a model could be left in `folder`."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        advice = "run the command with sudo, or " * isinstance(error, PermissionError)
        raise InputError(
            f"state directory {folder}: {error.strerror}; {advice}choose another with --state-dir"
        ) from None


def holds_learned_model(folder: Path) -> bool:
    """Whether the agent has a model that has finished learning, or one is waiting for it."""
    for name in (f"{NAME}.state", "model.state", "model.previous"):
        try:
            with (folder / name).open("rb") as file:
                groups = codec.load(Pipeline, file).roster.all_groups
        except (FileNotFoundError, container.Damaged):
            continue
        except container.NewerFormat as error:
            raise InputError(f"{folder / name}: {error}; upgrade edgewatch") from None
        if any(group.monitor.phase == "watching" for group in groups):
            return True
        if name == "model.state":  # the one before it counts only in its place
            break
    return False


def offer(folder: Path, pipeline: Pipeline) -> None:
    """Write the file whole or not at all, and give it to the directory's owner."""
    handle, temporary = tempfile.mkstemp(".new", f"{NAME}.", folder)
    try:
        with os.fdopen(handle, "wb+") as file:
            codec.dump(pipeline, file)
            file.flush()
            if os.geteuid() == 0:
                owner = folder.stat()
                os.fchown(handle, owner.st_uid, owner.st_gid)
            os.fsync(file)
        Path(temporary).replace(folder / f"{NAME}.state")
    except OSError as error:
        raise EdgewatchError(f"cannot save in {folder}: {error.strerror}; nothing was changed") from None
    finally:
        with suppress(OSError):
            Path(temporary).unlink()


def version(folder: Path) -> tuple[int, int] | None:
    """What tells the present file from an earlier one; None if there is none."""
    try:
        status = (folder / f"{NAME}.state").stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
