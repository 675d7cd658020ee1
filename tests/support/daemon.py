"""`edgewatch run` as a process of its own, with a subscriber to everything that it publishes."""

import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from pathlib import Path

from tests.support.broker import Client, free_port, wait_for

EDGEWATCH = [sys.executable, "-m", "edgewatch"]


def fetch(port, path):
    """The status and body of a GET on loopback, past any proxy."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def metric(port, name):
    """The sum of the series whose line starts with `name`."""
    values = [
        line.rpartition(" ")[2] for line in fetch(port, "/metrics")[1].splitlines() if line.startswith(name)
    ]
    return sum(map(float, values))


def cpu_seconds(pid):
    """A process's CPU time, from the clock that clock_getcpuclockid(3) gives on Linux."""
    return time.clock_gettime(~pid << 3 | 2)


class Subscriber(Client):
    """Hears all that the agent `name` publishes, and sends it requests."""

    def __init__(self, broker, name="test", **login):
        self.prefix = f"edgewatch/{name}/"
        super().__init__(broker, self.prefix + "#", **login)

    @property
    def events(self):
        return self.json(self.prefix + "events")

    @property
    def status(self):
        """The latest status, or an empty one."""
        return ([{}, *self.json(self.prefix + "status")])[-1]

    @property
    def availability(self):
        return [payload.decode() for payload in self.payloads(self.prefix + "availability")]

    def request(self, command, wait=wait_for, **arguments):
        transaction = uuid.uuid4().hex
        self.publish(f"{self.prefix}request/{command}", {**arguments, "transaction": transaction})
        topic = f"{self.prefix}response/{command}"
        return wait(lambda: [r for r in self.json(topic) if r.get("transaction") == transaction])[0]


class Daemon:
    """`with Daemon(broker, tmp_path, "--tick", "0.1") as daemon:` waits until it is online.

    `daemon.client` publishes, and has the daemon's `events`, `status` and `availability`.
    """

    def __init__(self, broker, folder, *arguments, name="test", env=None):
        self.broker, self.name, self.port = broker, name, free_port()
        self.state_dir, self.log_file = folder / f"{name}-state", folder / f"{name}.log"
        self.address = ["--broker", broker.url, "--name", name]
        self.command = [*EDGEWATCH, "run", *self.address, "--state-dir", str(self.state_dir)]
        self.command += ["--listen", f"127.0.0.1:{self.port}", *map(str, arguments)]
        self.env = {**os.environ, **(env or {})}
        self.process = self.client = None

    def spawn(self):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(self.command, stderr=log, env=self.env)

    def start(self):
        self.client = self.client or Subscriber(self.broker, self.name)
        before = self.client.availability.count("online")
        self.spawn()
        wait_for(lambda: self.client.availability.count("online") > before or not self.alive, what="online")
        assert self.alive, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        return self.process.wait(30)

    @property
    def alive(self):
        return self.process.poll() is None

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def peak_mib(self):
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def get(self, path):
        return fetch(self.port, path)

    def metric(self, name):
        return metric(self.port, name)

    @property
    def cpu(self):
        return cpu_seconds(self.process.pid)

    def cli(self, *arguments):
        """Run an operator command against this daemon."""
        command = [*EDGEWATCH, *arguments, *self.address]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    __enter__ = start

    def __exit__(self, *_):
        if self.process:
            self.stop(signal.SIGKILL)
        if self.client:
            self.client.close()
