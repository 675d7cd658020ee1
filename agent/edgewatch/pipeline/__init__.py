"""Joins ingest to detect: messages in, events out. `run` and `replay` drive the same Pipeline."""

from edgewatch.pipeline.pipeline import Pipeline

__all__ = ["Pipeline"]
