"""Finds the machines of a large site, and keeps each within one section."""
