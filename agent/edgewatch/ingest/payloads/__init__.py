"""From a message to its readings."""

from edgewatch.ingest.payloads.reader import PayloadReader

__all__ = ["PayloadReader"]
