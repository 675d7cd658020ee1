"""Imports run one way, as docs/code.md draws them."""

import re
from pathlib import Path

import edgewatch

ROOT = Path(edgewatch.__file__).parent
LAYERS = [
    "graph",
    "detect",
    "ingest",
    "frames",
    "pipeline",
    "replay",
    "learn",
    "publish",
    "state",
    "service",
    "demo",
    "cli",
]


def test_no_layer_imports_a_later_one():
    found = set()
    for path in ROOT.rglob("*.py"):
        layer = path.relative_to(ROOT).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            found |= {
                (layer, used)
                for used in re.findall(
                    r"(?:from|import) edgewatch\.(?!ingest\.message)(\w+)", path.read_text()
                )
            }
    rank = {layer: k for k, layer in enumerate(LAYERS)}  # the shared types come before them all
    assert ("pipeline", "detect") in found
    assert [(user, used) for user, used in found if rank.get(used, -1) > rank.get(user, -1)] == []
