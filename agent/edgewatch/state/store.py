"""The state directory: one owner, atomic saves, two generations of each file."""

from __future__ import annotations

import errno
import fcntl
import logging
import os
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from edgewatch.background import in_background
from edgewatch.errors import InputError
from edgewatch.state import codec, container

log = logging.getLogger(__name__)
T = TypeVar("T")


class Store:
    """Saves a value as NAME.state, and keeps the one before as NAME.previous.

    A disk that is full or read-only raises nothing: it shows in `errors` and `failures`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.errors: dict[str, str] = {}  # by name, while its last save has failed
        self.failures = 0
        self.save_times: dict[str, float] = {}
        self.sizes: dict[str, int] = {}  # bytes that the latest save of each name wrote
        self.damaged: set[str] = set()  # names whose newest file could not be read
        self._refused: set[str] = set()  # names that are rejected, though their files could not be renamed
        self._lock: int | None = None
        self._commits: dict[str, Future[None]] = {}
        try:
            self._claim()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
                raise InputError(
                    f"state directory {folder}: {error.strerror}; choose another with --state-dir"
                ) from None

    def load(self, name: str, kind: type[T]) -> T | None:
        """The newest generation that is whole. Damaged ones are kept aside; a newer format is an error."""
        for path in self._generations(name) if name not in self._refused else ():
            try:
                with path.open("rb") as file:
                    return codec.load(kind, file)
            except container.NewerFormat as error:
                raise InputError(
                    f"{path}: {error}; upgrade edgewatch, or choose another --state-dir"
                ) from None
            except PermissionError as error:
                raise InputError(
                    f"{path}: {error.strerror}; run as its owner, or choose another --state-dir"
                ) from None
            except (container.Damaged, OSError) as error:
                self._rename_damaged(name, path, str(error))
        return None

    def reject(self, name: str, cause: str) -> bool:
        """Stop using the newest generation, or both if it cannot be renamed. False if there is none."""
        paths = self._generations(name)
        if paths and not self._rename_damaged(name, paths[0], cause):
            self._refused.add(name)
        return bool(paths)

    def is_whole(self, name: str) -> bool:
        """Whether the newest generation is there and undamaged. Any thread may ask."""
        try:
            with self.path(name).open("rb") as file:
                container.verify(file)
        except (OSError, container.Damaged, container.NewerFormat):
            return False
        return True

    def save(self, name: str, value: object, patience: float | None = None) -> bool:
        """Write `value` to the disk, waiting for that until `patience` seconds from now. False if it failed.

        A slow card may take longer. The file then takes its place later, and `settle` collects the outcome.
        """
        started = time.monotonic()
        self._collect(name, None)
        try:
            self._claim()
            with self.path(name, "new").open("wb") as file:
                codec.write(value, file)
                self.sizes[name] = file.tell()
        except Exception as error:  # whatever stops a save must not stop the watching
            self._failed(name, error)
            return False
        self._commits[name] = in_background(partial(self._commit, name))
        self._collect(name, patience and max(0.0, started + patience - time.monotonic()))
        return name in self._commits or name not in self.errors

    def is_saving(self, name: str) -> bool:
        """Whether a save was still on its way to the disk at the last `save` or `settle`."""
        return name in self._commits

    def settle(self, patience: float | None = None) -> None:
        """Collect the outcome of saves that were still on their way to the disk."""
        for name in list(self._commits):
            self._collect(name, patience)

    def remove(self, name: str) -> None:
        """Delete both generations."""
        self._collect(name, None)
        self.errors.pop(name, None)
        for path in reversed(self._generations(name)):
            with suppress(OSError):
                path.unlink()

    def path(self, name: str, generation: str = "state") -> Path:
        return self.folder / f"{name}.{generation}"

    def close(self) -> None:
        self.settle()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _generations(self, name: str) -> list[Path]:
        return [path for path in (self.path(name), self.path(name, "previous")) if os.path.lexists(path)]

    def _rename_damaged(self, name: str, path: Path, cause: str) -> bool:
        self.damaged.add(name)
        log.error("%s is damaged (%s), so it is kept aside as %s.damaged", path, cause, path.name)
        try:
            path.replace(f"{path}.damaged")
        except OSError:
            return False
        return True

    def _claim(self) -> None:
        """Lock the directory itself, which works on a read-only disk and ends with the process."""
        if self._lock is not None:
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(handle)
            raise InputError(
                f"state directory {self.folder} is in use by another agent; choose another --state-dir"
            ) from None
        self._lock = handle

    def _commit(self, name: str) -> None:
        """Whenever power fails in here, NAME.state or else NAME.previous holds the last finished save."""
        with self.path(name, "new").open("rb+") as file:
            container.seal(file)
            file.flush()
            os.fsync(file)
        with suppress(FileNotFoundError):
            self.path(name).replace(self.path(name, "previous"))
        self.path(name, "new").replace(self.path(name))
        assert self._lock is not None
        os.fsync(self._lock)

    def _collect(self, name: str, patience: float | None) -> None:
        if name not in self._commits or wait([self._commits[name]], patience).not_done:
            return
        if error := self._commits.pop(name).exception():
            self._failed(name, error)
        else:
            self.save_times[name] = time.time()
            self._refused.discard(name)
            if self.errors.pop(name, None):
                log.info("Saving %s works again", self.path(name))

    def _failed(self, name: str, error: BaseException) -> None:
        report = f"cannot save {self.path(name)}: {getattr(error, 'strerror', None) or error}"
        if self.errors.get(name) != report:
            log.error("%s; watching goes on, but a restart forgets what is new until this is mended", report)
        self.errors[name] = report
        self.failures += 1
        if self._lock is not None:
            with suppress(OSError):
                self.path(name, "new").unlink()
