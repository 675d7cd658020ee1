"""Where the broker is and how to get in: its address, TLS and the password."""

from __future__ import annotations

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from edgewatch.errors import InputError
from edgewatch.settings import Settings

CREDENTIAL = "mqtt-password"  # the name to give systemd's LoadCredential=
PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


@dataclass(frozen=True)
class Access:
    """What a connection needs. Printed, it is the address and nothing secret."""

    host: str
    port: int
    tls: ssl.SSLContext | None
    username: str | None
    password: str | None = field(repr=False)
    path: str = ""  # of the WebSocket, if it is one

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'ws' if self.path else 'mqtt'}{'s' * bool(self.tls)}://{host}:{self.port}{self.path}"


def read_access(settings: Settings) -> Access:
    """Read the files that the settings name. Raises InputError if one of them is unusable."""
    url = urlsplit(settings.broker)
    secure = url.scheme in ("mqtts", "wss")
    if not secure and (settings.ca_file or settings.cert_file):
        raise InputError("ca_file and cert_file need TLS; start the broker's address with mqtts:// or wss://")
    if settings.key_file and not settings.cert_file:
        raise InputError("key_file is of no use without its certificate; set cert_file too")
    return Access(
        host=url.hostname or "localhost",
        port=url.port or PORTS[url.scheme],
        tls=_tls(settings) if secure else None,
        username=settings.username or None,
        password=_password(settings),
        path=(url.path or "/mqtt") if url.scheme in ("ws", "wss") else "",
    )


def _tls(settings: Settings) -> ssl.SSLContext:
    """A context that verifies the broker's certificate and name."""
    place = f"ca_file {settings.ca_file}"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        # From Python 3.13 on this is set, and refuses the many private authorities that state no key usage.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file:
            place = f"cert_file {settings.cert_file} with key_file {settings.key_file or settings.cert_file}"
            # Without a password, OpenSSL would wait at the terminal for that of an encrypted key.
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise InputError(f"{place}: {error.strerror}; give readable, unencrypted PEM files") from None
    return context


def _password(settings: Settings) -> str | None:
    """The systemd credential comes first: the service may not read the file that it was loaded from."""
    credential = Path(os.environ.get("CREDENTIALS_DIRECTORY", os.devnull), CREDENTIAL)
    path = credential if credential.is_file() and credential.read_bytes().strip() else settings.password_file
    if not path:
        return None
    if not settings.username:
        raise InputError(f"the password in {path} needs a login; set username too")
    try:
        return Path(path).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except PermissionError as error:
        raise InputError(f"password_file {path}: {error.strerror}; run the command with sudo") from None
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise InputError(
            f"password_file {path}: {cause}; give a readable file with only the password"
        ) from None
