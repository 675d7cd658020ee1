"""Settings: flags override EDGEWATCH_* variables, which override a TOML file."""

from __future__ import annotations

import difflib
import heapq
import math
import os
import re
import socket
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

from edgewatch.errors import InputError
from edgewatch.ingest.message import Kind

PREFIX = "EDGEWATCH_"
INSTALLED = Path("/etc/edgewatch/edgewatch.toml")  # the service's
INSTALLED_STATE = Path("/var/lib/edgewatch")
SHORTEST_TICK = 0.001  # seconds; the resolution of the times in events

COMPARED = 50  # names that are compared in full for a suggestion


def _host_name() -> str:
    return re.sub(r"[^\w.-]", "-", socket.gethostname()) or "edgewatch"


def _state_dir() -> Path:
    if given := os.environ.get("STATE_DIRECTORY"):  # systemd's, and possibly a list
        return Path(given.split(":")[0])
    return Path(os.environ.get("XDG_STATE_HOME") or _path("~/.local/state"), "edgewatch")


@dataclass(frozen=True)
class GroupSettings:
    """Sensors with a model of their own. A value left out is the general one."""

    sensors: tuple[str, ...] = ()
    tick: float | None = None
    learn_samples: int | None = None


@dataclass(frozen=True)
class Settings:
    """Everything that a user can set. docs/settings.md explains each field."""

    broker: str = "mqtt://localhost:1883"
    topics: tuple[str, ...] = ("#",)
    name: str = field(default_factory=_host_name)
    state_dir: Path = field(default_factory=_state_dir)
    listen: str = "127.0.0.1:9683"
    username: str | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    requests: bool = True
    notify: tuple[str, ...] = field(default=(), repr=False)
    notify_file: Path | None = None
    hosts: tuple[str, ...] = ()
    home_assistant: bool | None = None
    tick: float | None = None
    learn_samples: int | None = None
    false_alerts_per_month: float = 1.0
    max_sensors: int = 10_000
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    groups: Mapping[str, GroupSettings] = field(default_factory=dict)

    def subscribes(self, topic: str) -> bool:
        """Whether the broker would send this topic."""
        # A shared subscription has a prefix, and RabbitMQ takes a point for a slash.
        filters = tuple(re.sub(r"^\$(share/[^/]+|queue)/", "", each) for each in self.topics)
        slashed = tuple(each.replace(".", "/") for each in filters)
        return "#" in filters or matches(filters, topic) or matches(slashed, topic.replace(".", "/"))

    def left_out(self, source: str) -> str:
        """Why the sensor that arrives as `source` is not watched, or nothing if it is."""
        if self._matches(self.exclude, source):
            return "excluded by the settings"
        if self.include and not self._matches(self.include + self.keep, source):
            return "not included by the settings"
        if source not in self.rename and source in self._new_names:
            return "the settings give its name to another sensor"
        return ""

    def kind_of(self, source: str) -> Kind | None:
        """The kind that the first matching rule gives."""
        return next((kind for rule, kind in self.kinds.items() if self._matches((rule,), source)), None)

    def group_of(self, source: str) -> str:
        """The first group that claims the sensor. The default group's name is empty."""
        return next((name for name, g in self.groups.items() if self._matches(g.sensors, source)), "")

    def idle_patterns(self, sources: Sequence[str]) -> Iterator[str]:
        """A warning for each rule that covers none of the sensors, as a misspelt one does."""
        names = {*sources, *(self.rename[source] for source in sources if source in self.rename)}
        grouped = (pattern for group in self.groups.values() for pattern in group.sensors)
        for pattern in (*self.include, *self.exclude, *self.kinds, *self.rename, *grouped):
            if pattern not in names and not any(matches((pattern,), name) for name in names):
                advice = suggest(pattern, names, "it must cover a whole name as `edgewatch scan` lists it")
                advice = "give each pattern by itself" if "," in pattern else advice
                yield f"{pattern!r} matches no sensor; {advice}"

    @cached_property
    def _new_names(self) -> frozenset[str]:
        return frozenset(self.rename.values())

    def _matches(self, patterns: tuple[str, ...], source: str) -> bool:
        return matches(patterns, source) or (source in self.rename and matches(patterns, self.rename[source]))


def matches(patterns: tuple[str, ...], name: str) -> bool:
    """Whether a pattern covers the whole name. `*` is any text; `+` and `#` are MQTT's wildcards."""
    return bool(patterns and _expression(patterns).fullmatch(name))


@lru_cache(maxsize=1024)  # requests bring patterns too
def _expression(patterns: tuple[str, ...]) -> re.Pattern[str]:
    def level(text: str) -> str:
        return {"+": "[^/]*", "#": ".*"}.get(text) or ".*".join(map(re.escape, re.split(r"\*+", text)))

    def whole(pattern: str) -> str:
        stem = pattern.removesuffix("/#")
        first, *rest = "/".join(map(level, stem.split("/"))).split(".*")
        # Text between two wildcards takes its earliest place. Trying every place could take hours.
        parts = [f"(?>.*?{part})" for part in rest[:-1]] + [f".*{part}" for part in rest[-1:]]
        return "".join([first, *parts, "" if stem == pattern else "(/.*)?"])

    return re.compile("|".join(map(whole, patterns)), re.DOTALL)


