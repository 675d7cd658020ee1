"""From messages and recordings to readings, and from readings to samples."""
