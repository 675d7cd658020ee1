"""Guards on what is saved. If one fails, see "Saved state" in docs/code.md."""

import dataclasses
from pathlib import Path

from edgewatch.state import codec, container
from edgewatch.state.monitor import MONITOR
from edgewatch.state.schema import Record
from tests.state import fields


def test_the_saved_fields_are_those_listed_for_the_present_format():
    listed = Path(__file__).with_name(f"format-{container.FORMAT}.txt").read_text().splitlines()
    assert sorted(fields.lines()) == listed


def test_every_earlier_format_has_saved_states_to_open():
    for number in range(1, container.FORMAT):
        assert list(Path(__file__).with_name(f"format-{number}").glob("*/model.state"))


def test_every_attribute_is_saved_or_marked_as_a_cache():
    """A cache has `compare=False`. The monitor's schema may derive what it does not save."""
    parts = {id(part): part for schema in codec.SCHEMAS.values() for _, part in fields.walk(schema, "")}
    for _, part in fields.walk(MONITOR, ""):
        parts.pop(id(part), None)
    records = [p for p in parts.values() if isinstance(p, Record) and dataclasses.is_dataclass(p.build)]
    assert len(records) > 15
    for record in records:
        wanted = {field.name for field in dataclasses.fields(record.build) if field.compare}
        assert {field.name for field in record.fields.values()} == wanted, record.build