def suggest(word: str, choices: Iterable[str], otherwise: str) -> str:
    """Advice on a word that is none of the choices."""
    # difflib takes a second for 5,000 names, so it gets those that share most triples of letters.
    triples = {word[k : k + 3] for k in range(len(word))}
    likely = heapq.nlargest(COMPARED, choices, lambda name: (sum(t in name for t in triples), -len(name)))
    close = difflib.get_close_matches(word, likely, 1)
    return f"did you mean {close[0]!r}?" if close else otherwise


# Each reader takes a value from the file, or a variable's text, and raises ValueError with what it wants.


def _text(value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("text in quotes, and not empty")
    return value


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list | tuple) else [value]))


def _path(value: object) -> Path:
    return Path(os.path.expanduser(value if isinstance(value, Path) else _text(value)))  # noqa: PTH111


def _switch(value: object) -> bool:
    words = {
        "true": True,
        "yes": True,
        "on": True,
        "1": True,
        "false": False,
        "no": False,
        "off": False,
        "0": False,
    }
    if (word := str(value).lower()) not in words:
        raise ValueError("true or false")
    return words[word]


def _number(kind: type[int | float], least: float, most: float, value: object) -> float:
    try:
        number = kind(str(value))
    except ValueError:
        number = math.nan
    if not least <= number <= most:
        raise ValueError(f"a {'whole ' if kind is int else ''}number from {least:,} to {most:,}")
    return number


# What MQTT lets a broker refuse in a topic: controls, bytes that are not UTF-8, and Unicode's non-characters.
_ENDS = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
_REFUSED = re.compile(rf"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_ENDS}]")


def _name(value: object) -> str:
    if not re.fullmatch(r"[^/+#]{1,100}", _text(value)) or _REFUSED.search(str(value)):
        raise ValueError("at most 100 printable characters, without /, + or #")
    return str(value)


def _address(url: str, schemes: tuple[str, ...], example: str) -> None:
    try:
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and parts.port != -1 and not parts.path.strip("/"):
            return
    except ValueError:
        pass
    raise ValueError(f"like {example}")


def _broker(value: object) -> str:
    url = _text(value) if "://" in _text(value) else f"mqtt://{value}"
    url = url.strip()
    if "@" in url:
        raise InputError("has a login in it; use username and password_file instead")
    without_path = re.sub(r"^(wss?://[^/]+)/[\w./~%-]*$", r"\1", url, flags=re.ASCII)
    example = "mqtt://localhost:1883 or mqtts://HOST:8883, or wss://HOST/PATH"
    _address(without_path, ("mqtt", "mqtts", "ws", "wss"), example)
    return url


def _listen(value: object) -> str:
    _address(f"//{value}" if re.fullmatch(r".+:\d+", str(value)) else "", ("",), "127.0.0.1:9683")
    return str(value)


def notify_urls(value: object) -> tuple[str, ...]:
    """A URL may hold commas, so spaces separate them. It is a secret, so no error repeats it."""
    items = value if isinstance(value, list | tuple) else [value]
    urls = tuple(url for item in items for url in str(item).split())
    for place, url in enumerate(urls, 1):
        if not (re.fullmatch(r"[a-zA-Z][a-zA-Z0-9]{0,30}://.*", url) and url.isprintable()):
            raise InputError(
                f"has something that is no URL, in place {place}; write each like ntfys://HOST/TOPIC,"
                " with %20 for a space"
            )
    return urls


