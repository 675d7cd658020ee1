"""The short-lived process that runs Apprise.

It reads a JSON list of jobs from standard input. As each ends, it prints its place and its outcome, which is
one of a few fixed words. Apprise's own messages may hold a URL, so none of them is passed on.
"""

from __future__ import annotations

import json
import logging
import os
import re
import sys
import threading

import apprise

# Chat services take these in a message for a call to everyone. A word joiner keeps them text.
MENTION = re.compile(r"@(?=everyone|here|channel|all|room)|<(?=[@!#])")


def send(job: dict[str, str]) -> str:
    """A job without a body only has its URL checked."""
    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="edgewatch", async_mode=False))
    service = apprise.Apprise.instantiate(job["url"], asset=sender.asset)
    if service is None or not sender.add(service):
        return "invalid"
    if "body" not in job:
        return "ok"
    body = MENTION.sub("\\g<0>\u2060", job["body"])
    sent = sender.notify(body, job["title"], job["kind"], body_format=apprise.NotifyFormat.TEXT)
    return "ok" if sent else "failed"


def main() -> None:
    logging.disable()

    def work(place: int, job: dict[str, str]) -> None:
        try:
            outcome = send(job)
        except Exception:
            outcome = "failed"
        os.write(sys.stdout.fileno(), f"{place} {outcome}\n".encode())

    apprise.Apprise.instantiate("json://localhost")  # loads the plugins, before threads race to do that
    threads = [threading.Thread(target=work, args=job) for job in enumerate(json.load(sys.stdin))]
    for thread in threads:
        thread.start()
    for thread in threads:  # Apprise cannot send once the interpreter has begun to shut down
        thread.join()


if __name__ == "__main__":
    main()
