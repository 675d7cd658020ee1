"""A real Prometheus on a free loopback port, with the shipped configuration and rules."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from tests.support.broker import free_port, listening, wait_for
from tests.support.daemon import fetch

DEPLOY = Path(__file__).parents[2] / "deploy"


@contextmanager
def prometheus(folder, targets, interval="250ms"):
    """Scrapes `targets` (addresses by gateway name) at each `interval`. Gives its API as a function."""
    shutil.copytree(DEPLOY / "prometheus", folder, dirs_exist_ok=True)
    config, port = folder / "prometheus.yml", free_port()
    config.write_text(config.read_text().replace("30s", interval))
    gateways = [{"targets": [address], "labels": {"instance": name}} for name, address in targets.items()]
    (folder / "gateways.yml").write_text(json.dumps(gateways))

    def ask(endpoint, **parameters):
        status, body = fetch(port, f"/api/v1/{endpoint}?{urlencode(parameters)}")
        assert status == 200, (parameters, body)
        return json.loads(body)["data"]

    command = ["prometheus", f"--config.file={config}", f"--storage.tsdb.path={folder / 'data'}"]
    with subprocess.Popen(
        [*command, f"--web.listen-address=127.0.0.1:{port}", "--log.level=warn"]
    ) as process:
        try:
            wait_for(lambda: listening(port) and fetch(port, "/-/ready")[0] == 200, what="Prometheus")
            yield ask
        finally:
            process.kill()
