"""Two agents on one broker, seen from a second broker through the manual's bridge and its subscriber."""

import json
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from edgewatch.demo.plant import Plant
from edgewatch.publish.homeassistant import STATUS_TOPIC, discovery
from tests.support.broker import Broker, Client, wait_for
from tests.support.daemon import Daemon, Subscriber
from tests.support.schema import validate_event

DOCS = Path(__file__).parents[2] / "docs"
TICK, LEARN_SAMPLES = 0.015, 400


def example(page, start):
    return re.search(rf"```\w*\n({start}.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_two_agents_share_a_broker(broker, tmp_path):
    bridge = example("fleet.md", "connection").replace("central.lan:1883", f"127.0.0.1:{broker.port}")
    plants, heard = {"north": Plant(1), "south": Plant(2)}, tmp_path / "heard"
    with ExitStack() as stack:
        command = [sys.executable, "-c", example("events.md", "import"), "127.0.0.1", str(broker.port)]
        subscriber = stack.enter_context(
            subprocess.Popen(command, stdout=stack.enter_context(heard.open("w")))
        )
        stack.callback(subscriber.kill)
        site = stack.enter_context(Broker(tmp_path, f"allow_anonymous true\n{bridge}"))
        centre = stack.enter_context(Subscriber(broker, "north"))
        home = stack.enter_context(Client(site, "homeassistant/#"))
        settings = ("--tick", TICK, "--learn-samples", LEARN_SAMPLES, "--topic", "edgewatch/#")
        north, south = (
            stack.enter_context(Daemon(site, tmp_path, *settings, "--topic", f"{name}/#", name=name))
            for name in plants
        )

        def run_until(condition):
            def step():
                time.sleep(max(0, TICK - time.time() % TICK - 0.01))  # wait_for sleeps the rest
                for name, plant in plants.items():
                    home.publish(name, dict(zip(plant.names, plant.step().tolist(), strict=True)))
                return condition()

            return wait_for(step, 120)

        def changes(client):
            return [event for event in client.events if event["type"] == "change"]

        run_until(lambda: centre.status.get("phase") == south.client.status.get("phase") == "watching")
        plants["north"].fail()
        alert = run_until(lambda: changes(centre))[0]
        assert alert["sensors"][0]["name"].startswith("north/")
        assert not changes(south.client)
        assert centre.status["sensors"] == south.client.status["sensors"] == 12
        run_until(lambda: f'north raised "{alert["summary"]}"' in heard.read_text())

        # Home Assistant starts, finds both agents, and one of its buttons is pressed at the centre.
        assert not home.messages
        home.publish(STATUS_TOPIC, "online")
        run_until(lambda: all(home.payloads(discovery(name)[0]) for name in plants))
        button = json.loads(home.payloads(discovery("north")[0])[0])["cmps"]["accept"]
        centre.publish(button["command_topic"], button["payload_press"])
        run_until(lambda: any(event["state"] == "accepted" for event in changes(centre)))
        assert not south.client.payloads("edgewatch/south/response/accept")
        for event in north.client.events + south.client.events:
            validate_event(event)
