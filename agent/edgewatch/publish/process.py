"""What Linux says of this process, under the names that Prometheus's client libraries give it."""

from __future__ import annotations

import os
import resource
from pathlib import Path


def usage() -> list[tuple[str, str, float]]:
    """Each figure's name, meaning and value. There are none without /proc."""
    try:
        # The fields of proc_pid_stat(5) from the third on, since the second may hold any text.
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
        booted = int(Path("/proc/stat").read_bytes().partition(b"btime ")[2].split()[0])
        files = len(list(Path("/proc/self/fd").iterdir()))
    except OSError:
        return []
    user, system, started, virtual, pages = (int(fields[number - 3]) for number in (14, 15, 22, 23, 24))
    ticks = os.sysconf("SC_CLK_TCK")
    return [
        ("virtual_memory_bytes", "Virtual memory size.", virtual),
        ("resident_memory_bytes", "Resident memory size.", pages * resource.getpagesize()),
        ("start_time_seconds", "When the process started, in Unix time.", booted + started / ticks),
        ("cpu_seconds_total", "User and system CPU time.", (user + system) / ticks),
        ("open_fds", "Open file descriptors.", files),
        ("max_fds", "The limit on those.", resource.getrlimit(resource.RLIMIT_NOFILE)[0]),
    ]
