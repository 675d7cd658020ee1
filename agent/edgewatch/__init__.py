"""Learns how sensors depend on each other, and says which relationship broke."""
