"""The agent on a real RabbitMQ, whose programs must be on the PATH.

python -m tests.soak.rabbitmq
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from edgewatch.errors import EdgewatchError
from edgewatch.events import Event
from edgewatch.service import remote
from tests.support import sparkplug as sp
from tests.support.rabbitmq import RabbitMQ
from tests.support.relay import UNSUPPORTED_VERSION, Relay
from tests.support.rig import Rig


def ask(rig, command):
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(remote.ask, rig.settings, command, {})
        rig.until(answer.done)
    return answer.result()


def check(broker, folder, url):
    with Rig(broker, folder, broker=url, name="gw.lan") as rig:
        rig.start(connect=False).until(lambda: rig.daemon.connection.connected)
        assert ask(rig, "pause")["phase"] == "paused"
        assert ask(rig, "resume")["phase"] == "learning"
        birth = sp.payload(sp.metric("Speed", alias=1, datatype=sp.DOUBLE, double=1.0), time=int(rig.wall))
        rig.client.publish("spBv1.0/g/NBIRTH/n", birth, qos=1)
        rig.client.publish(
            "spBv1.0/g/NDATA/n", sp.payload(sp.metric(alias=1, double=2.0), time=int(rig.wall)), qos=1
        )
        rig.until(lambda: rig.pipeline.messages == 2)
        assert rig.pipeline.roster.registry.candidates["spBv1.0/g/n/Speed"].value == 2
        rig.feed(30)
        rig.daemon.state.record([Event("e", "change", "cleared", rig.wall, rig.wall, (), (), "", seq=1)])
        rig.until(lambda: not rig.outbox and rig.client.payloads("edgewatch/gw/lan/events"))
        health = rig.daemon.health()
        assert (health.connections, health.failures, health.warnings) == (1, {}, {}), health
        rig.stop()
        try:
            said = remote.ask(rig.settings, "status", {})
        except EdgewatchError as error:
            said = str(error)
        assert "is offline" in said, said


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        RabbitMQ(Path(folder)) as broker,
        Relay(broker, old=UNSUPPORTED_VERSION) as old,
    ):
        ways = {
            "MQTT 5": broker.url,
            "MQTT 3.1.1": old.url,
            "WebSockets": f"ws://127.0.0.1:{broker.web_port}/ws",
        }
        for way, url in ways.items():
            check(broker, Path(folder, way), url)
            print(f"{way}: commands, Sparkplug and events work", flush=True)


if __name__ == "__main__":
    main()
