"""The notification URLs. They are secrets, so each is known elsewhere only by a label and a key."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

from edgewatch.errors import InputError
from edgewatch.settings import Settings, notify_urls

CREDENTIAL = "notify-urls"  # the name to give systemd's LoadCredential=
MOST = 10  # routes; each takes a thread while it is sent to


@dataclass(frozen=True)
class Route:
    url: str = field(repr=False)
    label: str  # its place among the routes, and its scheme

    @property
    def key(self) -> str:
        """Finds its waiting notifications after a restart. It is too short to confirm a guessed URL."""
        return blake2b(self.url.encode(errors="replace"), digest_size=3).hexdigest()


def read_routes(settings: Settings) -> list[Route]:
    """Those of the settings, then those of the file. Raises InputError if that is unusable."""
    urls = dict.fromkeys([*settings.notify, *_from_file(settings.notify_file)])
    if len(urls) > MOST:
        raise InputError(f"there are {len(urls)} notification URLs; give at most {MOST}")
    return [Route(url, f"route {n} ({url.partition(':')[0]})") for n, url in enumerate(urls, 1)]


def _from_file(named: Path | None) -> tuple[str, ...]:
    """The systemd credential comes first: the service may not read the file that it was loaded from."""
    credential = Path(os.environ.get("CREDENTIALS_DIRECTORY", os.devnull), CREDENTIAL)
    if not (path := credential if credential.is_file() and credential.read_bytes().strip() else named):
        return ()
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
        return notify_urls([line for line in lines if line and not line.startswith("#")])
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise InputError(
            f"notify_file {path}: {cause}; give a readable file with a URL on each line"
        ) from None
    except InputError as error:
        raise InputError(f"notify_file {path} {error}") from None
