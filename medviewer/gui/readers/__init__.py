"""The reader's side of a reader study."""
