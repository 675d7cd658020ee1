"""`edgewatch run`."""

import logging
import os
import signal
import sys
import threading

from edgewatch.cli import options
from edgewatch.cli.terminal import printable
from edgewatch.settings import PREFIX, load_settings

SYSLOG_LEVELS = {logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


class _OneLine(logging.Formatter):
    """No sensor's name can forge a line. The journal adds the time, and takes the level as a prefix."""

    def format(self, record: logging.LogRecord) -> str:
        text = printable(record.getMessage())
        if "JOURNAL_STREAM" in os.environ and os.getppid() == 1:
            return f"<{SYSLOG_LEVELS.get(record.levelno, 3)}>{text}"
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname.lower()}: {text}"


def _restart_without_urls(urls: tuple[str, ...]) -> None:
    """Every user can read a process's arguments, and only its owner its environment."""
    given, kept = iter(sys.orig_argv[1:]), []
    for argument in given:
        if argument == "--notify":
            next(given, None)
        elif not argument.startswith("--notify="):
            kept.append(argument)
    if len(kept) < len(sys.orig_argv) - 1:
        os.execve(sys.executable, [sys.executable, *kept], os.environ | {PREFIX + "NOTIFY": " ".join(urls)})


def run(
    broker: options.Broker = None,
    topics: options.Topics = None,
    name: options.Name = None,
    state_dir: options.StateDir = None,
    listen: options.Listen = None,
    notify: options.Notify = None,
    tick: options.Tick = None,
    learn_samples: options.LearnSamples = None,
    false_alerts_per_month: options.FalseAlerts = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    username: options.Username = None,
    password_file: options.PasswordFile = None,
    ca_file: options.CaFile = None,
    cert_file: options.CertFile = None,
    key_file: options.KeyFile = None,
    config: options.Config = None,
) -> None:
    """Watch a broker's sensors. It publishes an event when a relationship breaks.

    \b
    Example:
      edgewatch run --broker mqtt://localhost:1883 --topic 'plant/#'
    """
    settings = load_settings(**locals())
    if notify:
        _restart_without_urls(settings.notify)
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    stop = threading.Event()
    for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN or ending != signal.SIGHUP:  # nohup keeps its meaning
            signal.signal(ending, lambda *_: stop.set())

    from edgewatch.service import daemon, heap

    heap.share()
    daemon.run(settings, stop)
