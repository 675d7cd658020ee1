"""What each sensor should read, here and now, and how sure that is."""
