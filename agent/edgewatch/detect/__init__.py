"""Samples in, events out: baseline, evidence, diagnosis and incidents."""
