"""What the commands that talk to a running agent share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from edgewatch.cli import options
from edgewatch.settings import installed, load_settings

Ask = Callable[[str, dict[str, Any]], dict[str, Any]]

SHARED = {
    "broker": options.Broker,
    "name": options.Name,
    "username": options.Username,
    "password_file": options.PasswordFile,
    "ca_file": options.CaFile,
    "cert_file": options.CertFile,
    "key_file": options.KeyFile,
    "config": options.Config,
    "json": options.Json,
}


def remote_command(described: Callable[..., object], run: Callable[..., None]) -> Callable[..., None]:
    """A command with the name, help and parameters of `described`, and the shared options.

    It calls `run(ask, json, **parameters)`, where `ask(command, arguments)` gives the agent's answer.
    """

    @wraps(described)
    def command(json: bool, **given: Any) -> None:
        from edgewatch.service.remote import ask

        given["config"] = given["config"] or installed(given["broker"])
        settings = load_settings(**{key: given.pop(key) for key in SHARED if key != "json"})
        run(lambda name, arguments: ask(settings, name, arguments), json, **given)

    own = inspect.signature(described).parameters.values()
    parameters = [parameter for parameter in own if parameter.name not in ("ask", "json")]
    for key, hint in SHARED.items():
        default = False if key == "json" else None
        parameters.append(
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=hint)
        )
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
