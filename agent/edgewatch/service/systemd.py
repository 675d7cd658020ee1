"""Tells systemd how the service is doing, by the protocol of sd_notify(3)."""

from __future__ import annotations

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    """Send `state`, such as READY=1. Outside systemd, or if it is not listening, this does nothing."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            abstract = address.startswith("@")
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if abstract else address)
