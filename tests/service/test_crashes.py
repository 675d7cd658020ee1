"""Ends that the agent cannot record by itself. The tests play systemd, and run the unit's own command."""

import errno
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from edgewatch.errors import InputError
from edgewatch.pipeline import Pipeline
from edgewatch.service import crashes
from edgewatch.service.clock import Clock
from edgewatch.service.persistence import Persistence
from edgewatch.state import codec, container
from edgewatch.state.store import Store
from tests.support.rig import SETTINGS
from tests.support.saved import save_state

UNIT = Path(__file__).parents[2] / "systemd/edgewatch.service"


class Killed(BaseException):
    """Nothing in the agent catches it."""


class Service:
    """A state directory with one learned model, and the runtime directory that systemd keeps beside it."""

    def __init__(self, folder):
        self.state, self.runtime = folder / "state", folder / "run"
        self.runtime.mkdir()
        save_state(self.state)

    def run(self, job=lambda held: held.pipeline.phase):
        store = Store(self.state)
        try:
            return job(Persistence(SETTINGS, store, Clock()))
        finally:
            store.close()

    def end(self, result, status):
        ending = {"SERVICE_RESULT": result, "EXIT_STATUS": status, "RUNTIME_DIRECTORY": str(self.runtime)}
        for command in re.findall(r"^ExecStopPost=-?(.*)", UNIT.read_text(), re.MULTILINE):
            subprocess.run(shlex.split(command.replace("$$", "$")), env=ending, check=True)


@pytest.fixture
def service(tmp_path, monkeypatch):
    made = Service(tmp_path)
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(made.runtime))
    return made


def failing(call, error):
    """`call`, but for models."""

    def replaced(subject, file):
        if subject is Pipeline or isinstance(subject, Pipeline):
            raise error
        return call(subject, file)

    return replaced


@pytest.mark.parametrize(
    ("result", "status", "phase"),
    [
        ("oom-kill", "KILL", "learning"),
        ("watchdog", "KILL", "learning"),
        ("timeout", "KILL", "learning"),
        ("core-dump", "SEGV", "learning"),
        ("signal", "BUS", "learning"),
        ("signal", "KILL", "watching"),
        ("success", "0", "watching"),
        ("exit-code", "2", "watching"),
        ("watchdog", "1", "watching"),  # the agent has counted that itself
    ],
)
def test_only_ends_that_the_model_may_have_caused_count_against_it(service, result, status, phase):
    for _ in range(crashes.LIMIT):
        assert service.run() == "watching"
        service.end(result, status)
    assert service.run() == phase
    assert (service.state / "model.state.damaged").exists() == (phase == "learning")


def test_a_kill_counts_once_however_many_starts_follow_it(service, caplog):
    service.end("oom-kill", "KILL")
    assert {service.run() for _ in range(2 * crashes.LIMIT)} == {"watching"}
    assert caplog.text.count("raise MemoryMax") == 1


def test_kills_before_the_model_is_opened_do_not_add_up(service):
    for _ in range(2 * crashes.LIMIT):
        service.end("signal", "ILL")
    assert service.run() == "watching"


def test_kills_with_a_save_between_them_do_not_add_up(service):
    for _ in range(2 * crashes.LIMIT):
        service.run(lambda held: held.save_due(everything=True))
        service.end("oom-kill", "KILL")
    assert not list(service.state.glob("*.damaged"))


def test_the_older_model_gets_a_count_of_its_own(service):
    service.run(lambda held: held.save_due(everything=True))
    for _ in range(2 * crashes.LIMIT):
        assert service.run() == "watching"
        service.end("oom-kill", "KILL")
    assert service.run() == "learning"


@pytest.mark.parametrize("step", ["load", "write"])
@pytest.mark.parametrize("read_only", [False, True])
def test_a_model_too_large_to_load_or_save_is_given_up(service, monkeypatch, step, read_only):
    def refuse(*_):
        raise OSError(errno.EROFS, "the card refuses")

    monkeypatch.setattr(codec, step, failing(getattr(codec, step), Killed))
    if read_only:
        monkeypatch.setattr(Store, "_commit", refuse)
        monkeypatch.setattr(Path, "replace", refuse)
    for _ in range(crashes.LIMIT):
        with pytest.raises(Killed):
            service.run(lambda held: held.save_due(everything=True))
        service.end("oom-kill", "KILL")
    assert service.run() == "learning"


def test_memory_that_is_refused_while_loading_counts_as_a_crash(service, monkeypatch):
    monkeypatch.setattr(codec, "load", failing(codec.load, MemoryError))
    for _ in range(crashes.LIMIT):
        with pytest.raises(MemoryError):
            service.run()
    assert service.run() == "learning"


def test_a_model_of_a_newer_format_is_never_given_up(service, monkeypatch):
    monkeypatch.setattr(codec, "load", failing(codec.load, container.NewerFormat))
    for _ in range(2 * crashes.LIMIT):
        with pytest.raises(InputError, match="upgrade edgewatch"):
            service.run()
    assert not list(service.state.glob("*.damaged"))
