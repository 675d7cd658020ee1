"""Turns what is saved into a file of the present format, and a file of any format back."""

from __future__ import annotations

from typing import BinaryIO, TypeVar, cast

from edgewatch.detect.monitor import Monitor
from edgewatch.ingest.payloads.sparkplug import Sparkplug
from edgewatch.pipeline import Pipeline
from edgewatch.publish.history import History
from edgewatch.state import container
from edgewatch.state.history import HISTORY
from edgewatch.state.journal import JOURNAL, Journal
from edgewatch.state.monitor import MONITOR
from edgewatch.state.pipeline import PIPELINE
from edgewatch.state.reader import BIRTHS
from edgewatch.state.schema import Type

T = TypeVar("T")

SCHEMAS: dict[type, Type] = {
    Pipeline: PIPELINE,
    Journal: JOURNAL,
    Sparkplug: BIRTHS,
    Monitor: MONITOR,
    History: HISTORY,
}


def write(value: object, file: BinaryIO) -> None:
    """Write `value`. The file is whole only after `container.seal`."""
    container.write(SCHEMAS[type(value)].dump(value), file)


def dump(value: object, file: BinaryIO) -> None:
    """Write `value` to an empty file that can also be read."""
    write(value, file)
    container.seal(file)


def load(kind: type[T], file: BinaryIO) -> T:
    """Read what this version, or an earlier one, saved. Raises Damaged or NewerFormat."""
    schema, version = SCHEMAS[kind], container.verify(file)
    try:
        if version == 1:
            from edgewatch.state import format1

            return cast(T, schema.load(format1.read(kind, file), {}))
        return cast(T, schema.load(container.read(file), {}))
    except (LookupError, TypeError, ValueError) as error:
        raise container.Damaged(f"it does not hold a {kind.__name__}: {error}") from None
