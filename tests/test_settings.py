import re
from dataclasses import fields
from pathlib import Path

import pytest

from edgewatch.errors import InputError
from edgewatch.settings import READERS, Settings, load_settings, matches

MANUAL = Path(__file__).parents[1] / "docs/settings.md"


@pytest.fixture
def load(tmp_path):
    def load(text, **flags):
        (tmp_path / "edgewatch.toml").write_text(text)
        return load_settings(tmp_path / "edgewatch.toml", **flags)

    return load


def test_flags_override_variables_which_override_the_file(load, monkeypatch):
    monkeypatch.setenv("EDGEWATCH_NAME", "variable")
    monkeypatch.setenv("EDGEWATCH_TICK", "2")
    monkeypatch.setenv("EDGEWATCH_TOPICS", "a/#, b/+")
    monkeypatch.setenv("EDGEWATCH_REQUESTS", "off")
    settings = load('name = "file"\ntick = 1\nlearn_samples = 100', tick=3.0, name=None, topics=[])
    assert (settings.tick, settings.name, settings.learn_samples) == (3, "variable", 100)
    assert (settings.topics, settings.requests) == (("a/#", "b/+"), False)


def test_a_file_from_notepad_loads_and_its_paths_are_relative_to_it(load, tmp_path):
    assert load('\ufeffca_file = "ca.pem"\r\n').ca_file == tmp_path / "ca.pem"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('brokr = "x"', "brokr is not a setting; did you mean 'broker'"),
        (
            '[groups.a]\nsensor = ["x"]',
            r"\[groups.a\], where sensor is not a setting; did you mean 'sensors'",
        ),
        ("[groups.a]\ntick = 1", "without sensors"),
        ('[kinds]\nx = "conter"', "did you mean 'counter'"),
        ('[rename]\na = "c"\nb = "c"', "the same name"),
        ('[rename]\na = "b"\ntick = 5', "tick.*above the first"),
        ("tick = 0", "tick must be a number"),
        ("tick = nan", "tick must be a number"),
        ("tick = true", "tick must be a number"),
        ("learn_samples = 1.5", "whole number"),
        ('topics = ["a/#/b"]', "MQTT filters"),
        ('name = "a/b"', "without /"),
        ('broker = "http://host"', "like mqtt://"),
        ('broker = "mqtt://host:99999"', "like mqtt://"),
        ('listen = "9000"', "like 127.0.0.1"),
        ("groups = 3", "a table"),
        ("tick = ", "line 1|end of document"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_file_and_the_cause(load, text, message):
    with pytest.raises(InputError, match=f"^[^\n]*edgewatch.toml: [^\n]*({message})[^\n]*$"):
        load(text)


def test_a_mistake_names_its_flag_or_variable(monkeypatch):
    with pytest.raises(InputError, match=r"^--learn-samples must"):
        load_settings(learn_samples=0)
    monkeypatch.setenv("EDGEWATCH_TICK", "fast")
    with pytest.raises(InputError, match=r"^EDGEWATCH_TICK must"):
        load_settings()
    monkeypatch.setenv("EDGEWATCH_PORT", "another program's")
    monkeypatch.setenv("EDGEWATCH_STATEDIR", "/var/lib/edgewatch")
    with pytest.raises(InputError, match="did you mean EDGEWATCH_STATE_DIR"):
        load_settings()


@pytest.mark.parametrize("text", ['broker = "mqtt://me:hunter2@host"', 'password = "hunter2"'])
def test_a_password_in_the_wrong_place_is_not_repeated(load, text):
    with pytest.raises(InputError, match="password_file") as error:
        load(text)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("plant/*", "plant/pump/flow", True),
        ("plant/+", "plant/pump/flow", False),
        ("plant/+/flow", "plant/pump/flow", True),
        ("plant/#", "plant", True),
        ("plant/#", "plants", False),
        ("Temp [°C]", "Temp [°C]", True),
        ("a.b", "aXb", False),
        ("flow", "plant/flow", False),
    ],
)
def test_patterns(pattern, name, expected):
    assert matches((pattern,), name) == expected


def test_the_manual_lists_every_setting_and_its_example_loads(load):
    manual = MANUAL.read_text()
    assert set(READERS) == {field.name for field in fields(Settings)}
    assert [key for key in READERS if f"`{key}`" not in manual] == []
    assert load(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]).groups


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('topics = ["plant/*/flow/*"]', "write 'plant/+/flow/#'"),
        ('topics = [" plant/#"]', "write 'plant/#'"),
        ('topics = ["a\\tb"]', "brokers refuse"),
        ('topics = ["a/\\U0001FFFF"]', "brokers refuse"),
        ('name = "\\uFFFF"', "printable"),
        ('[rename]\nsensor.a = "b"', "whole name in quotes"),
        ('[groups]\nboiler = ["a"]', "under [groups.boiler], write sensors ="),
        ("name = north", 'name = "north"'),
    ],
)
def test_a_common_slip_is_answered_with_what_to_write(load, text, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        load(text)


def test_a_pattern_of_many_wildcards_is_matched_at_once():
    assert not matches(("*a" * 100 + "*b",), "a" * 256)
    assert matches(("*a" * 100 + "*b/+/*c/#",), "a" * 200 + "b/x/y/c")
