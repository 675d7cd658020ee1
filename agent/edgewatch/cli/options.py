"""Options that several commands share. Each is None unless given, so that the other sources can speak."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def _option(flag: str, metavar: str, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, show_default=False)


Config = Annotated[Path | None, _option("--config", "FILE", "A TOML file of settings.")]
Broker = Annotated[
    str | None, _option("--broker", "URL", "mqtt[s]://HOST:PORT. Default: mqtt://localhost:1883.")
]
Topics = Annotated[
    list[str] | None, _option("--topic", "FILTER", "What to subscribe to; repeatable. Default: #.")
]
Name = Annotated[
    str | None, _option("--name", "NAME", "The agent's name in its topics. Default: the host's.")
]
StateDir = Annotated[
    Path | None,
    _option(
        "--state-dir", "DIR", "Where the model is kept. Default: systemd's state directory, else the user's."
    ),
]
Listen = Annotated[
    str | None,
    _option("--listen", "HOST:PORT", "Serves the page, /metrics and /healthz. Default: 127.0.0.1:9683."),
]
Notify = Annotated[
    list[str] | None, _option("--notify", "URL", "An Apprise URL that hears of incidents; repeatable.")
]
Tick = Annotated[float | None, _option("--tick", "SECONDS", "Time between samples. Default: learned.")]
LearnSamples = Annotated[
    int | None,
    _option("--learn-samples", "N", "Start watching after N samples. Default: learning ends by itself."),
]
FalseAlerts = Annotated[
    float | None, _option("--false-alerts-per-month", "N", "The rate of false alerts to aim for. Default: 1.")
]
Include = Annotated[
    list[str] | None, _option("--include", "PATTERN", "Use only these sensors; * is any text; repeatable.")
]
Exclude = Annotated[
    list[str] | None, _option("--exclude", "PATTERN", "Leave out these sensors; * is any text; repeatable.")
]
Username = Annotated[str | None, _option("--username", "NAME", "The login at the broker.")]
PasswordFile = Annotated[
    Path | None, _option("--password-file", "FILE", "Holds the password for that login.")
]
CaFile = Annotated[
    Path | None, _option("--ca-file", "FILE", "Verifies the broker. Default: the system's authorities.")
]
CertFile = Annotated[Path | None, _option("--cert-file", "FILE", "A client certificate.")]
KeyFile = Annotated[Path | None, _option("--key-file", "FILE", "The client certificate's key.")]
DayFirst = Annotated[
    bool | None,
    Option(
        "--day-first/--month-first",
        help="How to read a date like 03/04/2026. Default: as the data settles it.",
    ),
]
Comma = Annotated[
    bool | None,
    Option(
        "--decimal-comma/--decimal-point",
        help="Which of 1,234 and 1.234 is a fraction. Default: as the data settles it.",
    ),
]
Timezone = Annotated[
    str | None, _option("--timezone", "ZONE", "Of times that name none, such as Europe/Berlin. Default: UTC.")
]
Encoding = Annotated[
    str | None, _option("--encoding", "NAME", "Of text files, such as cp1250. Default: as the bytes show.")
]
ByFile = Annotated[bool, Option("--by-file", help="Put each file's name before the names of its sensors.")]
Files = Annotated[
    list[str], Argument(metavar="FILE...", help="Tables, long tables or captures; - is standard input.")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]
