"""A simulated year of seasons, outages, restarts and passing sensors: `python -m tests.soak.year`.

Nobody answers. Memory must stay flat, every number finite and every sensor watched, and a fault in month 12
must be named.
"""

import io
import math
import random
import resource
from dataclasses import astuple

import numpy as np

from edgewatch.demo.plant import Plant
from edgewatch.ingest.message import Message
from edgewatch.pipeline import Pipeline
from edgewatch.settings import Settings
from edgewatch.state import codec

START, TICK, DAY = 1_798_761_600.0, 300, 86400  # 1 January 2027
FAULT_DAY = 345  # or the next one on which no alert is open, so that the fault gets its own
VISIT = 20  # days that each of a succession of portable loggers stays
GROWTH = 1.25  # of the state and of the process, from the first half of the year to the second


def messages_of(day, plant, rng):
    """Every temperature follows the season and the time of day. One day in 17 has an outage of some hours."""
    temperatures = np.array([name.endswith("temperature") for name in plant.names])
    outage = range(60, 60 + rng.randrange(12, 200)) if day % 17 == 16 else ()
    for step in range(DAY // TICK):
        time = START + day * DAY + step * TICK
        weather = -10 * math.cos(2 * math.pi * (time - START) / (365 * DAY)) - 3 * math.cos(
            2 * math.pi * time / DAY
        )
        readings = dict(zip(plant.names, (plant.step() + weather * temperatures).tolist(), strict=True))
        readings[f"logger{day // VISIT}/temperature"] = readings["plant/outdoor/temperature"] + rng.gauss(
            1, 0.2
        )
        if step not in outage:
            for name, value in readings.items():
                yield Message(time + rng.random(), name, b"%.2f" % value)


def finite(value):
    if isinstance(value, tuple):
        return all(map(finite, value))
    return not isinstance(value, float) or math.isfinite(value)


def main():
    settings, plant, rng = Settings(), Plant(4), random.Random(0)
    pipeline, events, sizes, fault = Pipeline(settings), [], [], None
    for day in range(365):
        if day >= FAULT_DAY and not fault and all(event.type != "change" for event in pipeline.incidents):
            fault = START + day * DAY
            plant.fail()
        for message in sorted(messages_of(day, plant, rng)):
            events += pipeline.receive(message)
        snapshot = pipeline.snapshot(START + (day + 1) * DAY)
        assert all(finite(astuple(item)) for item in (*snapshot.groups, *snapshot.sensors, *events)), day
        if day % 30 == 29:
            file = io.BytesIO()
            codec.dump(pipeline, file)
            sizes.append((file.tell() / 1024, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))
            pipeline = codec.load(Pipeline, file)
            pipeline.configure(settings)
            print(
                f"day {day + 1}: {snapshot.phase}, {len(snapshot.sensors)} sensors, {len(events)} events, ",
                end="",
            )
            print("state {:.0f} KiB, process {:.0f} MiB".format(*sizes[-1]), flush=True)
    assert (np.max(sizes[6:], axis=0) < GROWTH * np.max(sizes[:6], axis=0)).all(), "memory grows"
    assert all(sensor.expected is not None for sensor in snapshot.sensors if sensor.state == "watching")

    unwatched = {s.name for s in snapshot.sensors if s.state not in ("watching", "suspect", "context")}
    assert not unwatched & set(plant.names), f"not watched at the end: {unwatched}"

    assert fault, "a false alert stayed open"
    raised = [event for event in events if (event.type, event.state) == ("change", "raised")]
    for event in raised:
        print(f"day {(event.time - START) / DAY:.2f}: {event.summary}")
    alerts = [event for event in raised if event.time > fault]
    print(f"{len(raised) - len(alerts)} false alerts in {(fault - START) / DAY:.0f} days")
    assert alerts, "the fault was missed"
    assert alerts[0].sensors[0].name == Plant.culprit
    print(f"The fault was named after {(alerts[0].time - fault) / 3600:.1f} hours")


if __name__ == "__main__":
    main()
