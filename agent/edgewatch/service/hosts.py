"""Which HTTP requests the agent trusts, by the address that it listens on and by their headers."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host(headers: Mapping[str, str]) -> str:
    try:
        return (urlsplit(f"//{headers.get('host', '')}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


@dataclass(frozen=True)
class Hosts:
    loopback: bool  # whether the server listens on a loopback address
    names: Collection[str]  # further ones under which it may be asked
    own: str  # the host in its `listen` setting

    def may_read(self, headers: Mapping[str, str]) -> bool:
        """A foreign name that points to loopback would let any web page read ours.

        Browsers always send a Host, so a request without one is let in.
        """
        if "host" not in headers or not (self.loopback or self.names):
            return True
        return is_loopback(_host(headers)) or _host(headers) in (self.own, *self.names)

    @property
    def local_only(self) -> bool:
        """Whether only this machine can reach the server. Further names mean that a proxy lets others in."""
        return self.loopback and not self.names

    def may_act(self, headers: Mapping[str, str]) -> bool:
        """Whether the agent's own page sent the request, from this machine."""
        return (
            self.local_only
            and is_loopback(_host(headers))
            and headers.get("origin") == f"http://{headers['host']}"
            and headers.get("content-type") == "application/json"
            and not any(name.startswith(("forwarded", "x-forwarded-")) for name in headers)
        )
