"""A simulated plant and a loopback broker, to show the real daemon at work."""
