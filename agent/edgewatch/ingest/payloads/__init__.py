"""From a message to its readings.

`reader` decodes a message and `walk` collects the numbers in it. What is a measurement and what is not
stands in two tables: `vocabulary` for any publisher and `dialects` for particular ones.
"""

from edgewatch.ingest.payloads.limits import MAX_NAME_LENGTH, MAX_PAYLOAD_BYTES
from edgewatch.ingest.payloads.reader import PayloadReader

__all__ = ["MAX_NAME_LENGTH", "MAX_PAYLOAD_BYTES", "PayloadReader"]
