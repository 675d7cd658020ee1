import os
from pathlib import Path

import pytest

from edgewatch.errors import InputError
from edgewatch.state import container
from edgewatch.state.journal import Journal
from edgewatch.state.store import Store

RELEASED = Path(__file__).with_name("format-1") / "incident/journal.state"


@pytest.fixture
def store(tmp_path):
    opened = Store(tmp_path / "state")
    for value in (1, 2, 3):
        assert opened.save("journal", Journal(value))
    yield opened
    opened.close()


def files(store):
    return {path.name: path.read_bytes() for path in store.folder.iterdir()}


def test_two_generations_are_kept_for_the_owner_only(store):
    assert store.load("journal", Journal) == Journal(3)
    assert files(store).keys() == {"journal.state", "journal.previous"}
    assert store.folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data.replace(b'"seq":3', b'"seq":4')]
)
def test_a_damaged_file_is_kept_aside_and_the_older_one_is_used(store, damage):
    damaged = damage(store.path("journal").read_bytes())
    store.path("journal").write_bytes(damaged)
    assert store.load("journal", Journal) == Journal(2)
    store.save("journal", Journal(5))
    assert files(store)["journal.state.damaged"] == damaged
    store.path("journal").unlink()
    assert store.load("journal", Journal) == Journal(2)


@pytest.mark.parametrize("bit", range(32))
@pytest.mark.parametrize("released", [False, True])
def test_a_flipped_bit_in_the_format_number_is_damage_and_not_a_newer_format(store, released, bit):
    data = bytearray((RELEASED if released else store.path("journal")).read_bytes())
    data[len(container.MAGIC) + bit // 8] ^= 1 << bit % 8
    store.path("journal").write_bytes(data)
    assert store.load("journal", Journal) == Journal(2)
    assert files(store)["journal.state.damaged"] == data


def test_a_newer_format_is_refused_and_left_untouched(store, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(container, "FORMAT", container.FORMAT + 1)
        store.save("journal", Journal(4))
    before = files(store)
    with pytest.raises(InputError, match=r"journal\.state: it has format 3.*upgrade edgewatch"):
        store.load("journal", Journal)
    assert files(store) == before


def test_a_full_disk_is_reported_and_costs_neither_generation(store):
    before = files(store)
    store.path("journal", "new").symlink_to("/dev/full")
    assert not store.save("journal", Journal(4))
    assert "No space left" in store.errors["journal"]
    assert (store.failures, files(store)) == (1, before)
    assert store.save("journal", Journal(5))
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
    assert not store.save("journal", Journal(4))
    assert done == ["fsync", "replace", "replace"][:steps]
    assert store.load("journal", Journal) == Journal(4 if steps == 3 else 3)


def test_two_agents_cannot_share_a_directory(store):
    with pytest.raises(InputError, match="in use by another agent"):
        Store(store.folder)
    store.close()
    Store(store.folder).close()


def test_a_file_in_place_of_the_directory_is_a_bad_setting(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="choose another with --state-dir"):
        Store(tmp_path / "file")
