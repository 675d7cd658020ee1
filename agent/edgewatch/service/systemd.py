"""Tells systemd how the service is doing, by the protocol of sd_notify(3)."""

from __future__ import annotations

import os
import signal
import socket
import threading
from contextlib import suppress


class Hung(BaseException):
    """Not an Exception, so that nothing on the way out takes it for a failed read or save."""


def notify(state: str) -> None:
    """Send `state`, such as READY=1. Outside systemd, or if it is not listening, this does nothing."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            abstract = address.startswith("@")
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if abstract else address)


def heed_watchdog() -> None:
    """Make the watchdog's SIGABRT an exception, so that a hang counts as a crash and shows where it was."""

    def hung(*_: object) -> None:
        raise Hung("systemd's watchdog found the main loop standing still")

    if "WATCHDOG_USEC" in os.environ and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGABRT, hung)