def _hosts(value: object) -> tuple[str, ...]:
    if not all(re.fullmatch(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", h) for h in _texts(value)):
        raise ValueError('host names without a port, like ["gateway.example"]')
    return tuple(host.lower().removesuffix(".") for host in _texts(value))


def _topics(value: object) -> tuple[str, ...]:
    topics = _texts(value)
    if not topics or not all(re.fullmatch(r"(([^/+#]*|\+)/)*([^/+#]*|\+|#)", topic) for topic in topics):
        raise ValueError("MQTT filters, in which + is a whole level and # is the last one")
    for topic in topics:
        if _REFUSED.search(topic):
            raise InputError(f"has {topic!r}, with a character that brokers refuse; remove it")
        if topic != topic.strip() or "*" in topic.split("/"):  # legal in MQTT, but no device would match
            meant = "/".join("+" if level == "*" else level for level in topic.strip().split("/"))
            meant = meant[:-1] + "#" if topic.strip().endswith("*") and meant.endswith("+") else meant
            raise InputError(f"has {topic!r}, which MQTT takes literally; write {meant!r}")
    return topics


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("a table, which a [heading] starts")
    return value


def _rules(value: object) -> dict[str, Any]:
    """A table keyed by sensors. In TOML, a setting below its heading would be taken for one."""
    if misplaced := READERS.keys() & _table(value).keys():
        raise InputError(f"holds the setting {min(misplaced)}; move that line above the first [heading]")
    for key, entry in _table(value).items():
        if isinstance(entry, dict):
            raise InputError(f"has a point after {key!r}; put the sensor's whole name in quotes")
    return _table(value)


def _rename(value: object) -> dict[str, str]:
    names = {old: _text(new) for old, new in _rules(value).items()}
    sources: dict[str, str] = {}
    for old, new in names.items():
        if sources.setdefault(new, old) != old:
            raise InputError(f"gives {sources[new]!r} and {old!r} the same name; choose another for one")
    return names


def _kinds(value: object) -> dict[str, Kind]:
    for kind in _rules(value).values():
        if kind not in (kinds := get_args(Kind)):
            raise InputError(
                f"has the unknown kind {kind!r}; {suggest(str(kind), kinds, 'use ' + ', '.join(kinds))}"
            )
    return _table(value)


def _groups(value: object) -> dict[str, GroupSettings]:
    readers = {"sensors": _texts, "tick": READERS["tick"], "learn_samples": READERS["learn_samples"]}
    groups = {}
    for name, table in _table(value).items():
        if not re.fullmatch(r"[\w-]{1,50}", name):
            raise InputError(f"has the name {name!r}; use at most 50 letters, digits, _ and -")
        table = table if isinstance(table, dict) else {}
        groups[name] = GroupSettings(**_read(table, readers, f"has [groups.{name}], where {{}}".format))
        if not groups[name].sensors:
            raise InputError(
                f'has {name} without sensors; under [groups.{name}], write sensors = ["{name}/*"]'
            )
    return groups


Readers = Mapping[str, Callable[[Any], Any]]
READERS: Readers = {
    "broker": _broker,
    "topics": _topics,
    "name": _name,
    "listen": _listen,
    "hosts": _hosts,
    "notify": notify_urls,
    "notify_file": _path,
    "username": _text,
    **dict.fromkeys(("state_dir", "password_file", "ca_file", "cert_file", "key_file"), _path),
    **dict.fromkeys(("requests", "home_assistant"), _switch),
    "tick": partial(_number, float, SHORTEST_TICK, 31 * 86400),
    "learn_samples": partial(_number, int, 2, 10**9),
    "false_alerts_per_month": partial(_number, float, 0.001, 10**6),
    "max_sensors": partial(_number, int, 1, 100_000),
    **dict.fromkeys(("include", "exclude", "keep"), _texts),
    "rename": _rename,
    "kinds": _kinds,
    "groups": _groups,
}


def _read(values: Mapping[str, Any], readers: Readers, place: Callable[[str], str]) -> dict[str, Any]:
    checked = {}
    for key, value in values.items():
        if key not in readers:
            raise InputError(
                f"{place(key)} is not a setting; {suggest(key, readers, 'use ' + ', '.join(readers))}"
            )
        try:
            checked[key] = readers[key](value)
        except InputError as error:
            raise InputError(f"{place(key)} {error}") from None
        except ValueError as error:
            raise InputError(f"{place(key)} must be {error}, not {value!r:.80}") from None
    return checked


def _from_file(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give --config a readable TOML file") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'{path}: {error}; write TOML in UTF-8, with lines like name = "north" or requests = false'
        ) from None
    values = _read(table, READERS, lambda key: f"{path}: {key}")
    return {key: path.parent / value if isinstance(value, Path) else value for key, value in values.items()}


def _from_environment() -> dict[str, Any]:
    keys = {PREFIX + key.upper(): key for key in READERS} | {PREFIX + "TOPIC": "topics"}
    values: dict[str, Any] = {}
    for variable, text in sorted(os.environ.items()):
        if (key := keys.get(variable)) and text:
            listed = READERS[key] in (_texts, _topics, _hosts)
            values[key] = [part.strip() for part in text.split(",")] if listed else text
        elif not key and variable.startswith(PREFIX):
            # Only a near miss is a mistake: Kubernetes, for one, sets EDGEWATCH_PORT by itself.
            for close in difflib.get_close_matches(variable.removeprefix(PREFIX).lower(), READERS, 1, 0.75):
                raise InputError(f"{variable} is not a setting; did you mean {PREFIX}{close.upper()}?")
    return _read(values, READERS, lambda key: PREFIX + key.upper())


def _flag(key: str) -> str:
    return "--topic" if key == "topics" else "--" + key.replace("_", "-")


def installed(broker: str | None) -> Path | None:
    """The service's file, unless the user points elsewhere: its login must go to no other broker."""
    elsewhere = broker or os.environ.get(PREFIX + "BROKER") or os.environ.get(PREFIX + "CONFIG")
    return INSTALLED if not elsewhere and os.access(INSTALLED, os.F_OK) else None


def load_settings(config: Path | str | None = None, **flags: Any) -> Settings:
    """Read and check the settings. A flag that is None or an empty list was not given."""
    config = config or os.environ.get(PREFIX + "CONFIG")
    given = {key: value for key, value in flags.items() if value not in (None, [], ())}
    in_file = _from_file(Path(config)) if config else {}
    return Settings(**in_file | _from_environment() | _read(given, READERS, _flag))
