"""Runs the few calls that can block for seconds, such as name lookup and fsync, beside the loop."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(job: Callable[[], T]) -> Future[T]:
    """Start `job` on a thread that, unlike an executor's, does not hold up the program's exit."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
