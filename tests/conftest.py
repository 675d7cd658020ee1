import os

import pytest

from tests.support.broker import Broker


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    """Neither the developer's settings nor their service manager reach a test."""
    for name in list(os.environ):
        if name.startswith("EDGEWATCH_") or name in (
            "NOTIFY_SOCKET",
            "STATE_DIRECTORY",
            "CREDENTIALS_DIRECTORY",
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def broker(tmp_path_factory):
    """A running Mosquitto on a free loopback port."""
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running
