"""Runs the worker. The URLs go through a pipe, so that no process list shows them."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import orjson

TIME_LIMIT = 50.0  # seconds; less than a command waits for `test-alert`
ERRORS = {
    "ok": "",
    "invalid": "Apprise does not understand its URL, or lacks a package for it",
    "failed": "its service could not be reached, or refused the message",
}


def run_jobs(jobs: Sequence[dict[str, str]]) -> list[str]:
    """Why each job failed, or nothing for one that did not. It blocks until all have ended."""
    import subprocess

    command = [sys.executable, "-P", "-m", "edgewatch.service.notify.worker"]
    try:
        output = subprocess.run(
            command,
            input=orjson.dumps(jobs),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=TIME_LIMIT,
        ).stdout
        otherwise = "Apprise ended without an answer"
    except subprocess.TimeoutExpired as late:
        output, otherwise = late.stdout or b"", f"it did not answer within {TIME_LIMIT:g} seconds"
    except OSError as error:
        output, otherwise = b"", f"Apprise could not be started: {error.strerror}"
    outcomes = dict(line.partition(" ")[::2] for line in output.decode(errors="replace").splitlines())
    return [ERRORS.get(outcomes.get(str(place), ""), otherwise) for place in range(len(jobs))]
