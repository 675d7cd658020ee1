"""The published JSON Schema of an event."""

import json
from pathlib import Path

from jsonschema import Draft202012Validator

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/event.schema.json").read_text())
validate_event = Draft202012Validator(SCHEMA).validate
