import os
from dataclasses import dataclass

import pytest

from edgewatch.errors import InputError
from edgewatch.service import codec
from edgewatch.service.store import Store


@dataclass
class Count:
    value: int


@pytest.fixture
def store(tmp_path):
    opened = Store(tmp_path / "state")
    for value in (1, 2, 3):
        assert opened.save("count", Count(value))
    yield opened
    opened.close()


def files(store):
    return {path.name: path.read_bytes() for path in store.folder.iterdir()}


def test_two_generations_are_kept_for_the_owner_only(store):
    assert store.load("count", Count) == Count(3)
    assert files(store).keys() == {"count.state", "count.previous"}
    assert store.folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data.replace(b"3", b"4")]
)
def test_a_damaged_file_is_kept_aside_and_the_older_one_is_used(store, damage):
    damaged = damage(store.path("count").read_bytes())
    store.path("count").write_bytes(damaged)
    assert store.load("count", Count) == Count(2)
    store.save("count", Count(5))
    assert files(store)["count.state.damaged"] == damaged
    store.path("count").unlink()
    assert store.load("count", Count) == Count(2)


def test_a_newer_format_is_refused_and_left_untouched(store, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(codec, "FORMAT", codec.FORMAT + 1)
        store.save("count", Count(4))
    before = files(store)
    with pytest.raises(InputError, match=r"count\.state: it has format 2.*upgrade edgewatch"):
        store.load("count", Count)
    assert files(store) == before


def test_a_full_disk_is_reported_and_costs_neither_generation(store):
    before = files(store)
    store.path("count", "new").symlink_to("/dev/full")
    assert not store.save("count", Count(4))
    assert "No space left" in store.errors["count"]
    assert (store.failures, files(store)) == (1, before)
    assert store.save("count", Count(5))
    assert not store.errors


@pytest.mark.parametrize("steps", range(4))
def test_a_save_that_stops_at_any_step_leaves_a_whole_state(store, monkeypatch, steps):
    done = []

    def failing(call):
        def step(*arguments):
            if len(done) == steps:
                raise OSError("power cut")
            done.append(call.__name__)
            return call(*arguments)

        return step

    monkeypatch.setattr(os, "fsync", failing(os.fsync))
    monkeypatch.setattr(os, "replace", failing(os.replace))
    assert not store.save("count", Count(4))
    assert done == ["fsync", "replace", "replace"][:steps]
    assert store.load("count", Count) == Count(4 if steps == 3 else 3)


def test_two_agents_cannot_share_a_directory(store):
    with pytest.raises(InputError, match="in use by another agent"):
        Store(store.folder)
    store.close()
    Store(store.folder).close()


def test_a_file_in_place_of_the_directory_is_a_bad_setting(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="choose another with --state-dir"):
        Store(tmp_path / "file")
