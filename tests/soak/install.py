"""Installs, upgrades and removes edgewatch under a scratch root: `python -m tests.soak.install`.

It needs a package index. The calls to apt and systemctl are the part that `--root` leaves out.
"""

import os
import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.broker import Broker, free_port
from tests.support.daemon import Daemon
from tests.support.saved import save_state

SCRIPT = Path(__file__).parents[2] / "deploy/install.sh"


def main(root):
    def install(action, **env):
        return subprocess.run([SCRIPT, action, "--root", root], env=os.environ | env, check=False).returncode

    def phase_as_a_service():
        """Start it by the unit's own command line."""
        start = next(line for line in unit.read_text().splitlines() if line.startswith("ExecStart="))
        daemon = Daemon(
            broker, root, env={"STATE_DIRECTORY": str(state), "CREDENTIALS_DIRECTORY": str(settings.parent)}
        )
        daemon.command = [
            f"{root}{word}" if word[0] == "/" else word for word in shlex.split(start.partition("=")[2])
        ]
        with daemon:
            return subprocess.check_output([command, "status", "--config", settings], text=True).split()[2]

    settings, state = root / "etc/edgewatch/edgewatch.toml", root / "var/lib/edgewatch"
    unit, command = root / "etc/systemd/system/edgewatch.service", root / "usr/local/bin/edgewatch"
    with Broker(root) as broker:
        assert install("install") == 0
        assert settings.with_name("mqtt-password").stat().st_mode & 0o077 == 0
        mine = settings.read_text()
        mine += f'broker = "{broker.url}"\nname = "test"\nlisten = "127.0.0.1:{free_port()}"\n'
        settings.write_text(mine)
        save_state(state)
        first = command.resolve()
        assert phase_as_a_service() == "watching:"

        assert install("install", PIP_NO_INDEX="1", PIP_FIND_LINKS=str(root)) == 1
        assert command.resolve() == first, "a failed upgrade must change nothing"
        assert install("install") == 0
        assert not first.exists()
        assert len(list(root.glob("opt/edgewatch/release-*"))) == 1
        assert phase_as_a_service() == "watching:"

    assert install("remove") == 0
    assert not any(map(os.path.lexists, [unit, command, root / "opt/edgewatch"]))
    assert (settings.read_text(), (state / "model.state").exists()) == (mine, True)
    assert install("purge") == 0
    assert not any(map(os.path.lexists, [settings.parent, state]))


if __name__ == "__main__":
    with TemporaryDirectory(prefix="edgewatch root ") as scratch:
        main(Path(scratch))
