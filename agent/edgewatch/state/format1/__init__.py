"""Reads the files of release 0.1.0, as documents of the present format. It is loaded only to do so."""

from __future__ import annotations

from typing import Any, BinaryIO

from edgewatch.ingest.payloads.sparkplug import Sparkplug
from edgewatch.pipeline import Pipeline
from edgewatch.state.format1 import convert, events
from edgewatch.state.format1.tree import read_tree
from edgewatch.state.journal import Journal

CONVERTERS = {Pipeline: convert.pipeline, Journal: convert.journal, Sparkplug: convert.births}


def read(kind: type, file: BinaryIO) -> dict[str, Any]:
    """The document for a `kind`, from a file that `container.verify` has left at its contents."""
    tree = read_tree(file)
    events.add_raised(tree)
    return CONVERTERS[kind](tree)
