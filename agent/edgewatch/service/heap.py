"""Keeps glibc from holding memory that the agent has freed. With another C library, this does nothing."""

from __future__ import annotations

import ctypes
from contextlib import suppress

M_ARENA_MAX = -8  # from malloc.h
_LIBC = ctypes.CDLL(None)


def share() -> None:
    """glibc gives each thread a heap, and the HTTP thread's would hold 45 MiB more at 1,000 sensors."""
    with suppress(AttributeError):
        _LIBC.mallopt(M_ARENA_MAX, 1)


def trim() -> None:
    """Give back the gaps that freed arrays have left: some 30 MiB after a refit of 5,000 sensors."""
    with suppress(AttributeError):
        _LIBC.malloc_trim(0)
