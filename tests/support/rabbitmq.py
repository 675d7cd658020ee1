"""A real RabbitMQ with its MQTT plugin, on free loopback ports."""

import os
import shutil
import signal
import subprocess

from tests.support.broker import free_port, listening, wait_for


class RabbitMQ:
    """It needs `rabbitmq-server` and Erlang's `epmd` on the PATH, and keeps all its files in `folder`."""

    def __init__(self, folder):
        assert shutil.which("rabbitmq-server") and shutil.which("epmd"), "put RabbitMQ's programs on the PATH"
        self.port, self.web_port, self.folder = free_port(), free_port(), folder
        self.url = f"mqtt://127.0.0.1:{self.port}"
        (folder / "plugins").write_text("[rabbitmq_mqtt,rabbitmq_web_mqtt].")
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp = none\nmqtt.listeners.tcp.1 = 127.0.0.1:{self.port}\n"
            f"web_mqtt.tcp.ip = 127.0.0.1\nweb_mqtt.tcp.port = {self.web_port}\n"
            "distribution.listener.interface = 127.0.0.1\n"
        )
        self._processes = []

    def __enter__(self):
        folder = self.folder
        env = os.environ | {
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_NODENAME": "edgewatch@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "logs"),
        }
        try:
            with (folder / "output").open("w") as log:
                for program in ("epmd", "rabbitmq-server"):
                    options = {"env": env, "stdout": log, "stderr": log, "start_new_session": True}
                    self._processes.append(subprocess.Popen([program], **options))
            server = self._processes[-1]
            ports = self.port, self.web_port
            wait_for(lambda: all(map(listening, ports)) or server.poll() is not None, 240, "RabbitMQ")
            assert server.poll() is None, (folder / "output").read_text()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
