"""A simulated plant's history as a table, and its live readings."""

import numpy as np

from edgewatch.demo.plant import Plant

NAMES = Plant().names


def steps(plant, count):
    return np.array([plant.step() for _ in range(count)])


def write_export(path, end, period, rows, names=NAMES):
    """A table whose last row is at `end`."""
    lines = (
        ",".join(map(str, [round(end - period * (len(rows) - 1 - k), 3), *row]))
        for k, row in enumerate(np.round(rows, 4).tolist())
    )
    path.write_text("\n".join([",".join(["time", *names]), *lines]).replace(",nan", ",") + "\n")
    return path
