"""The daemon: broker connection, main loop, saved state and systemd."""
