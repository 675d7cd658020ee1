"""The history and notifications of a running agent, small and at their limits, which are ten times that.

    python -m tests.benchmarks.history

Exits with 1 if a cost grows faster than its job.
"""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from edgewatch.publish.history import KEPT, STEPS, History
from edgewatch.publish.notifications import of_event
from edgewatch.service.notify.urls import MOST, Route
from edgewatch.state.journal import NOTIFICATIONS_KEPT, Journal
from edgewatch.state.store import Store
from tests.benchmarks.usage import Usage, edgewatch, finish, outgrows, python
from tests.support.broker import Broker, wait_for
from tests.support.daemon import Daemon
from tests.support.snapshots import plant_names, snapshot
from tests.support.webhook import Webhook

CHANGE = snapshot(plant_names(10)).incidents[1]
STATES = "raised", *["updated"] * (STEPS - 2), "cleared"  # as many steps as are kept
REQUESTS = 10


def save(daemon, name, value):
    with closing(Store(daemon.state_dir)) as store:
        store.save(name, value)
        store.settle()


def history(broker, folder, incidents):
    daemon, past = Daemon(broker, folder, name=f"history{incidents}"), History()
    past.record(replace(CHANGE, id=str(k), state=state) for k in range(incidents) for state in STATES)
    save(daemon, "history", past)
    size = (daemon.state_dir / "history.state").stat().st_size
    with daemon:
        daemon.client.request("status")
        start = daemon.cpu
        for _ in range(REQUESTS):  # each saves the history
            assert daemon.client.request("pause")["status"] == "ok"
        saving, start = Usage((daemon.cpu - start) / REQUESTS, daemon.peak_mib), daemon.cpu
        command = edgewatch("history", "--json", *daemon.address)
        answering = Usage(daemon.cpu - start, daemon.peak_mib)
    assert len(command.output.splitlines()) == incidents
    print(
        f"{incidents:,} incidents, {size / 1024:,.0f} KiB: a request that saves them"
        f" {1e3 * saving.seconds:.0f} ms; `edgewatch history` {command}, and in the agent {answering}"
    )
    return {"saving the history": saving, "edgewatch history": command, "answering it": answering}


def notifications(broker, folder, routes, waiting):
    """From the agent's start until all that waits is delivered, and Apprise's process by itself."""
    with Webhook() as webhook:
        urls = [f"{webhook.url}/{k}" for k in range(routes)]
        daemon = Daemon(
            broker, folder, name=f"notify{routes}-{waiting}", env={"EDGEWATCH_NOTIFY": " ".join(urls)}
        )
        unsent = {Route(url, "").key: [of_event(CHANGE)] * waiting for url in urls}
        save(daemon, "journal", Journal(notifications=unsent))
        with daemon:
            process = psutil.Process(daemon.process.pid)
            wait_for(lambda: len(webhook.messages) == routes and not process.children())
            agent = Usage(sum(process.cpu_times()[:4]), daemon.peak_mib)
        assert webhook.titles == [f"{waiting} notifications"] * routes
        jobs = [{"url": url, "kind": "info", "title": "test", "body": CHANGE.summary} for url in urls]
        worker = python("from edgewatch.service.notify.worker import main; main()", input=json.dumps(jobs))
        assert len(webhook.messages) == 2 * routes
    print(f"{waiting} waiting for each of {routes} route(s): start and delivery {agent}; Apprise {worker}")
    return {"notifications": agent, "Apprise": worker}


def main():
    with TemporaryDirectory() as scratch, Broker(folder := Path(scratch)) as broker:
        pairs = [(history(broker, folder, KEPT // 10), history(broker, folder, KEPT))]
        few = notifications(broker, folder, MOST // 10, NOTIFICATIONS_KEPT // 10)
        many = notifications(broker, folder, MOST // 10, NOTIFICATIONS_KEPT)
        pairs += [(few, many), (many, notifications(broker, folder, MOST, NOTIFICATIONS_KEPT))]
    finish([work for small, large in pairs for work in small if outgrows(small[work], large[work])])


if __name__ == "__main__":
    main()
