"""What is saved: its schema, its migrations, the atomic store and the checkpoint for `undo`."""
